// One unit in the panel. A card is kept between changes, so that typing never loses its place, and has one size whether
// or not it is picked, so that the second half of a double click lands where the first did.

import { button, colourOf, el, refresh } from "./dom.js";
import * as editing from "./editing.js";
import { Finder } from "./finder.js";
import { findRegions } from "./search.js";

export class Card {
  /** @param {import("./session.js").Session} session @param {number} id */
  constructor(session, id) {
    this.session = session;
    this.number = el("b");
    this.chips = el("div", { className: "rc-chips" });
    const found = () => findRegions(session.anatomy, this.region.input.value).slice(0, 5);
    /** @type {Finder} */
    this.region = new Finder(
      { placeholder: "+ region", ariaLabel: "Region", maxLength: 60 },
      async () => ({ matches: found().map((regions) => regions.join(" + ")), problem: "No region has that name." }),
      (choice, shift) => {
        const regions = found()[choice];
        if (!regions) return;
        session.toggle(regions[0], shift || regions.length > 1);
        if (this.text.value) this.region.input.blur();
        else this.text.focus();
      },
    );
    this.region.input.onblur = () => (this.region.input.value = "");
    this.text = el("textarea", { placeholder: "What you see there", ariaLabel: "Text", maxLength: 2000, rows: 1 });
    const head = el("div", { className: "rc-head" }, this.number, this.chips, this.region.root);
    this.root = el("section", { className: "rc-card" }, head, this.text);
    this.root.style.setProperty("--colour", colourOf(id));
    this.root.dataset.unit = String(id);

    this.root.onpointerdown = (event) => {
      // A merge takes this card away, and the click would go on to focus the one that moves up.
      if (session.merging) event.preventDefault();
      if (session.active !== id) session.pick(id);
    };
    this.root.addEventListener("focusin", () => session.active !== id && this.root.isConnected && session.pick(id));
    this.text.oninput = () =>
      session.change((edit) => editing.setText(edit, id, this.text.value), { kind: `text ${id}`, active: id });
    this.text.onkeydown = (event) => {
      if (event.key !== "Enter" || event.ctrlKey || event.metaKey || event.isComposing) return;
      event.preventDefault();
      this.text.blur();
    };
  }

  /** @param {Unit} unit @param {number} number */
  show(unit, number) {
    const { session } = this;
    this.number.textContent = String(number);
    const needsReview = session.case?.needs_review.includes(unit.id);
    refresh(this.chips, [unit.regions, needsReview], () => [
      ...unit.regions.map((region) =>
        el(
          "span",
          { className: "rc-chip" },
          region,
          button("×", () => session.toggle(region), { ariaLabel: `Remove ${region}` }),
        ),
      ),
      !unit.regions.length && el("i", {}, "Click the image, or type a region"),
      needsReview && el("small", { className: "rc-flag" }, "review"),
    ]);
    if (this.text.value !== unit.text) this.text.value = unit.text;
    this.text.readOnly = session.busy;
    this.root.classList.toggle("rc-active", unit.id === session.active);
    this.root.classList.toggle("rc-warned", unit.id in session.review.warnings);
  }
}
