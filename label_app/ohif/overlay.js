// The boxes over OHIF's viewport, and what the mouse does to them.

import { colourOf, svg } from "./dom.js";
import * as editing from "./editing.js";

/** In screen pixels: a press that moves less is a click. */
const CLICK = 4;
const CORNERS = [
  [0, 1],
  [2, 1],
  [2, 3],
  [0, 3],
];

export class Overlay {
  /** Cornerstone's stack viewport. @type {any} */
  #viewport = null;
  /** @type {string[]} */
  #hovered = [];
  /** @type {{region: string, box: Box} | null} */
  #dragged = null;

  /** @param {import("./session.js").Session} session */
  constructor(session) {
    this.session = session;
    this.root = svg("svg", { class: "rc-overlay" });
    session.listeners.push(() => this.#draw());
    // Captured, because Cornerstone takes the same events for windowing.
    addEventListener("pointerdown", (event) => this.#onPress(event), true);
    addEventListener("pointermove", (event) => this.#onHover(event), true);
  }

  /** Called whenever the viewport has drawn. @param {any} viewport */
  attach(viewport) {
    this.#viewport = viewport;
    if (viewport && this.root.parentNode !== viewport.element.parentNode) viewport.element.after(this.root);
    this.#draw();
  }

  /** Boxes are drawn on their own study's image alone, never on one that is on its way out. */
  get #showsStudy() {
    const viewport = this.#viewport;
    const shown = viewport?.element.isConnected && viewport.getCornerstoneImage?.()?.imageId;
    return Boolean(shown && shown.includes(`/studies/${this.session.case?.viewer_uid}/`));
  }

  /** The served image spans the source's exactly. Its indices are of pixel centres, and boxes are of pixel edges. */
  get #mapping() {
    const { imageData, dimensions } = this.#viewport.getImageData();
    const { columns, rows } = /** @type {Case} */ (this.session.case);
    return { imageData, across: dimensions[0] / columns, down: dimensions[1] / rows };
  }

  /** @param {number} x @param {number} y @returns {number[]} */
  #toCanvas(x, y) {
    const { imageData, across, down } = this.#mapping;
    return this.#viewport.worldToCanvas(imageData.indexToWorld([x * across - 0.5, y * down - 0.5, 0]));
  }

  /** @param {PointerEvent} event */
  #toSource(event) {
    const { imageData, across, down } = this.#mapping;
    const { left, top } = this.#viewport.element.getBoundingClientRect();
    const [i, j] = imageData.worldToIndex(this.#viewport.canvasToWorld([event.clientX - left, event.clientY - top]));
    return [(i + 0.5) / across, (j + 0.5) / down];
  }

  #draw() {
    const { session } = this;
    const { edit, unit, case: opened } = session;
    if (session.shown !== this.#showsStudy) return session.update({ shown: this.#showsStudy });
    if (!session.shown || !edit || !opened) return this.root.replaceChildren();
    const boxes = { ...edit.boxes, ...(this.#dragged && { [this.#dragged.region]: this.#dragged.box }) };
    /** @param {string[]} regions @param {"faint" | "hovered" | "active"} kind @param {string} colour */
    const shapes = (regions, kind, colour) =>
      regions.filter((region) => boxes[region]).map((region) => this.#shape(region, boxes[region], kind, colour));
    this.root.classList.toggle("rc-drawing", Boolean(session.drawing));
    this.root.replaceChildren(
      ...edit.units
        .filter((other) => other !== unit)
        .flatMap((other) => shapes(other.regions, "faint", colourOf(other.id))),
      ...shapes(unit?.regions ?? [], "active", colourOf(session.active)),
      ...shapes(this.#dragged ? [] : this.#hovered, "hovered", "#fff"),
      svg("text", { x: 12, y: "50%", class: "rc-side" }, opened.side_labels[0]),
      svg("text", { x: "100%", dx: -12, y: "50%", class: "rc-side", "text-anchor": "end" }, opened.side_labels[1]),
    );
  }

  /** @param {string} region @param {Box} box @param {string} kind @param {string} colour */
  #shape(region, box, kind, colour) {
    const corners = CORNERS.map(([x, y]) => this.#toCanvas(box[x], box[y]));
    const group = svg("g", { class: `rc-${kind}`, color: colour, "data-region": region });
    const points = corners.join(" ");
    group.append(svg("polygon", { points, class: "rc-outline" }));
    if (kind !== "faint") group.append(svg("text", { x: corners[0][0] + 8, y: corners[0][1] + 17 }, region));
    if (kind === "active") {
      const handles = corners.map(([cx, cy], corner) => svg("circle", { cx, cy, r: 5, "data-corner": corner }));
      group.append(svg("polygon", { points, class: "rc-edge" }), ...handles);
    }
    return group;
  }

  /** @param {PointerEvent} event */
  #isOverImage(event) {
    return this.session.shown && this.#viewport.element.contains(event.target);
  }

  /** @param {PointerEvent} event */
  #regionAt(event) {
    const [x, y] = this.#toSource(event);
    return this.session.edit && editing.regionsAt(this.session.edit, x, y).at(event.altKey ? -1 : 0);
  }

  /** @param {PointerEvent} event */
  #onHover(event) {
    const region = this.#isOverImage(event) && !event.buttons && this.#regionAt(event);
    const hovered = region
      ? [...new Set([region, event.shiftKey ? this.session.anatomy[region].opposite : region])]
      : [];
    if (hovered.join() === this.#hovered.join()) return;
    this.#hovered = hovered;
    this.#draw();
  }

  /** @param {PointerEvent} press */
  #onPress(press) {
    const { session } = this;
    const target = /** @type {SVGElement} */ (press.target);
    const onOverlay = session.shown && this.root.contains(target);
    if (press.button || !session.edit || !(onOverlay || this.#isOverImage(press))) return;
    /** @type {HTMLElement | null} */ (document.activeElement)?.blur();
    const region = onOverlay && (session.drawing ?? target.closest("g")?.dataset.region);
    const [startX, startY] = this.#toSource(press);
    const drawing = Boolean(session.drawing);
    const before = region && !drawing ? session.edit.boxes[region] : [startX, startY, startX, startY];
    const moving = drawing ? CORNERS[2] : target.dataset.corner ? CORNERS[Number(target.dataset.corner)] : [0, 1, 2, 3];
    const listening = new AbortController();
    const options = { capture: true, signal: listening.signal };
    let moved = false;

    /** @param {PointerEvent} event */
    const follow = (event) => {
      moved ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) >= CLICK;
      if (!region || !moved) return;
      const [x, y] = this.#toSource(event);
      const box = before.map((value, i) => value + (moving.includes(i) ? (i % 2 ? y - startY : x - startX) : 0));
      this.#dragged = { region, box: /** @type {Box} */ (box) };
      this.#draw();
    };
    /** @param {PointerEvent} event */
    const end = (event) => {
      listening.abort();
      const [dragged, opened] = [this.#dragged, session.case];
      this.#dragged = null;
      const clicked = !moved && !drawing && this.#regionAt(event);
      if (event.type === "pointerup" && dragged && opened) {
        session.change((edit) => editing.setBox(edit, dragged.region, dragged.box, opened));
        if (drawing) session.askForMissingBox();
      } else if (event.type === "pointerup" && clicked) {
        session.toggle(clicked, event.shiftKey);
      }
      this.#draw();
    };
    if (onOverlay) press.preventDefault();
    addEventListener("pointermove", follow, options);
    addEventListener("pointerup", end, options);
    addEventListener("pointercancel", end, options);
  }
}
