// What the annotator can do, and the key for each.

import * as editing from "./editing.js";

/** @typedef {import("./session.js").Session} Session @typedef {import("./panel.js").Panel} Panel */

/** The id that is `step` after `id`, going round. @param {{id: number}[]} items @param {number} id @param {number} step */
const after = (items, id, step) => items.at((items.findIndex((item) => item.id === id) + step) % items.length)?.id;

/** @param {Session} session @param {number} step */
function move(session, step) {
  const id = after(session.edit?.units ?? [], session.active, step);
  if (id) session.pick(id);
}

/** The first press picks a proposal, so that none is accepted unseen. @param {Session} session */
function acceptLesion(session) {
  const { lesion } = session;
  if (lesion) session.change((edit) => editing.acceptLesion(edit, lesion.id));
  session.update({ picked: session.edit?.lesions.find((each) => !each.accepted)?.id ?? 0 });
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
  Merge: { keys: ["m"], run: (session) => session.update({ merging: Boolean(session.unit) && !session.merging }) },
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
  "Draw a lesion": { keys: ["l"], run: (_, panel) => panel.lesions.search.input.focus() },
  "Next lesion": { keys: ["o"], run: (s) => s.update({ picked: after(s.edit?.lesions ?? [], s.picked, 1) ?? 0 }) },
  "Accept the lesion": { keys: ["a"], run: acceptLesion },
  Cancel: { keys: ["Escape"], run: (session) => session.cancel() },
};

/**
 * The action that a key stands for, or the number of a unit.
 * @param {Pick<KeyboardEvent, "key" | "ctrlKey" | "metaKey" | "shiftKey" | "altKey" | "repeat">} event
 * @param {"study" | "button" | "text" | "field" | "elsewhere"} place Where the keys are: on the study, on one of the
 *   panel's buttons, in a unit's text, in another of the panel's fields, or in something of OHIF's.
 */
export function actionFor(event, place) {
  const control = event.ctrlKey || event.metaKey;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (place === "elsewhere" || place === "field" || event.altKey) return;
  if (key === "Enter") return !event.repeat && (control || place === "study") ? "Accept" : undefined;
  if (place === "text") return;
  if (control) return { z: event.shiftKey ? "Redo" : "Undo", y: "Redo" }[key];
  return /^[1-9]$/.test(key) ? Number(key) : Object.keys(ACTIONS).find((name) => ACTIONS[name].keys.includes(key));
}

/** @param {Session} session @param {Panel} panel */
export function bindKeys(session, panel) {
  const OURS = ".rc-panel, .rc-overlay, .cornerstone-viewport-element";
  // Some of OHIF's menus take no focus, so the last click is all that shows one to be open.
  let away = false;
  const isMenuOpen = () => Boolean(document.querySelector("[role=menu], [role=dialog], [role=listbox]"));
  /** @param {PointerEvent} event */
  function onPress(event) {
    const focused = /** @type {HTMLElement | null} */ (document.activeElement);
    away = !(/** @type {Element} */ (event.target).closest(OURS));
    if (!away && !focused?.closest(OURS)) focused?.blur();
  }

  /** @param {HTMLElement} target */
  function placeOf(target) {
    if (!target.closest(".rc-panel")) {
      return away || isMenuOpen() || !(target === document.body || target.closest(OURS)) ? "elsewhere" : "study";
    }
    if (target.matches("select, input:not([type=checkbox], [type=radio])")) return "field";
    return target.matches("textarea") ? "text" : target.matches("button, a, summary") ? "button" : "study";
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (!panel.root.isConnected) return; // Nothing is changed or accepted unseen.
    const target = /** @type {HTMLElement} */ (event.target);
    const place = placeOf(target);
    if (event.key === "Escape" && isMenuOpen()) return;
    if (event.key === "Escape" && place !== "study") return void ((away = false), target.blur());
    if (place === "elsewhere" && !session.message && actionFor(event, "study")) {
      const text = "The keys are with the viewer's menus. Click the panel, or press Escape, to get them back.";
      session.update({ message: { kind: "info", text } });
    }
    const action = event.isComposing ? undefined : actionFor(event, place);
    // A conflict can come up in the middle of a word, whose other letters must not run as commands.
    if (action === undefined || (session.comparing && action !== "Cancel")) return;
    event.preventDefault();
    const numbered = typeof action === "number" && session.edit?.units[action - 1];
    if (numbered) session.pick(numbered.id);
    else if (typeof action === "string") ACTIONS[action].run(session, panel);
  }

  addEventListener("pointerdown", onPress, true);
  // Captured, so that a menu is still open when the key that closes it is judged.
  addEventListener("keydown", onKey, true);
}
