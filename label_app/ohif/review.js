// What the annotator must see before accepting. It stands just above the Accept button, and never scrolls with the cards.

import { button, el, refresh } from "./dom.js";
import * as editing from "./editing.js";

/** @typedef {import("./session.js").Session} Session */

/** @type {Record<string, string>} */
const PARTS = { boxes: "boxes", sets: "regions", text: "text" };

/** It leaves the focus where it is, as a button does. @param {boolean} checked @param {() => void} toggle */
function tick(checked, toggle) {
  const input = el("input", { type: "checkbox", checked });
  // The tick follows the edit, which may refuse the change.
  input.onchange = () => ((input.checked = checked), input.blur(), toggle());
  return input;
}

/** @param {Session} session @param {Lesion} lesion */
function lesionChip(session, { id, finding, accepted }) {
  return el(
    "div",
    { className: `rc-lesion${id === session.picked ? " rc-active" : ""}${accepted ? "" : " rc-proposed"}` },
    button(accepted ? finding : `${finding}?`, () => session.pickLesion(id)),
    !accepted &&
      button("✓", () => session.change((edit) => editing.acceptLesion(edit, id)), {
        ariaLabel: `Accept the box for ${finding}`,
        title: "The model's proposal. It counts only if you accept it (Alt A) or move it.",
      }),
    button("×", () => session.change((edit) => editing.removeLesion(edit, id)), {
      ariaLabel: `Delete the box for ${finding}`,
    }),
  );
}

export class ReviewView {
  #lesions = el("div", { className: "rc-lesions" });
  #warnings = el("div", { className: "rc-warnings" });
  #unknown = el("div", { className: "rc-unknown" });
  root = el("div", { className: "rc-review" }, this.#lesions, this.#unknown, this.#warnings);
  /** Which parts the annotator reviewed. */
  ticks = el("div", { className: "rc-reviewed" });

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
  }

  /** @param {Edit} edit */
  show({ lesions, units, reviewed }) {
    const { session } = this;
    const { warnings, unknown, offer } = session.review;
    refresh(this.#lesions, [lesions, session.picked], () => lesions.map((each) => lesionChip(session, each)));
    this.#lesions.querySelector(".rc-active:not(:hover)")?.scrollIntoView({ block: "nearest" });

    const lines = [
      ...units.flatMap(({ id }, at) => (warnings[id] ?? []).map((text) => `Card ${at + 1}: ${text}`)),
      ...(warnings[0] ?? []),
      ...(session.company ? [session.company] : []),
    ];
    refresh(this.#warnings, [lines, offer?.text], () => [
      ...lines.map((text) => el("p", { className: "rc-warning" }, text)),
      offer &&
        el(
          "p",
          { className: "rc-row" },
          button(offer.text, () => session.takeOffer(), { className: "rc-offer" }),
          button("Keep both", () => session.keepBoth()),
        ),
    ]);

    refresh(this.#unknown, [unknown, reviewed.rest], () => [
      unknown.length > 0 &&
        el(
          "label",
          { title: unknown.join(", ") },
          tick(reviewed.rest, () => session.vouch()),
          el("b", {}, "I looked, and nothing else is abnormal"),
          el("kbd", {}, "="),
          el("p", {}, `${unknown.length} ${reviewed.rest ? "count as absent" : "stay unknown"}: ${unknown.join(", ")}`),
        ),
    ]);
    refresh(this.ticks, reviewed, () => [
      "I reviewed the",
      ...Object.entries(PARTS).map(([part, name]) => {
        const key = /** @type {keyof Reviewed} */ (part);
        return el(
          "label",
          {},
          tick(reviewed[key], () => session.change((edit) => editing.toggleReviewed(edit, key))),
          name,
        );
      }),
    ]);
  }
}
