// The boxes over OHIF's viewport, and what the mouse does to them.

import { VERSIONS } from "./comparison.js";
import { colourOf, svg } from "./dom.js";
import * as editing from "./editing.js";

/** In screen pixels: a press that moves less is a click. */
const CLICK = 4;
/** A second click this soon is half of a double click, and would take back the first. */
const DOUBLE_MS = 400;
const LESION = "#ffe14d";
/** The zoom for one notch of a wheel, and the least and the most zoom. */
const [NOTCH, FARTHEST, NEAREST] = [1.15, 0.25, 30];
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
  /** The box under the mouse's drag, with its region or its lesion's id. @type {{of: string | number, box: Box} | null} */
  #dragged = null;
  #clicked = { region: "", time: 0 };

  /** @param {import("./session.js").Session} session */
  constructor(session) {
    this.session = session;
    this.root = svg("svg", { class: "rc-overlay" });
    session.listeners.push(() => this.#draw());
    // Captured, because Cornerstone takes the same events for windowing.
    addEventListener("pointerdown", (event) => this.#onPress(event), true);
    addEventListener("pointermove", (event) => this.#onHover(event), true);
    // This release of Cornerstone's zoom tool does not take the wheel.
    addEventListener("wheel", (event) => this.#onWheel(event), { capture: true, passive: false });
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
    const { columns, rows } = /** @type {OpenStudy} */ (this.session.case);
    return { imageData, across: dimensions[0] / columns, down: dimensions[1] / rows };
  }

  /** @param {number} x @param {number} y @returns {number[]} */
  #toCanvas(x, y) {
    const { imageData, across, down } = this.#mapping;
    return this.#viewport.worldToCanvas(imageData.indexToWorld([x * across - 0.5, y * down - 0.5, 0]));
  }

  /** @param {MouseEvent} event */
  #toSource(event) {
    const { imageData, across, down } = this.#mapping;
    const { left, top } = this.#viewport.element.getBoundingClientRect();
    const [i, j] = imageData.worldToIndex(this.#viewport.canvasToWorld([event.clientX - left, event.clientY - top]));
    return [(i + 0.5) / across, (j + 0.5) / down];
  }

  #draw() {
    const { session } = this;
    const { edit, case: opened } = session;
    if (session.shown !== this.#showsStudy) return session.update({ shown: this.#showsStudy });
    if (!session.shown || !edit || !opened) return this.root.replaceChildren();
    const comparison = session.saving?.comparison;
    this.root.classList.toggle("rc-drawing", Boolean(session.drawing));
    this.root.replaceChildren(
      ...(session.boxesHidden ? [] : comparison ? this.#bothVersions(comparison) : this.#boxes(edit)),
      svg("text", { x: 12, y: "50%", class: "rc-side" }, opened.side_labels[0]),
      svg("text", { x: "100%", dx: -12, y: "50%", class: "rc-side", "text-anchor": "end" }, opened.side_labels[1]),
    );
    for (const name of this.root.querySelectorAll("g text")) this.#keepInView(/** @type {SVGTextElement} */ (name));
  }

  /** What is picked comes last, so that nothing lies over its handles. @param {Edit} edit */
  #boxes(edit) {
    const { unit, picked, drawing } = this.session;
    const dragged = this.#dragged;
    /** @param {string | number} of @param {Box} box */
    const moved = (of, box) => (dragged?.of === of ? dragged.box : box);
    /** @param {string[]} names @param {"faint" | "hovered" | "active"} kind @param {string} colour */
    const regions = (names, kind, colour) =>
      names
        .filter((region) => edit.boxes[region])
        .map((region) =>
          this.#shape(region, moved(region, edit.boxes[region]), kind, colour, { "data-region": region }),
        );
    const lesions = edit.lesions
      .toSorted((a, b) => Number(a.id === picked) - Number(b.id === picked))
      .map(({ id, finding, box, accepted }) => {
        const kind = `${id === picked ? "active" : "idle"} rc-lesion${accepted ? "" : " rc-proposed"}`;
        return this.#shape(accepted ? finding : `${finding}?`, moved(id, box), kind, LESION, { "data-lesion": id });
      });
    return [
      ...edit.units.flatMap((other) => (other === unit ? [] : regions(other.regions, "faint", colourOf(other.id)))),
      ...lesions,
      ...(unit ? regions(unit.regions, "active", colourOf(unit.id)) : []),
      ...(drawing && dragged ? [this.#shape(drawing.name, dragged.box, "hovered", "#fff", {})] : []),
      ...regions(dragged || !unit ? [] : this.#hovered, "hovered", "#fff"),
    ];
  }

  /** The boxes of each difference, numbered and coloured as in the panel. @param {Comparison} comparison */
  #bothVersions({ differences }) {
    return differences.flatMap((difference, at) =>
      VERSIONS.flatMap((version) => {
        const [box, name] = [difference.boxes[version], `${at + 1} ${version === "mine" ? "yours" : "other"}`];
        return box ? [this.#shape(name, box, version, "inherit", {})] : [];
      }),
    );
  }

  /**
   * A lesion's name stands under its box, where a region's that starts at the same corner does not cover it. So does
   * the name of the other version's box.
   * @param {string} name @param {Box} box @param {string} kind @param {string} colour
   * @param {Record<string, string | number>} attributes
   */
  #shape(name, box, kind, colour, attributes) {
    const corners = CORNERS.map(([x, y]) => this.#toCanvas(box[x], box[y]));
    const [xs, ys] = [0, 1].map((axis) => corners.map((corner) => corner[axis]));
    const { clientWidth, clientHeight } = this.#viewport.element;
    const inView =
      Math.max(...xs) > 0 && Math.min(...xs) < clientWidth && Math.max(...ys) > 0 && Math.min(...ys) < clientHeight;
    const group = svg("g", { class: `rc-${kind}`, color: colour, ...attributes });
    const [points, isLesion] = [corners.join(" "), "data-lesion" in attributes];
    const y = (isLesion || kind === "theirs" ? Math.max(...ys) : Math.min(...ys)) + 17;
    group.append(svg("polygon", { points, class: "rc-outline" }));
    if (kind !== "faint" && inView) group.append(svg("text", { x: Math.min(...xs) + 8, y }, name));
    if (isLesion || kind === "active") group.append(svg("polygon", { points, class: "rc-edge" }));
    if (kind.startsWith("active")) {
      group.append(...corners.map(([cx, cy], corner) => svg("circle", { cx, cy, r: 5, "data-corner": corner })));
    }
    return group;
  }

  /** @param {SVGTextElement} name */
  #keepInView(name) {
    const { clientWidth, clientHeight } = this.#viewport.element;
    const limits = { x: [4, clientWidth - name.getComputedTextLength() - 4], y: [16, clientHeight - 6] };
    for (const [axis, [least, most]] of Object.entries(limits)) {
      name.setAttribute(axis, String(Math.max(least, Math.min(most, Number(name.getAttribute(axis))))));
    }
  }

  /** @param {MouseEvent} event */
  #isOverImage(event) {
    return this.session.shown && this.#viewport.element.contains(event.target);
  }

  /** The point under the mouse stays where it is. @param {WheelEvent} event */
  #onWheel(event) {
    if (!this.#isOverImage(event) && !(this.session.shown && this.root.contains(/** @type {Node} */ (event.target))))
      return;
    event.preventDefault();
    event.stopPropagation();
    const viewport = this.#viewport;
    const notches = event.deltaMode ? Math.sign(event.deltaY) : event.deltaY / 100;
    const [point, zoom] = [this.#toSource(event), viewport.getZoom() * NOTCH ** -notches];
    const before = this.#toCanvas(point[0], point[1]);
    viewport.setZoom(Math.max(FARTHEST, Math.min(NEAREST, zoom)));
    const after = this.#toCanvas(point[0], point[1]);
    viewport.setPan(
      viewport.getPan().map((/** @type {number} */ at, /** @type {number} */ i) => at + before[i] - after[i]),
    );
    viewport.render();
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

  /** @param {string} region @param {PointerEvent} event */
  #onClick(region, { timeStamp: time, shiftKey }) {
    const isDouble = region === this.#clicked.region && time - this.#clicked.time < DOUBLE_MS;
    this.#clicked = { region, time };
    if (!isDouble && !this.session.boxesHidden) this.session.toggle(region, shiftKey);
  }

  /** @param {PointerEvent} press */
  #onPress(press) {
    const { session } = this;
    const target = /** @type {SVGElement} */ (press.target);
    const onOverlay = session.shown && this.root.contains(target);
    if (press.button || !session.edit || !(onOverlay || this.#isOverImage(press))) return;
    /** @type {HTMLElement | null} */ (document.activeElement)?.blur();
    const [drawing, shape] = [session.drawing, onOverlay ? target.closest("g")?.dataset : undefined];
    const lesion = session.edit.lesions.find(({ id }) => String(id) === shape?.lesion);
    // Only what has handles moves. A drag that merely starts on a proposal would otherwise accept it.
    const of = drawing ? "drawn" : lesion ? lesion === session.lesion && lesion.id : shape?.region;
    const [startX, startY] = this.#toSource(press);
    const before = of && !drawing ? (lesion?.box ?? session.edit.boxes[of]) : [startX, startY, startX, startY];
    const moving = drawing ? CORNERS[2] : target.dataset.corner ? CORNERS[Number(target.dataset.corner)] : [0, 1, 2, 3];
    const listening = new AbortController();
    const options = { capture: true, signal: listening.signal };
    let moved = false;

    /** @param {PointerEvent} event */
    const follow = (event) => {
      moved ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) >= CLICK;
      if (!of || !moved) return;
      const [x, y] = this.#toSource(event);
      const box = before.map((value, i) => value + (moving.includes(i) ? (i % 2 ? y - startY : x - startX) : 0));
      this.#dragged = { of, box: /** @type {Box} */ (box) };
      this.#draw();
    };
    /** @param {PointerEvent} event */
    const end = (event) => {
      listening.abort();
      const [dragged, opened] = [this.#dragged, session.case];
      this.#dragged = null;
      const released = event.type === "pointerup";
      const clicked = released && !moved && !drawing && !lesion && this.#regionAt(event);
      if (lesion && !drawing) session.pickLesion(lesion.id);
      if (clicked) this.#onClick(clicked, event);
      else if (released && dragged && opened) {
        if (drawing) session.draw(dragged.box);
        else if (lesion) session.change((edit) => editing.moveLesion(edit, lesion.id, dragged.box, opened));
        else session.change((edit) => editing.setBox(edit, String(of), dragged.box, opened));
      }
      this.#draw();
    };
    if (onOverlay) press.preventDefault();
    addEventListener("pointermove", follow, options);
    addEventListener("pointerup", end, options);
    addEventListener("pointercancel", end, options);
  }
}
