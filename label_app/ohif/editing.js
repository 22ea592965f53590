// Changes to an edit. Each function returns a new one, and none knows of the page or the server.

/** Above any id that a draft has, so that a new unit is never taken for a drafted one. */
const FIRST_NEW_ID = 101;

/** @param {Edit} edit */
export const newId = (edit) => Math.max(FIRST_NEW_ID, ...edit.units.map((unit) => unit.id + 1));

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
export const add = (edit) => ({ ...edit, units: [...edit.units, { id: newId(edit), regions: [], text: "" }] });

/** @param {Edit} edit @param {number} id */
export const remove = (edit, id) => replace(edit, id, () => []);

/** @param {string} text */
const sentences = (text) =>
  text
    .trim()
    .split(/(?<=[.!?])\s+(?=[A-Z])/)
    .filter(Boolean);

/**
 * By sentence; a single sentence by side; a single side by region.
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
    return parts.map((part, index) => ({ ...unit, ...part, id: index ? newId(edit) + index - 1 : id }));
  });

/** @param {Edit} edit @param {Anatomy} anatomy @param {number} id @param {number} otherId */
export function merge(edit, anatomy, id, otherId) {
  const other = edit.units.find((unit) => unit.id === otherId);
  if (!other || id === otherId || !edit.units.some((unit) => unit.id === id)) return edit;
  return replace(remove(edit, otherId), id, (unit) => {
    const text = [...new Set([...sentences(unit.text), ...sentences(other.text)])].join(" ");
    return [{ id, regions: pruned([...unit.regions, ...other.regions], anatomy), text }];
  });
}

/**
 * The corners may come in any order. A box is cut to the image, and one with less than a pixel left is ignored.
 * @param {Edit} edit @param {string} region @param {Box} box @param {{columns: number, rows: number}} image
 * @returns {Edit}
 */
export function setBox(edit, region, box, { columns, rows }) {
  const [a, b, c, d] = box.map(
    (value, i) => Math.round(10 * Math.min(Math.max(value, 0), i % 2 ? rows : columns)) / 10,
  );
  if (Math.abs(c - a) < 1 || Math.abs(d - b) < 1) return edit;
  return {
    ...edit,
    boxes: { ...edit.boxes, [region]: [Math.min(a, c), Math.min(b, d), Math.max(a, c), Math.max(b, d)] },
  };
}

/** The regions whose boxes hold a point, smallest first. @param {Edit} edit @param {number} x @param {number} y */
export function regionsAt(edit, x, y) {
  /** @param {Box} box */
  const area = ([x0, y0, x1, y1]) => (x1 - x0) * (y1 - y0);
  return Object.entries(edit.boxes)
    .filter(([, [x0, y0, x1, y1]]) => x0 <= x && x <= x1 && y0 <= y && y <= y1)
    .sort(([, first], [, second]) => area(first) - area(second))
    .map(([region]) => region);
}

/** @type {Record<string, string>} */
const ALIASES = {
  heart: "cardiac",
  cp: "costophrenic",
  base: "lower",
  apex: "apical",
  hilum: "hilar",
  diaphragm: "hemi",
};

/**
 * The regions that typed words may mean, best first: "r low", "llz" or "heart".
 * @param {Anatomy} anatomy @param {string} typed
 */
export function findRegions(anatomy, typed) {
  const words = typed.toLowerCase().split(/\s+/).filter(Boolean);
  const starts = words.map((word) => (Object.hasOwn(ALIASES, word) ? ALIASES[word] : word));
  // "l" and "left" mean the side, and never "lung" or "lower", lest they find a right region.
  const side = starts.length > 1 && ["right", "left"].find((name) => name.startsWith(starts[0]));
  /** @param {string} region */
  const fits = (region) => {
    let rest = region.split(" ");
    if (side && rest[0] !== side) return false;
    return starts.every((start) => {
      const at = rest.findIndex((word) => word.startsWith(start));
      rest = rest.slice(at + 1);
      return at >= 0;
    });
  };
  /** @param {string} region */
  const initials = (region) => region.replace(" lung zone", " zone").replace(/\B\w| /g, "");
  const regions = words.length ? Object.keys(anatomy) : [];
  const byWords = regions.filter(fits).sort((first, second) => first.split(" ").length - second.split(" ").length);
  const byInitials = regions.filter((region) => region.includes(" ") && initials(region) === words.join(" "));
  return [...new Set([...byWords, ...byInitials])];
}
