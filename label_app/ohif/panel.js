// The side panel: the study's notices, its units as cards, and the buttons.

import { Card } from "./card.js";
import { comparisonView } from "./comparison.js";
import { button, el } from "./dom.js";
import { ACTIONS } from "./keys.js";
import { Lesions } from "./lesions.js";
import { QueueChooser } from "./queue.js";

/** @type {Record<SaveState, string>} */
const STATES = {
  untouched: "not changed",
  kept: "kept in this browser",
  unsaved: "NOT SAVED",
  draft: "draft saved, not submitted",
  submitted: "submitted",
  conflict: "in conflict",
};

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
  /** @type {Comparison | null} */
  #compared = null;
  /** What the header was built from. It is rebuilt only for a change, lest a save swallow a click on it. */
  #about = "";

  /** @param {import("./session.js").Session} session */
  constructor(session) {
    this.session = session;
    this.about = el("header");
    this.list = el("div", { className: "rc-cards" });
    this.lesions = new Lesions(session);
    this.comparison = el("div", { className: "rc-cards" });
    this.warnings = el("div");
    this.state = el("small", { className: "rc-state" });
    this.message = el("div", { role: "status" });
    this.reviewed = el("div", { className: "rc-reviewed" });
    this.queue = new QueueChooser(session.api);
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
    this.tools = el(
      "div",
      { className: "rc-tools" },
      this.skipping,
      row("New", "Delete", "Split", "Merge"),
      row("Both sides", this.regenerate, "Undo", "Redo"),
      this.reviewed,
      row("Back", "Skip", this.accept),
      el("details", {}, el("summary", {}, "Keys and mouse"), ...help),
    );
    const parts = [this.list, this.lesions.root, this.comparison, this.warnings, this.message, this.tools];
    this.root = el("div", { className: "rc-panel" }, this.about, ...parts, this.queue.root, this.status);
    session.listeners.push(() => this.#show());
  }

  /** A field of the active card. @param {"input" | "textarea"} field */
  focus(field) {
    if (this.session.unit) this.session.pick(this.session.active);
    else this.session.add();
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
    const comparison = session.saving?.comparison ?? null;
    this.root.classList.toggle("rc-busy", session.busy);
    this.accept.disabled = !session.shown;
    this.#showMessage();
    if (!session.case || !session.edit) return;
    this.regenerate.disabled = session.case.blind;
    this.accept.ariaLabel = session.isDone ? "Next study" : "Accept and next";
    /** @type {Text} */ (this.accept.firstChild).data = this.accept.ariaLabel;
    Object.assign(this.root.dataset, { study: session.case.study, state: session.state });
    this.state.textContent = STATES[session.state];
    for (const part of [this.list, this.lesions.root, this.warnings, this.tools]) part.hidden = Boolean(comparison);
    this.comparison.hidden = !comparison;
    if (comparison !== this.#compared) {
      this.comparison.replaceChildren(comparison ? comparisonView(session, comparison) : "");
    }
    this.#compared = comparison;
    this.#showAbout(session.case);
    this.#showCards(session.edit);
    this.lesions.show(session.edit.lesions);
    this.#showReviewed(session.edit.reviewed);
    const warnings = [session.company, ...(session.warnings[0] ?? [])].filter(Boolean);
    this.warnings.replaceChildren(...warnings.map((text) => el("p", { className: "rc-warning" }, text)));
  }

  #showMessage() {
    const { drawing, merging, message: said, saving, state } = this.session;
    const prompt = drawing
      ? `Drag on the image to draw the ${drawing.name}.`
      : merging && "Pick the unit to merge into this one.";
    const unanswered = saving?.kept.unanswered;
    const plan = unanswered
      ? `, and will be ${unanswered.final ? "submitted" : "saved as a draft"} when it can be`
      : "";
    const fate = {
      kept: `Your work is kept in this browser${plan}.`,
      unsaved: "This browser's storage is full, so your changes end with this page. Keep it open.",
    }[/** @type {string} */ (state)];
    const problem = saving?.problem && [said?.kind === "error" ? said.text : saving.problem, fate].join(" ");
    const message = prompt ? { kind: "info", text: prompt } : problem ? { kind: "error", text: problem } : said;
    this.message.className = message ? `rc-message rc-${message.kind}` : "";
    this.message.textContent = message?.text ?? "";
  }

  /** @param {OpenStudy} opened */
  #showAbout(opened) {
    const { session } = this;
    const { name, label, blind, notices, aside, not_assessed: notAssessed, can_send: canSend } = opened;
    const submitted = session.state === "submitted";
    const about = JSON.stringify([opened, label && submitted, session.comparing]);
    if (about === this.#about) return;
    this.#about = about;
    const done = label && (label.skip_reason ? `Skipped (${label.skip_reason})` : `Revision ${label.revision}`);
    const unassessed = `This draft does not assess: ${notAssessed.join(", ").replaceAll("_", " ")}.`;
    const when = (/** @type {string} */ time) => new Date(time).toLocaleString();
    const parts = [
      el(
        "div",
        { className: "rc-title" },
        el("a", { href: "/", onclick: (/** @type {Event} */ event) => this.#goHome(event) }, "Home"),
        el("span", { title: name }, name),
        this.state,
      ),
      label &&
        !session.comparing &&
        el(
          "p",
          { className: "rc-label" },
          `${done} by ${label.annotator}, ${when(label.time)}. `,
          submitted && canSend && !label.skip_reason && button("Send to PACS", () => session.send()),
          submitted && !session.isDone && button("Next study", () => session.next()),
          !submitted && "Your changes count once you accept them.",
          !submitted && button("Drop my changes", () => session.revert()),
        ),
      aside.length > 0 &&
        !session.comparing &&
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
          "Validation study: it judges new models, so write its units yourself.",
          opened.last_blind_units.length > 0 && " C copies those of your last one.",
        ),
      ...notices.map((text) => el("p", { className: "rc-warning" }, text)),
      notAssessed.length > 0 && el("p", { className: "rc-unassessed", title: unassessed }, unassessed),
    ];
    this.about.replaceChildren(...parts.map((part) => part || ""));
  }

  /** It saves first, so that the browser warns of leaving only when that fails. @param {Event} event */
  async #goHome(event) {
    event.preventDefault();
    await this.session.saving?.flush().catch(() => {});
    location.assign("/");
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
