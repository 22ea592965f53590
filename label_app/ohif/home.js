// The home page: who is labelling, the way to the next study, and the labels that can be reopened.

import { Api, viewerUrl } from "./api.js";
import { el } from "./dom.js";
import { watchStatus } from "./status.js";

const api = new Api();
/** @param {string} selector @returns {any} */
const find = (selector) => document.querySelector(selector);
const [name, then] = [find("input"), new URLSearchParams(location.search).get("then")];
let strategy = "random";

/** @param {string} text */
const say = (text) => find("#message").replaceChildren(el("p", { className: "rc-message rc-warning" }, text));

/** @param {string} selector @param {string} title @param {(string | Node)[][]} rows */
function showTable(selector, title, rows) {
  const body = rows.map((cells) => el("tr", {}, ...cells.map((cell) => el("td", {}, cell))));
  if (rows.length) find(selector).replaceChildren(el("h2", {}, title), el("table", {}, ...body));
}

find("form").onsubmit = async (/** @type {Event} */ event) => {
  event.preventDefault();
  api.annotator = name.value.trim();
  try {
    const uid = then ?? (await api.next(strategy)).viewer_uid;
    if (uid) location.assign(viewerUrl(uid));
    else say("The queue is empty: every study is labelled, or another annotator has it.");
  } catch (error) {
    say(/** @type {Error} */ (error).message);
  }
};

name.value = api.annotator;
name.pattern = ".*\\S.*";
await watchStatus(api, find("#status"), (status) => {
  strategy = status.strategy;
  name.required = !status.user;
  find("#who").hidden = Boolean(status.user);
  find("form button").disabled = false;
});
find(name.required && !name.value ? "input" : "form button").focus();

/** @type {(LabelSummary & {name: string, viewer_uid: string, blind: boolean})[]} */
const labels = await api.call("GET", "/radcarve/labels");
showTable(
  "#labels",
  "Finished",
  labels.map((label) => [
    el("a", { href: viewerUrl(label.viewer_uid) }, label.name),
    label.annotator,
    new Date(label.time).toLocaleString(),
    label.skip_reason
      ? `skipped: ${label.skip_reason}`
      : `revision ${label.revision}${label.blind ? ", validation" : ""}`,
  ]),
);
/** @type {{name: string, message: string}[]} */
const refused = await api.call("GET", "/radcarve/refused");
showTable(
  "#refused",
  "Not offered",
  refused.map((study) => [study.name, study.message]),
);
