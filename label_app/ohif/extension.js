// The OHIF extension: it joins the session, the panel and the overlay to OHIF's router and viewport.

import { Api, viewerUrl } from "./api.js";
import { bindKeys } from "./keys.js";
import { Overlay } from "./overlay.js";
import { Panel } from "./panel.js";
import { Session } from "./session.js";
import { watchStatus } from "./status.js";

const uidInUrl = () => new URLSearchParams(location.search).get("StudyInstanceUIDs") ?? "";
/** @param {string} uid */
const studyOf = (uid) => (/^2\.25\.\d+$/.test(uid) ? BigInt(uid.slice(5)).toString(16).padStart(24, "0") : "unknown");

/** @param {any} ohif */
function start({ servicesManager: { services }, commandsManager, extensionManager }) {
  const api = new Api();
  const session = new Session(api);
  const panel = new Panel(session);
  const overlay = new Overlay(session);
  const { cornerstone } = extensionManager
    .getModuleEntry("@ohif/extension-cornerstone.utilityModule.common")
    .exports.getCornerstoneLibraries();

  session.onOpen = (opened) => {
    if (opened.viewer_uid !== uidInUrl()) {
      commandsManager.runCommand("navigateHistory", { to: viewerUrl(opened.viewer_uid).replace("/ohif", "") });
    }
  };
  /** @param {any} event */
  const onRendered = (event) => overlay.attach(cornerstone.getEnabledElement(event.target)?.viewport);
  // The event does not bubble, but it can be captured.
  document.addEventListener(cornerstone.Enums.Events.IMAGE_RENDERED, onRendered, true);
  addEventListener("popstate", () => session.open(studyOf(uidInUrl())));
  addEventListener("pagehide", () => session.flush());
  bindKeys(session, panel);
  watchStatus(api, panel.status, (status) => {
    session.strategy = status.strategy;
    if (!status.user && !api.annotator) location.assign(`/?then=${uidInUrl()}`);
  });
  session.open(studyOf(uidInUrl()));
  Object.assign(window, { radcarve: { session, services } });
  return panel.root;
}

export default {
  id: "radcarve",
  /** @param {any} ohif */
  getPanelModule(ohif) {
    /** @type {HTMLElement | undefined} */
    let root;
    /** The panel outlives OHIF's layout, which is rebuilt for each study. @param {HTMLElement | null} host */
    const ref = (host) => void host?.append((root ??= start(ohif)));
    // OHIF does not expose its React, so this is what React 18's createElement would return.
    const element = {
      $$typeof: Symbol.for("react.element"),
      type: "div",
      key: null,
      ref,
      props: { className: "rc-host" },
    };
    return [
      { name: "units", iconName: "tab-linear", iconLabel: "RadCarve", label: "RadCarve", component: () => element },
    ];
  },
};
