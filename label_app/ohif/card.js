// One unit in the panel. A card is kept between changes, so that typing never loses its place.

import { button, colourOf, el } from "./dom.js";
import * as editing from "./editing.js";

export class Card {
  /** @param {import("./session.js").Session} session @param {number} id */
  constructor(session, id) {
    this.session = session;
    this.head = el("div", { className: "rc-head" });
    this.matches = el("div", { className: "rc-matches" });
    this.warnings = el("div");
    this.search = el("input", { placeholder: "Type a region (R), or click the image", ariaLabel: "Region" });
    this.text = el("textarea", {
      placeholder: "No text, or it stands on another card",
      ariaLabel: "Text",
      maxLength: 2000,
      rows: 1,
    });
    this.root = el("section", { className: "rc-card" }, this.head, this.search, this.matches, this.text, this.warnings);
    this.root.style.setProperty("--colour", colourOf(id));
    this.root.dataset.unit = String(id);
    this.choice = 0;

    this.root.onpointerdown = () => session.active !== id && session.pick(id);
    this.text.onfocus = () => session.active !== id && this.root.isConnected && session.pick(id);
    this.text.oninput = () =>
      session.change((edit) => editing.setText(edit, id, this.text.value), { kind: `text ${id}` });
    this.text.onkeydown = (event) => {
      if (event.key !== "Enter" || event.ctrlKey || event.metaKey || event.isComposing) return;
      event.preventDefault();
      event.stopPropagation();
      this.text.blur();
    };
    this.search.oninput = () => this.#suggest(0);
    this.search.onblur = () => this.#clear();
    this.search.onkeydown = (event) => this.#onSearchKey(event);
  }

  /** @param {Unit} unit @param {number} number */
  show(unit, number) {
    const { session } = this;
    const existence = session.case?.existence[unit.id];
    const chips = unit.regions.map((region) =>
      el(
        "span",
        { className: "rc-chip" },
        region,
        button("×", () => session.toggle(region), { ariaLabel: `Remove ${region}` }),
      ),
    );
    this.head.replaceChildren(
      el("b", {}, String(number)),
      el("div", {}, ...chips, !chips.length && el("i", {}, "no region yet")),
      el(
        "small",
        { title: "The planner's probability that this unit belongs in the report. It is no diagnosis." },
        session.case?.needs_review.includes(unit.id) && el("span", { className: "rc-flag" }, "review"),
        existence !== undefined && ` ${Math.round(100 * existence)}%`,
      ),
    );
    if (this.text.value !== unit.text) this.text.value = unit.text;
    this.text.readOnly = session.busy;
    this.warnings.replaceChildren(
      ...(session.warnings[unit.id] ?? []).map((text) => el("p", { className: "rc-warning" }, text)),
    );
    const active = unit.id === session.active;
    if (active && !this.root.classList.contains("rc-active")) this.root.scrollIntoView({ block: "nearest" });
    this.root.classList.toggle("rc-active", active);
  }

  /** @param {number} choice */
  #suggest(choice) {
    const found = editing.findRegions(this.session.anatomy, this.search.value).slice(0, 5);
    this.choice = (choice + found.length) % found.length;
    const option = (/** @type {string} */ region, /** @type {number} */ index) =>
      button(region, () => this.#take(region, false), { className: index === this.choice ? "rc-chosen" : "" });
    this.matches.replaceChildren(...found.map(option), found.length || !this.search.value ? "" : "No such region");
    return found[this.choice];
  }

  /** @param {KeyboardEvent} event */
  #onSearchKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    const region = this.#suggest((this.choice || 0) + step);
    if (!step && region) this.#take(region, event.shiftKey);
    else if (!step && !this.search.value) this.search.blur();
  }

  /** @param {string} region @param {boolean} bothSides */
  #take(region, bothSides) {
    this.session.toggle(region, bothSides);
    this.search.blur();
  }

  #clear() {
    this.search.value = "";
    this.matches.replaceChildren();
  }
}
