// The side panel: the study's notices, its units as cards, and the buttons.

import { Card } from "./card.js";
import { button, el } from "./dom.js";
import { ACTIONS } from "./keys.js";

const REASONS = ["Not a frontal chest", "Poor image", "Unsure; needs a second reader"];
const MOUSE = [
  "Click: the smallest region there. Alt-click: the largest. With Shift: both sides.",
  "Drag a box by its edge, or resize it by a corner.",
  "Drag the image: window. Wheel or right drag: zoom. Middle drag: pan.",
];

export class Panel {
  /** @type {Map<number, Card>} */
  #cards = new Map();
  #study = "";

  /** @param {import("./session.js").Session} session */
  constructor(session) {
    this.session = session;
    this.about = el("header");
    this.list = el("div", { className: "rc-cards" });
    this.message = el("div", { role: "status" });
    this.reviewed = el("div", { className: "rc-reviewed" });
    this.status = el("footer", { className: "rc-status" });
    this.reason = el("input", { placeholder: "Or type why, then Enter", ariaLabel: "Reason", maxLength: 200 });
    this.skipping = this.#skipForm();
    this.regenerate = this.#button("Regenerate");
    this.accept = this.#button("Accept", "Accept and next");
    this.accept.className = "rc-primary";

    const row = (/** @type {(string | Node)[]} */ ...items) =>
      el(
        "div",
        { className: "rc-row" },
        ...items.map((item) => (typeof item === "string" ? this.#button(item) : item)),
      );
    const keys = Object.entries(ACTIONS)
      .map(([name, { keys }]) => `${name}: ${keys.join(" or ")}`)
      .join(" · ");
    const help = [...MOUSE, `${keys} · A unit: its number`].map((text) => el("p", {}, text));
    this.root = el(
      "div",
      { className: "rc-panel" },
      this.about,
      this.list,
      this.message,
      this.skipping,
      row("New", "Delete", "Split", "Merge"),
      row("Both sides", this.regenerate, "Undo", "Redo"),
      this.reviewed,
      row("Back", "Skip", this.accept),
      el("details", {}, el("summary", {}, "Keys and mouse"), ...help),
      this.status,
    );
    session.listeners.push(() => this.#show());
  }

  /** A field of the active card. @param {"input" | "textarea"} field */
  focus(field) {
    if (!this.session.unit) this.session.add();
    const element = this.#cards.get(this.session.active)?.root.querySelector(field);
    element?.focus();
    element?.setSelectionRange(element.value.length, element.value.length);
  }

  askWhySkipped() {
    this.skipping.hidden = false;
    this.reason.focus();
  }

  /** @param {string} name */
  #button(name, label = name) {
    const { keys, run } = ACTIONS[name];
    const made = button(label, () => run(this.session, this), { ariaLabel: label });
    made.append(el("kbd", {}, keys[0] === "Enter" ? "↵" : keys[0].toUpperCase()));
    return made;
  }

  #skipForm() {
    const skip = (/** @type {string} */ reason) => {
      this.reason.blur();
      this.session.skip(reason);
    };
    const form = el(
      "form",
      { hidden: true },
      ...REASONS.map((reason) => button(reason, () => skip(reason))),
      this.reason,
    );
    form.onsubmit = (event) => {
      event.preventDefault();
      if (this.reason.value.trim()) skip(this.reason.value);
    };
    this.reason.onblur = () => ((form.hidden = true), form.reset());
    return form;
  }

  #show() {
    const { session } = this;
    this.root.classList.toggle("rc-busy", session.busy);
    this.accept.disabled = !session.shown;
    this.#showMessage();
    if (!session.case || !session.edit) return;
    this.regenerate.disabled = session.case.blind;
    this.root.dataset.study = session.case.study;
    this.#showAbout(session.case);
    this.#showCards(session.edit);
    this.#showReviewed(session.edit.reviewed);
  }

  #showMessage() {
    const { session } = this;
    const prompt = session.drawing
      ? `Drag on the image to draw the ${session.drawing}.`
      : session.merging && "Pick the unit to merge into this one.";
    const message = prompt ? { kind: "info", text: prompt } : session.message;
    const choices =
      message?.kind === "conflict"
        ? [button("Load theirs", () => session.resolve(false)), button("Keep mine", () => session.resolve(true))]
        : [];
    this.message.className = message ? `rc-message rc-${message.kind}` : "";
    this.message.replaceChildren(message?.text ?? "", ...choices);
  }

  /** @param {Case} opened */
  #showAbout({ name, label, blind, notices, not_assessed: notAssessed, can_send: canSend }) {
    const { session } = this;
    const done = label && (label.skip_reason ? `Skipped (${label.skip_reason})` : `Revision ${label.revision}`);
    const unassessed = `The model does not assess: ${notAssessed.join(", ").replaceAll("_", " ")}.`;
    this.about.replaceChildren(
      el(
        "div",
        { className: "rc-title" },
        el("a", { href: "/" }, "Home"),
        el("span", { title: name }, name),
        el("small", {}, session.saved ? "saved" : "not saved yet"),
      ),
      ...(label
        ? [
            el(
              "p",
              { className: "rc-label" },
              `${done} by ${label.annotator}, ${new Date(label.time).toLocaleString()} `,
              canSend && !label.skip_reason && button("Send to PACS", () => session.send()),
              button("Next study", () => session.next()),
            ),
          ]
        : []),
      blind
        ? el(
            "p",
            { className: "rc-info" },
            "Validation study: it judges new models, so write its units yourself. C copies those of your last one.",
          )
        : "",
      ...notices.map((text) => el("p", { className: "rc-warning" }, text)),
      notAssessed.length ? el("p", { className: "rc-unassessed", title: unassessed }, unassessed) : "",
    );
  }

  /** @param {Edit} edit */
  #showCards({ study, units }) {
    if (study !== this.#study) this.#cards.clear();
    this.#study = study;
    const cards = units.map((unit) => this.#cards.get(unit.id) ?? new Card(this.session, unit.id));
    this.#cards = new Map(cards.map((card, index) => [units[index].id, card]));
    const roots = cards.map((card) => card.root);
    if (roots.length !== this.list.children.length || roots.some((root, index) => root !== this.list.children[index])) {
      this.list.replaceChildren(...roots);
    }
    cards.forEach((card, index) => card.show(units[index], index + 1));
  }

  /** @param {Reviewed} reviewed */
  #showReviewed(reviewed) {
    const boxes = Object.entries(reviewed).map(([part, checked]) => {
      const onchange = () => this.session.change((edit) => ({ ...edit, reviewed: { ...reviewed, [part]: !checked } }));
      return el("label", {}, el("input", { type: "checkbox", checked, onchange }), part);
    });
    this.reviewed.replaceChildren("I reviewed the", ...boxes);
  }
}
