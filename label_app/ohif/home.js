// The home page: who is labelling, the way to the next study, and what has become of each file.

import { Api, NAME, nameOfThisTab, viewerUrl } from "./api.js";
import { button, el } from "./dom.js";
import { QueueChooser } from "./queue.js";
import { Saving } from "./saving.js";
import { EMPTY_QUEUE } from "./session.js";
import { Shelf } from "./shelf.js";
import { watchStatus } from "./status.js";

const api = new Api(nameOfThisTab(), location.origin);
const shelf = new Shelf(localStorage);
/** @param {string} selector @returns {any} */
const find = (selector) => document.querySelector(selector);
const [name, go] = [find("input"), find("form button")];
const asked = new URLSearchParams(location.search);
/** The study of a link that could not be followed at once. */
let then = asked.get("then");
/** @type {Status | undefined} */
let status;
/** Counts the times that the lists were asked for, so that a late answer is not shown over a newer one. */
let turns = 0;

/** @param {string} text */
const say = (text) => find("#message").replaceChildren(el("p", { className: "rc-message rc-warning" }, text));
/** @param {{name: string, viewer_uid: string}} study */
const link = (study) => el("a", { href: viewerUrl(study.viewer_uid) }, study.name);
/** @param {string} time */
const when = (time) => new Date(time).toLocaleString();

/** @param {string} selector @param {string} title @param {(string | Node)[][]} rows */
function showTable(selector, title, rows) {
  const body = rows.map((cells) => el("tr", {}, ...cells.map((cell) => el("td", {}, cell))));
  find(selector).replaceChildren(...(rows.length ? [el("h2", {}, title), el("table", {}, ...body)] : []));
}

/** Send the edits that this browser was left with. Returns a row for each that it still has. */
async function deliver() {
  /** @type {(string | Node)[][]} */
  const rows = [];
  await shelf.forEachLeft(async (kept) => {
    if (status?.user && status.user !== kept.annotator) {
      rows.push([kept.name, `kept in this browser until ${kept.annotator} logs in`]);
      return;
    }
    const saving = new Saving(new Api(kept.annotator, api.origin), shelf, kept);
    await saving.flush().catch(() => {});
    saving.close();
    const forget = () => confirm("Delete this edit for good?") && (shelf.remove(saving.kept.key), showLists());
    if (saving.problem) rows.push([link(kept), `only in this browser. ${saving.problem}`, button("Delete", forget)]);
    else if (saving.state === "conflict") rows.push([link(kept), `in conflict; ${kept.annotator} has to open it`]);
  });
  return rows;
}

async function showLists() {
  const turn = (turns += 1);
  const kept = await deliver();
  const lists = ["unsubmitted", "labels", "refused", "damaged", "examples"];
  /** @type {[(Listed & {time: string})[], (Listed & LabelSummary)[], Remark[], Remark[], ExampleCount[]]} */
  const [drafts, labels, refused, damaged, examples] = /** @type {any} */ (
    await Promise.all(lists.map((list) => api.call("GET", `/radcarve/${list}`)))
  );
  if (turn !== turns) return;
  const own = status?.user || api.annotator ? drafts : [];
  showTable("#drafts", "Not submitted", [...kept, ...own.map((each) => [link(each), `draft of ${when(each.time)}`])]);
  showTable(
    "#labels",
    "Finished",
    labels.map((label) => [
      link(label),
      label.annotator,
      when(label.time),
      label.skip_reason
        ? `skipped: ${label.skip_reason}`
        : `revision ${label.revision}${label.blind ? ", validation" : ""}`,
    ]),
  );
  showTable(
    "#refused",
    "Not offered",
    refused.map((study) => [study.name, study.message]),
  );
  showTable(
    "#damaged",
    "Damaged in the workspace, and set aside",
    damaged.map(({ name, message, file }) => [name, el("span", { title: file }, message)]),
  );
  showTable(
    "#examples",
    "Findings in the labels",
    examples
      .filter((each) => each.patients)
      .sort((a, b) => +a.stated - +b.stated || b.patients - a.patients)
      .map((each) => [each.finding, each.summary]),
  );
}

/** The name on the page is the one that any link from it opens a study under, in this tab or a new one. */
function takeName() {
  api.annotator = name.value.trim();
  sessionStorage.setItem(NAME, api.annotator);
  nameOfThisTab(api.annotator);
  const who = status?.user ?? api.annotator;
  Object.assign(find("#logout"), { hidden: !who, textContent: status?.user ? `Log out ${who}` : "Log out" });
}

/** Other tabs see the name go, and leave their studies. With logins, the server makes the browser ask again. */
async function logOut() {
  localStorage.setItem(NAME, " "); // With logins there may be no name to take away.
  for (const storage of [localStorage, sessionStorage]) storage.removeItem(NAME);
  await api.call("POST", "/auth/logout");
  location.replace("/");
}

/** Says why, if the linked study cannot be opened. */
async function checkLink() {
  go.textContent = "Open the study";
  try {
    await api.call("GET", `/dicom-web/studies/${encodeURIComponent(`${then}`) || "none"}/series`);
  } catch (error) {
    say(`That study cannot be opened. ${/** @type {Error} */ (error).message}`);
    [then, go.textContent] = [null, "Open the next study"];
  }
}

find("form").onsubmit = async (/** @type {Event} */ event) => {
  event.preventDefault();
  takeName();
  go.disabled = true;
  try {
    const uid = then ?? (await api.next()).viewer_uid;
    if (uid) location.assign(viewerUrl(uid));
    else say(EMPTY_QUEUE);
  } catch (error) {
    say(/** @type {Error} */ (error).message);
  }
  go.disabled = false;
};

function start() {
  const queue = new QueueChooser(api);
  find("form").after(queue.root);
  name.value = api.annotator;
  name.pattern = ".*\\S.*";
  name.oninput = takeName;
  for (const kind of ["click", "auxclick", "contextmenu"]) {
    addEventListener(kind, (event) => {
      if (!(/** @type {Element} */ (event.target).closest("td a"))) return;
      takeName();
      if (!name.reportValidity()) event.preventDefault();
    });
  }
  addEventListener("storage", ({ key, newValue }) => {
    if (key !== NAME || newValue !== null) return;
    name.value = "";
    takeName();
  });
  let listed = "";
  watchStatus(api, find("#status"), (now) => {
    const [before, content] = [status, JSON.stringify([now.changed, now.studies, api.annotator])];
    status = now;
    queue.show(now);
    if (content !== listed || shelf.all().length) showLists().catch((error) => say(error.message));
    listed = content;
    if (before) return;
    takeName();
    name.required = !now.user;
    find("#who").hidden = Boolean(now.user);
    go.disabled = false;
    (name.required && !name.value ? name : go).focus();
  });
}

if (asked.has("logout")) await logOut().catch((error) => say(`You are not logged out. ${error.message}`));
else {
  if (then !== null) await checkLink();
  start();
}
