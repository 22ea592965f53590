// What the annotator can do, and the key for each.

import * as editing from "./editing.js";

/** @typedef {import("./session.js").Session} Session @typedef {import("./panel.js").Panel} Panel */

/** @param {Session} session @param {number} step */
function move(session, step) {
  const units = session.edit?.units ?? [];
  const unit = units.at((units.findIndex(({ id }) => id === session.active) + step) % units.length);
  if (unit) session.pick(unit.id);
}

/** @type {Record<string, {keys: string[], run: (session: Session, panel: Panel) => unknown}>} */
export const ACTIONS = {
  Accept: { keys: ["Enter"], run: (session) => session.submit() },
  Skip: { keys: ["x"], run: (_, panel) => panel.askWhySkipped() },
  Back: { keys: ["p"], run: (session) => session.previous() },
  Undo: { keys: ["z"], run: (session) => session.travel(-1) },
  Redo: { keys: ["y"], run: (session) => session.travel(1) },
  New: { keys: ["n"], run: (session, panel) => (session.add(), panel.focus("input")) },
  Delete: { keys: ["d", "Delete"], run: (session) => session.remove() },
  Split: { keys: ["s"], run: (s) => s.change((edit) => editing.split(edit, s.anatomy, s.active)) },
  Merge: { keys: ["m"], run: (session) => session.update({ merging: !session.merging }) },
  "Both sides": {
    keys: ["b"],
    run: (s) => (s.change((edit) => editing.mirror(edit, s.anatomy, s.active)), s.askForMissingBox()),
  },
  Regenerate: { keys: ["g"], run: (session) => session.regenerate() },
  "Copy my last validation units": { keys: ["c"], run: (session) => session.copyLastBlind() },
  "Type a region": { keys: ["r", "/"], run: (_, panel) => panel.focus("input") },
  "Edit the text": { keys: ["e"], run: (_, panel) => panel.focus("textarea") },
  "Next unit": { keys: ["j", "ArrowDown"], run: (session) => move(session, 1) },
  "Previous unit": { keys: ["k", "ArrowUp"], run: (session) => move(session, -1) },
  Cancel: { keys: ["Escape"], run: (session) => session.update({ merging: false, drawing: null }) },
};

/** @param {Session} session @param {Panel} panel */
export function bindKeys(session, panel) {
  addEventListener("keydown", (event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    const control = event.ctrlKey || event.metaKey;
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const typing = target.matches("textarea, input:not([type=checkbox])");
    if (typing && key === "Escape") return target.blur();
    if (control ? !(key === "Enter" || (!typing && "zy".includes(key))) : typing || event.altKey) return;
    if (key === "Enter" && (event.repeat || (!control && target.matches("button, a, summary")))) return;
    const numbered = session.edit?.units[Number(key) - 1];
    const action = Object.values(ACTIONS).find(({ keys }) => keys.includes(key));
    if (!numbered && !action) return;
    event.preventDefault();
    if (numbered) session.pick(numbered.id);
    else action?.run(session, panel);
  });
}
