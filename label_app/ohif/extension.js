// The OHIF extension: it joins the session, the panel and the overlay to OHIF's router and viewport.

import { Api, NAME, nameOfThisTab, studyOf, viewerUrl } from "./api.js";
import { leave } from "./heading.js";
import { bindKeys } from "./keys.js";
import { STACK } from "./mode.js";
import { Overlay } from "./overlay.js";
import { Panel } from "./panel.js";
import { Session } from "./session.js";
import { Shelf } from "./shelf.js";
import { watchForStalls } from "./stalled.js";
import { watchStatus } from "./status.js";

const uidInUrl = () => new URLSearchParams(location.search).get("StudyInstanceUIDs") ?? "";
const api = new Api(nameOfThisTab(), location.origin);
const session = new Session(api, new Shelf(localStorage));
const stall = watchForStalls(session, uidInUrl());

/** Open the study that the address names. If that fails, the address and the image go back to the one that is open. */
async function followUrl() {
  await session.open(studyOf(uidInUrl()));
  if (session.case) session.onOpen(session.case);
  else stall(session.message?.text ?? "");
}

/** @param {any} ohif */
function start({ servicesManager: { services }, commandsManager, extensionManager }) {
  const panel = new Panel(session, (command) => commandsManager.runCommand(command));
  const overlay = new Overlay(session);
  const { cornerstone } = extensionManager
    .getModuleEntry("@ohif/extension-cornerstone.utilityModule.common")
    .exports.getCornerstoneLibraries();
  const { IMAGE_RENDERED, IMAGE_LOAD_FAILED, IMAGE_LOAD_ERROR } = cornerstone.Enums.Events;

  session.onOpen = (opened) => {
    if (opened.viewer_uid !== uidInUrl()) {
      commandsManager.runCommand("navigateHistory", { to: viewerUrl(opened.viewer_uid).replace("/ohif", "") });
    }
  };
  /** @param {any} event */
  const onRendered = (event) => overlay.attach(cornerstone.getEnabledElement(event.target)?.viewport);
  // The event does not bubble, but it can be captured.
  document.addEventListener(IMAGE_RENDERED, onRendered, true);
  for (const failure of [IMAGE_LOAD_FAILED, IMAGE_LOAD_ERROR]) {
    cornerstone.eventTarget.addEventListener(failure, () => stall("The image did not load."));
  }
  addEventListener("popstate", followUrl);
  addEventListener("beforeunload", (event) => {
    session.saving?.flush().catch(() => {});
    if (["kept", "unsaved", "conflict"].includes(session.state)) event.preventDefault();
  });
  // Whoever comes to this tab after a logout must not label under the last name.
  addEventListener("storage", ({ key, newValue }) => {
    if (key !== NAME || newValue) return;
    sessionStorage.removeItem(NAME);
    leave(session, "/");
  });
  bindKeys(session, panel);

  let started = false;
  /** @param {Status} status */
  function onStatus(status) {
    panel.queue.show(status);
    const company = status.company[session.case?.study ?? ""] ?? session.company;
    if (company !== session.company) session.update({ company });
    if (started) return;
    started = true;
    if (status.user || api.annotator) followUrl();
    else location.assign(`/?then=${uidInUrl()}`);
  }
  watchStatus(api, panel.status, onStatus, () => session.case?.study);
  Object.assign(window, { radcarve: { session, services } });
  document.body.append(panel.view, panel.root);
}

export default {
  id: "radcarve",
  /**
   * OHIF's page is the image alone, and is rebuilt for each study. The panel stands beside it, and so keeps the focus.
   * @param {any} ohif
   */
  getLayoutTemplateModule(ohif) {
    const { servicesManager, commandsManager, extensionManager } = ohif;
    /** @type {object[] | undefined} */
    let viewportComponents;
    /** @param {any} props */
    function component({ ViewportGridComp: type }) {
      if (!viewportComponents) start(ohif);
      const viewport = extensionManager.getModuleEntry("@ohif/extension-cornerstone.viewportModule.cornerstone");
      viewportComponents ??= [{ component: viewport.component, displaySetsToDisplay: [STACK] }];
      // OHIF does not expose its React, so this is what React 18's createElement would return.
      const props = { servicesManager, commandsManager, viewportComponents };
      return { $$typeof: Symbol.for("react.element"), type, key: null, ref: null, props };
    }
    return [{ name: "image", id: "image", component }];
  },
};
