// One unit in the panel. A card is kept between changes, so that typing never loses its place.

import { button, colourOf, el } from "./dom.js";
import * as editing from "./editing.js";
import { Finder } from "./finder.js";
import { findRegions } from "./search.js";

export class Card {
  /** @param {import("./session.js").Session} session @param {number} id */
  constructor(session, id) {
    this.session = session;
    this.head = el("div", { className: "rc-head" });
    this.warnings = el("div");
    const { input, matches } = new Finder(
      { placeholder: "Type a region (R), or click the image", ariaLabel: "Region" },
      (typed) => findRegions(session.anatomy, typed).map((regions) => [regions.join(" + "), regions]),
      (regions, shift) => session.toggle(regions[0], shift || regions.length > 1),
    );
    this.text = el("textarea", {
      placeholder: "No text, or it stands on another card",
      ariaLabel: "Text",
      maxLength: 2000,
      rows: 1,
    });
    this.root = el("section", { className: "rc-card" }, this.head, input, matches, this.text, this.warnings);
    this.root.style.setProperty("--colour", colourOf(id));
    this.root.dataset.unit = String(id);

    this.root.onpointerdown = (event) => {
      // A merge takes this card away, and the click would go on to focus the one that moves up.
      if (session.merging) event.preventDefault();
      if (session.active !== id || session.picked) session.pick(id);
    };
    this.text.onfocus = () => session.active !== id && this.root.isConnected && session.pick(id);
    this.text.oninput = () =>
      session.change((edit) => editing.setText(edit, id, this.text.value), { kind: `text ${id}` });
    this.text.onkeydown = (event) => {
      if (event.key !== "Enter" || event.ctrlKey || event.metaKey || event.isComposing) return;
      event.preventDefault();
      this.text.blur();
    };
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
    const active = unit.id === session.active && !session.lesion;
    if (active && !this.root.classList.contains("rc-active")) this.root.scrollIntoView({ block: "nearest" });
    this.root.classList.toggle("rc-active", active);
  }
}
