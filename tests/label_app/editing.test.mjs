import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import * as editing from "../../label_app/ohif/editing.js";

const { anatomy, cases, boxes } = JSON.parse(readFileSync(new URL("editing_cases.json", import.meta.url)));
const editOf = (units) => ({ boxes: {}, units: units.map(([id, regions, text]) => ({ id, regions, text })) });

for (const { name, call, before, after } of cases) {
  test(name, () => {
    const edit = editOf(before);
    assert.deepEqual(editing[call[0]](edit, anatomy, ...call.slice(1)), editOf(after));
    assert.deepEqual(edit, editOf(before));
  });
}

for (const { name, given, stored } of boxes) {
  test(name, () => {
    assert.deepEqual(
      editing.setBox(editOf([]), "spine", given, { columns: 100, rows: 50 }).boxes.spine ?? null,
      stored,
    );
  });
}

test("the smallest region at a point comes first", () => {
  const edit = { boxes: { "left lung": [0, 0, 9, 9], "left lower lung zone": [0, 5, 9, 9], spine: [20, 0, 21, 9] } };
  assert.deepEqual(editing.regionsAt(edit, 3, 6), ["left lower lung zone", "left lung"]);
});

for (const [typed, found] of Object.entries({
  "r low": ["right lower lung zone"],
  "l lu": ["left lung", "left lower lung zone"],
  " Left  Base ": ["left lower lung zone"],
  llz: ["left lower lung zone"],
  heart: ["cardiac silhouette"],
  constructor: [],
  "": [],
})) {
  test(`typing "${typed}"`, () => assert.deepEqual(editing.findRegions(anatomy, typed), found));
}
