// Changes to an edit. Each function returns a new one, and none knows of the page or the server.

import { sideOf } from "./search.js";

/** Above any id that a draft has, so that a new unit or lesion is never taken for a drafted one. */
const FIRST_NEW_ID = 101;

/** @param {{id: number}[]} items */
export const newId = (items) => Math.max(FIRST_NEW_ID, ...items.map((item) => item.id + 1));

/** @param {Iterable<string>} regions @param {Anatomy} anatomy */
function pruned(regions, anatomy) {
  const members = new Set(regions);
  const parents = new Set([...members].flatMap((region) => anatomy[region].parents));
  return Object.keys(anatomy).filter((region) => members.has(region) && !parents.has(region));
}

/** @param {Edit} edit @param {number} id @param {(unit: Unit) => Unit[]} change @returns {Edit} */
const replace = (edit, id, change) => ({ ...edit, units: edit.units.flatMap((u) => (u.id === id ? change(u) : [u])) });

/**
 * A region that joins a set pushes out its parents and its parts, so the set stays pruned.
 * @param {Edit} edit @param {Anatomy} anatomy @param {number} id @param {string} region @param {boolean} bothSides
 */
export function toggle(edit, anatomy, id, region, bothSides = false) {
  const chosen = bothSides ? [region, anatomy[region].opposite] : [region];
  return replace(edit, id, (unit) => {
    const leaving = chosen.every((each) => unit.regions.includes(each));
    const rest = unit.regions.filter((each) =>
      leaving ? !chosen.includes(each) : !anatomy[each].parents.some((parent) => chosen.includes(parent)),
    );
    return [{ ...unit, regions: leaving ? rest : pruned([...rest, ...chosen], anatomy) }];
  });
}

/** @param {Edit} edit @param {Anatomy} anatomy @param {number} id */
export const mirror = (edit, anatomy, id) =>
  replace(edit, id, (unit) => [
    {
      ...unit,
      regions: pruned(
        unit.regions.flatMap((region) => [region, anatomy[region].opposite]),
        anatomy,
      ),
    },
  ]);

/** @param {Edit} edit @param {number} id @param {string} text */
export const setText = (edit, id, text) => replace(edit, id, (unit) => [{ ...unit, text }]);

/** @param {Edit} edit @returns {Edit} */
export const add = (edit) => ({ ...edit, units: [...edit.units, { id: newId(edit.units), regions: [], text: "" }] });

/** @param {Edit} edit @param {number} id */
export const remove = (edit, id) => replace(edit, id, () => []);

/** @param {string} text */
const sentences = (text) =>
  text
    .trim()
    .split(/(?<=[.!?])\s+(?=[A-Z])/)
    .filter(Boolean);

/**
 * By sentence; a single sentence by side; a single side by region. A sentence about one side goes to that side alone.
 * @param {Edit} edit @param {Anatomy} anatomy @param {number} id
 */
export const split = (edit, anatomy, id) =>
  replace(edit, id, (unit) => {
    const sides = ["right", "left", null].map((side) => unit.regions.filter((region) => anatomy[region].side === side));
    const ways = [
      sentences(unit.text).map((text) => ({ text })),
      sides.filter((regions) => regions.length).map((regions) => ({ regions })),
      unit.regions.map((region) => ({ regions: [region] })),
    ];
    const parts = ways.find((way) => way.length > 1) ?? [{}];
    const units = parts.map((part, index) => ({ ...unit, ...part, id: index ? newId(edit.units) + index - 1 : id }));
    const side = parts === ways[1] && sideOf(anatomy, unit.text);
    const owner = side && (units.find((each) => anatomy[each.regions[0]].side === side) ?? units[0]);
    return units.map((each) => (owner && each !== owner ? { ...each, text: "" } : each));
  });

/** @param {Edit} edit @param {Anatomy} anatomy @param {number} id @param {number} otherId */
export function merge(edit, anatomy, id, otherId) {
  const other = edit.units.find((unit) => unit.id === otherId);
  if (!other || id === otherId || !edit.units.some((unit) => unit.id === id)) return edit;
  return replace(remove(edit, otherId), id, (unit) => {
    const all = [...sentences(unit.text), ...sentences(other.text)];
    const ended = all.map((each) => (/[.!?]$/.test(each) ? each : `${each.replace(/[,;:]$/, "")}.`));
    const text = [...new Set(ended.map((each) => each[0].toUpperCase() + each.slice(1)))].join(" ");
    return [{ id, regions: pruned([...unit.regions, ...other.regions], anatomy), text }];
  });
}

/**
 * The corners may come in any order. A box is cut to the image, and one with less than a pixel left is no box.
 * @param {Box} box @param {Size} image @returns {Box | null}
 */
function fitted(box, { columns, rows }) {
  const [a, b, c, d] = box.map(
    (value, i) => Math.round(10 * Math.min(Math.max(value, 0), i % 2 ? rows : columns)) / 10,
  );
  if (Math.abs(c - a) < 1 || Math.abs(d - b) < 1) return null;
  return [Math.min(a, c), Math.min(b, d), Math.max(a, c), Math.max(b, d)];
}

/** @param {Edit} edit @param {string} region @param {Box} given @param {Size} image @returns {Edit} */
export function setBox(edit, region, given, image) {
  const box = fitted(given, image);
  return box ? { ...edit, boxes: { ...edit.boxes, [region]: box } } : edit;
}

/** @param {Edit} edit @param {string} finding @param {Box} given @param {Size} image @returns {Edit} */
export function addLesion(edit, finding, given, image) {
  const [id, box] = [newId(edit.lesions), fitted(given, image)];
  return box ? { ...edit, lesions: [...edit.lesions, { id, finding, box, accepted: true }] } : edit;
}

/** @param {Edit} edit @param {number} id @param {Partial<Lesion>} [changes] @returns {Edit} */
export const acceptLesion = (edit, id, changes = {}) => ({
  ...edit,
  lesions: edit.lesions.map((lesion) => (lesion.id === id ? { ...lesion, ...changes, accepted: true } : lesion)),
});

/** To move a proposal is to accept it. @param {Edit} edit @param {number} id @param {Box} given @param {Size} image */
export function moveLesion(edit, id, given, image) {
  const box = fitted(given, image);
  return box ? acceptLesion(edit, id, { box }) : edit;
}

/** @param {Edit} edit @param {number} id @returns {Edit} */
export const removeLesion = (edit, id) => ({ ...edit, lesions: edit.lesions.filter((lesion) => lesion.id !== id) });

/** @param {Edit} edit @param {keyof Reviewed} part @returns {Edit} */
export const toggleReviewed = (edit, part) => ({
  ...edit,
  reviewed: { ...edit.reviewed, [part]: !edit.reviewed[part] },
});

/** The regions whose boxes hold a point, smallest first. @param {Edit} edit @param {number} x @param {number} y */
export function regionsAt(edit, x, y) {
  /** @param {Box} box */
  const area = ([x0, y0, x1, y1]) => (x1 - x0) * (y1 - y0);
  return Object.entries(edit.boxes)
    .filter(([, [x0, y0, x1, y1]]) => x0 <= x && x <= x1 && y0 <= y && y <= y1)
    .sort(([, first], [, second]) => area(first) - area(second))
    .map(([region]) => region);
}
