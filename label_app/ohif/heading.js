// The top of the panel: which study this is, who is labelling it, and what has become of it so far.

import { button, el, refresh } from "./dom.js";

/** @type {Record<SaveState, string>} */
const STATES = {
  untouched: "not changed",
  kept: "kept in this browser",
  unsaved: "NOT SAVED",
  draft: "draft saved, not submitted",
  submitted: "submitted",
  conflict: "in conflict",
};

/** @param {string} time */
const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/**
 * It saves first, so that the browser warns of leaving only when that fails.
 * @param {import("./session.js").Session} session @param {string} href
 */
export async function leave(session, href) {
  await session.saving?.flush().catch(() => {});
  location.assign(href);
}

export class Heading {
  #name = el("span", { className: "rc-name" });
  #annotator = el("span", { className: "rc-annotator" });
  #state = el("span", { className: "rc-state" });
  #about = el("div", { className: "rc-about" });

  /** @param {import("./session.js").Session} session */
  constructor(session) {
    this.session = session;
    /** @param {string} text @param {string} href */
    const link = (text, href) =>
      el("a", { href, onclick: (/** @type {Event} */ event) => (event.preventDefault(), leave(session, href)) }, text);
    this.root = el(
      "header",
      {},
      el("div", { className: "rc-title" }, link("Home", "/"), this.#name, this.#state),
      this.#about,
    );
    this.who = el("div", { className: "rc-who" }, this.#annotator, link("Log out", "/?logout"));
  }

  /** @param {OpenStudy} opened */
  show(opened) {
    const { session } = this;
    const { name, label, blind, notices, aside } = opened;
    this.#name.textContent = this.#name.title = name;
    this.#annotator.textContent = opened.annotator;
    this.#state.textContent = STATES[session.state];
    const submitted = session.state === "submitted";
    refresh(this.#about, [opened, label && submitted, session.comparing], () =>
      session.comparing
        ? []
        : [
            label && this.#label(label, submitted, opened.can_send),
            aside.length > 0 &&
              el(
                "details",
                {},
                el("summary", {}, `Your versions that were set aside: ${aside.length}`),
                ...aside.map(({ time, edit }) => button(`Compare that of ${when(time)}`, () => session.compare(edit))),
              ),
            blind &&
              el(
                "p",
                { className: "rc-info" },
                "Validation study: there is no draft. Write the whole report; what you leave out counts as absent.",
                opened.last_blind_units.length > 0 && " Alt C copies your last one.",
              ),
            ...notices.map((text) => el("p", { className: "rc-notice" }, text)),
          ],
    );
  }

  /** @param {LabelSummary} label @param {boolean} isOnScreen @param {boolean} canSend */
  #label({ skip_reason: skipped, revision, annotator, time }, isOnScreen, canSend) {
    const { session } = this;
    return el(
      "p",
      { className: "rc-label" },
      `${skipped ? `Skipped (${skipped})` : `Revision ${revision}`} by ${annotator}, ${when(time)}. `,
      isOnScreen && canSend && !skipped && button("Send to PACS", () => session.send()),
      isOnScreen && !session.isDone && button("Next study", () => session.next()),
      !isOnScreen && "Your changes count once you accept them.",
      !isOnScreen && button("Drop my changes", () => session.revert()),
    );
  }
}
