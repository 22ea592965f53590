// The side panel: the field for a finding, the cards and the buttons.

import { Card } from "./card.js";
import { comparisonView } from "./comparison.js";
import { button, el, refresh } from "./dom.js";
import { Finder } from "./finder.js";
import { Heading } from "./heading.js";
import { ACTIONS } from "./keys.js";
import { QueueChooser } from "./queue.js";
import { ReviewView } from "./review.js";

const REASONS = ["Not a frontal chest", "Poor image", "Unsure; needs a second reader"];
const HELP = [
  "Type a finding, press Enter, and drag its box.",
  "With a card picked, a click on the image adds or removes the smallest region there. Alt: the largest. Shift: both sides.",
  "Drag a box that has handles by its edge, or resize it by a corner.",
  "Drag the image: window. Wheel or right drag: zoom. Middle drag: pan.",
];

/** @param {Choice} choice */
function choiceView({ text, regions, replaces, pending }) {
  const where = pending ? "Type its side, or press Enter and drag its box" : regions.join(", ");
  const replaced = replaces.map((sentence) => el("small", { className: "rc-notice" }, `Replaces “${sentence}”`));
  return el("span", {}, text, el("small", {}, where), ...replaced);
}

export class Panel {
  /** @type {Map<number, Card>} */
  #cards = new Map();
  #study = "";
  /** The picked card as it was last brought into view. */
  #revealed = "";

  /** @param {import("./session.js").Session} session @param {(command: string) => void} tellViewer */
  constructor(session, tellViewer) {
    this.session = session;
    this.tellViewer = tellViewer;
    this.heading = new Heading(session);
    this.phrase = this.#phraseField();
    this.list = el("div", { className: "rc-cards" });
    this.comparison = el("div", { className: "rc-cards" });
    this.review = new ReviewView(session);
    this.message = el("div", { role: "status" });
    this.queue = new QueueChooser(session.api);
    this.status = el("div", { className: "rc-status" });
    this.reason = el("input", { placeholder: "Or type why, then Enter", ariaLabel: "Reason", maxLength: 200 });
    this.skipping = this.#skipForm();
    this.regenerate = this.#button("Regenerate");
    this.accept = this.#button("Accept");
    this.accept.className = "rc-primary";
    this.hide = this.#button("Hide boxes");

    const row = (/** @type {(string | Node)[]} */ ...items) =>
      el(
        "div",
        { className: "rc-row" },
        ...items.map((item) => (typeof item === "string" ? this.#button(item) : item)),
      );
    this.tools = el(
      "div",
      { className: "rc-tools" },
      this.skipping,
      row("Back", "Skip", this.accept),
      row("New", "Delete", "Split", "Merge"),
      row("Both sides", this.regenerate, "Undo", "Redo"),
      this.review.ticks,
    );
    const keys = [...Object.entries(ACTIONS).map(([name, { keys }]) => [name, keys[0]]), ["Pick a card", "Alt 1…9"]];
    const table = keys.map(([name, key]) => el("p", {}, name, el("kbd", {}, key)));
    const help = [...HELP.map((text) => el("p", {}, text)), el("div", { className: "rc-keys" }, ...table)];
    /** @param {string} title @param {Node[]} content */
    const folded = (title, ...content) => {
      // As a button does, it leaves the focus where it is.
      const summary = el("summary", { onmousedown: (/** @type {Event} */ event) => event.preventDefault() }, title);
      return el("details", { name: "rc-more" }, summary, el("div", { className: "rc-sheet" }, ...content));
    };
    this.footer = el(
      "footer",
      {},
      folded("Keys", ...help),
      folded("Queue and training", this.queue.root, this.status),
      this.heading.who,
    );
    this.editors = [this.phrase.root, this.list, this.review.root, this.tools];
    const parts = [this.phrase.root, this.list, this.comparison, this.review.root, this.message, this.tools];
    this.root = el("div", { className: "rc-panel rc-side-panel" }, this.heading.root, ...parts, this.footer);
    /** The buttons over the image. */
    this.view = el(
      "div",
      { className: "rc-panel rc-view" },
      this.hide,
      ...["Invert", "Reset view"].map((name) => this.#button(name)),
    );
    session.listeners.push(() => this.#show());
  }

  /** A field of the picked card. @param {"input" | "textarea"} field */
  focus(field) {
    const element = this.#cards.get(this.session.active)?.root.querySelector(field);
    element?.focus();
    element?.setSelectionRange(element.value.length, element.value.length);
  }

  /** Typing that starts outside any field is a finding to add, unless the picked card is waiting for its text. */
  takeTyping() {
    const { unit, phrase } = this.session;
    if (unit && !unit.text && !phrase) return this.focus("textarea");
    this.phrase.input.focus();
    this.phrase.input.setSelectionRange(phrase.length, phrase.length);
  }

  askWhySkipped() {
    this.skipping.hidden = false;
    this.reason.focus();
  }

  /** @param {string} name */
  #button(name) {
    const { keys, run } = ACTIONS[name];
    const made = button(name, () => run(this.session, this), { ariaLabel: name });
    made.append(el("kbd", {}, keys[0]));
    return made;
  }

  #phraseField() {
    const { session } = this;
    const finder = new Finder(
      { placeholder: "Type a finding, such as small left pneumothorax", ariaLabel: "Finding", maxLength: 300 },
      (typed) =>
        session.readPhrase(typed).then(
          ({ choices, problem }) => ({ matches: choices.map(choiceView), problem }),
          (error) => ({ matches: [], problem: error.message }),
        ),
      (choice) => (finder.input.blur(), session.addFinding(choice)),
    );
    finder.input.addEventListener("input", () => session.update({ phrase: finder.input.value }));
    return finder;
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
    // An open sheet would cover the warning that a request may end in.
    if (session.busy) this.footer.querySelector("[open]")?.removeAttribute("open");
    this.accept.disabled = !session.shown;
    this.hide.ariaPressed = String(session.boxesHidden);
    this.#showMessage();
    if (this.phrase.input.value !== session.phrase) this.phrase.input.value = session.phrase;
    if (!session.case || !session.edit) return;
    this.regenerate.disabled = session.case.blind;
    this.accept.ariaLabel = session.isDone ? "Next study" : "Accept and next";
    /** @type {Text} */ (this.accept.firstChild).data = this.accept.ariaLabel;
    Object.assign(this.root.dataset, { study: session.case.study, state: session.state });
    for (const part of this.editors) part.hidden = Boolean(comparison);
    this.comparison.hidden = !comparison;
    refresh(this.comparison, comparison, () => [comparison && comparisonView(session, comparison)]);
    this.heading.show(session.case);
    this.review.show(session.edit);
    this.#showCards(session.edit);
  }

  #showMessage() {
    const { drawing, merging, message: said, saving, state } = this.session;
    const aside = drawing?.phrase ? " The box gives its side." : drawing?.isLesion ? " Or go on without a box." : "";
    const prompt = drawing
      ? `Drag on the image to box the ${drawing.name}.${aside}`
      : merging && "Pick the card to merge into this one.";
    const unanswered = saving?.kept.unanswered;
    const plan = unanswered
      ? `, and will be ${unanswered.final ? "submitted" : "saved as a draft"} when it can be`
      : "";
    const fate = {
      kept: `Your work is kept in this browser${plan}.`,
      unsaved: "This browser's storage is full, so your changes end with this page. Keep it open.",
    }[/** @type {string} */ (state)];
    const problem = saving?.problem && [said?.kind === "error" ? said.text : saving.problem, fate].join(" ");
    const prompted = prompt && { kind: "info", text: [said?.text, prompt].filter(Boolean).join(" ") };
    const message = problem ? { kind: "error", text: problem } : prompted || said;
    this.message.className = message ? `rc-message rc-${message.kind}` : "";
    this.message.textContent = message?.text ?? "";
  }

  /** @param {Edit} edit */
  #showCards({ study, units }) {
    const { session } = this;
    if (study !== this.#study) this.#cards.clear();
    this.#study = study;
    const cards = units.map((unit) => this.#cards.get(unit.id) ?? new Card(session, unit.id));
    this.#cards = new Map(cards.map((card, index) => [units[index].id, card]));
    const roots = cards.map((card) => card.root);
    if (roots.length !== this.list.children.length || roots.some((root, index) => root !== this.list.children[index])) {
      this.list.replaceChildren(...roots);
    }
    cards.forEach((card, index) => card.show(units[index], index + 1));
    // The picked card is in view whenever it changes, or the list shrinks. But no card moves from under the mouse.
    const [picked, now] = [
      this.#cards.get(session.active)?.root,
      JSON.stringify([session.unit, this.list.clientHeight]),
    ];
    if (now !== this.#revealed && !picked?.matches(":hover")) picked?.scrollIntoView({ block: "nearest" });
    this.#revealed = now;
  }
}
