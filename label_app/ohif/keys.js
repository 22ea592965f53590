// What the annotator can do, and the key for each. No letter or digit is a command by itself: wherever the cursor has
// got to, typing is text.

import * as editing from "./editing.js";

/** @typedef {import("./session.js").Session} Session @typedef {import("./panel.js").Panel} Panel */
/** @typedef {(session: Session, panel: Panel) => unknown} Run */

/** An Enter this soon after another is a slip of the finger, and accepts nothing. */
const BOUNCE_MS = 400;

/** The id that is `step` after `id`, going round. @param {{id: number}[]} items @param {number} id @param {number} step */
function after(items, id, step) {
  const at = items.findIndex((item) => item.id === id);
  return items.at((at < 0 ? Math.min(step, 0) : at + step) % items.length)?.id ?? 0;
}

/** @param {number} step @returns {(session: Session) => void} */
const move = (step) => (session) => session.pick(after(session.edit?.units ?? [], session.active, step));

/** @param {Run} run @returns {Run} */
const withCard = (run) => (session, panel) => session.needCard() && run(session, panel);

/** The first press picks a proposal, so that none is accepted unseen. @param {Session} session */
function acceptLesion(session) {
  const { lesion } = session;
  if (lesion && !session.boxesHidden) session.change((edit) => editing.acceptLesion(edit, lesion.id));
  session.pickLesion(session.edit?.lesions.find((each) => !each.accepted)?.id ?? 0);
}

/**
 * One that only `looks` works during a conflict too. Only one that `repeats` goes on while its key is held.
 * @type {Record<string, {keys: string[], run: Run, looks?: true, repeats?: true}>}
 */
export const ACTIONS = {
  Accept: { keys: ["Enter"], run: (session) => session.submit() },
  "Nothing else is abnormal": { keys: ["="], run: (session) => session.vouch() },
  Skip: { keys: ["Alt X"], run: (_, panel) => panel.askWhySkipped() },
  Back: { keys: ["Alt P"], run: (session) => session.previous() },
  Undo: { keys: ["Ctrl Z", "Alt Z"], run: (session) => session.travel(-1), repeats: true },
  Redo: { keys: ["Ctrl Y", "Ctrl Shift Z", "Alt Y"], run: (session) => session.travel(1), repeats: true },
  New: { keys: ["Alt N"], run: (session, panel) => (session.add(), panel.focus("input")) },
  Delete: { keys: ["Alt D", "Delete"], run: (session) => session.remove() },
  Split: { keys: ["Alt S"], run: withCard((s) => s.change((edit) => editing.split(edit, s.anatomy, s.active))) },
  Merge: { keys: ["Alt M"], run: withCard((session) => session.update({ merging: !session.merging })) },
  "Both sides": {
    keys: ["Alt B"],
    run: withCard((s) => (s.change((edit) => editing.mirror(edit, s.anatomy, s.active)), s.askForMissingBox())),
  },
  Regenerate: { keys: ["Alt G"], run: withCard((session) => session.regenerate()) },
  "Copy last validation": { keys: ["Alt C"], run: (session) => session.copyLastBlind() },
  "Type a region": { keys: ["Alt R"], run: withCard((_, panel) => panel.focus("input")) },
  "Edit the text": { keys: ["Alt E"], run: withCard((_, panel) => panel.focus("textarea")) },
  "Next card": { keys: ["ArrowDown"], run: move(1), repeats: true },
  "Previous card": { keys: ["ArrowUp"], run: move(-1), repeats: true },
  "Next lesion": { keys: ["Alt O"], run: (s) => s.pickLesion(after(s.edit?.lesions ?? [], s.picked, 1)) },
  "Accept the lesion": { keys: ["Alt A"], run: acceptLesion },
  "Hide boxes": { keys: ["Space"], run: (s) => s.update({ boxesHidden: !s.boxesHidden }), looks: true },
  Invert: { keys: ["Alt I"], run: (_, panel) => panel.tellViewer("invertViewport"), looks: true },
  "Reset view": { keys: ["Alt V"], run: (_, panel) => panel.tellViewer("resetViewport"), looks: true },
  Cancel: { keys: ["Escape"], run: (session) => session.cancel(), looks: true },
};

/**
 * The action that a key stands for, the number of a card, or "Type".
 * @param {Pick<KeyboardEvent, "key" | "code" | "ctrlKey" | "metaKey" | "shiftKey" | "altKey">} event
 * @param {"study" | "control" | "text" | "field"} place Where the keys are: on the study; on a button, tick or list,
 *   which has its own use for some; in a card's text; or in another field.
 */
export function actionFor({ key, code, ctrlKey, metaKey, shiftKey, altKey }, place) {
  const [control, inField] = [ctrlKey || metaKey, place === "text" || place === "field"];
  const named = (/** @type {string} */ keys) => Object.keys(ACTIONS).find((name) => ACTIONS[name].keys.includes(keys));
  // With Control it is AltGr, which types. So does a Mac's Option key in a field; elsewhere its place names the letter.
  if (altKey && !control) {
    const letter = /^[a-z\d]$/i.test(key) ? key.toUpperCase() : !inField && code.replace(/^(Key|Digit)/, "");
    return /^[1-9]$/.test(`${letter}`) ? Number(letter) : named(`Alt ${letter}`);
  }
  if (key === "Enter") return place === "study" || (control && place !== "field") ? "Accept" : undefined;
  if (inField) return;
  if (control && !altKey) return key === "v" ? "Type" : named(`Ctrl ${shiftKey ? "Shift " : ""}${key.toUpperCase()}`);
  if (place === "control" && /^( |Arrow.*)$/.test(key)) return;
  return named(key === " " ? "Space" : key) ?? (/^(.|Dead|Process|Backspace)$/u.test(key) ? "Type" : undefined);
}

/** @param {HTMLElement} target */
function placeOf(target) {
  if (target.matches("textarea")) return "text";
  if (target.matches("input:not([type=checkbox], [type=radio])")) return "field";
  return target.matches(".rc-panel :is(button, a, summary, select, input)") ? "control" : "study";
}

/** @param {Session} session @param {Panel} panel */
export function bindKeys(session, panel) {
  let lastEnter = -Infinity;

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (event.isComposing) return;
    const target = /** @type {HTMLElement} */ (event.target);
    const place = placeOf(target);
    const isBounce = event.timeStamp - lastEnter < BOUNCE_MS;
    lastEnter = event.key === "Enter" ? event.timeStamp : -Infinity;
    if (event.key === "Escape" && place !== "study") {
      if (target === panel.phrase.input) session.cancel();
      return target.blur();
    }
    const action = actionFor(event, place);
    if (action === "Type") return panel.takeTyping();
    if (action === undefined) return;
    event.preventDefault();
    if (typeof action === "number") return (target.blur(), session.pick(session.edit?.units[action - 1]?.id ?? 0));
    const { run, looks, repeats } = ACTIONS[action];
    if ((session.comparing && !looks) || (event.repeat && !repeats) || (action === "Accept" && isBounce)) return;
    run(session, panel);
  }

  // Captured, because Cornerstone keeps some keys to itself.
  addEventListener("keydown", onKey, true);
  addEventListener("pointerdown", () => (lastEnter = -Infinity), true);
}
