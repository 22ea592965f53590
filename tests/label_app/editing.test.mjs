import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import * as editing from "../../label_app/ohif/editing.js";
import { actionFor } from "../../label_app/ohif/keys.js";
import { findRegions } from "../../label_app/ohif/search.js";

const { cases, boxes, ...table } = JSON.parse(readFileSync(new URL("editing_cases.json", import.meta.url)));
// test_editing.py writes these from the vocabulary.
const { anatomy } = JSON.parse(readFileSync(process.env.RADCARVE_TERMS));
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

for (const { name, call, before, after } of table.lesions) {
  const withLesions = (all) => ({
    lesions: all.map(([id, finding, box, accepted]) => ({ id, finding, box, accepted })),
  });
  const image = call.length > 2 ? [{ columns: 100, rows: 50 }] : [];
  test(name, () => {
    assert.deepEqual(editing[`${call[0]}Lesion`](withLesions(before), ...call.slice(1), ...image), withLesions(after));
  });
}

for (const [typed, first] of Object.entries(table.first_region)) {
  test(`typing "${typed}"`, () => assert.deepEqual(findRegions(anatomy, typed)[0] ?? null, first));
}

for (const [keys, place, action] of [
  ["Enter", "study", "Accept"],
  ["Enter", "control", undefined],
  ["Enter", "text", undefined],
  ["Enter ctrlKey", "text", "Accept"],
  ["Enter ctrlKey", "field", undefined],
  ["=", "study", "Nothing else is abnormal"],
  ["=", "text", undefined],
  ["z ctrlKey", "study", "Undo"],
  ["Z metaKey shiftKey", "study", "Redo"],
  ["z ctrlKey", "text", undefined],
  ["c ctrlKey", "study", undefined],
  ["v ctrlKey", "study", "Type"],
  ["3 altKey", "text", 3],
  ["ArrowDown", "control", undefined],
  ["∂ altKey", "study", "Delete"],
  ["∂ altKey", "text", undefined],
  ["đ altKey ctrlKey", "study", "Type"],
]) {
  const [key, ...held] = keys.split(" ");
  const event = { key, code: "KeyD", ...Object.fromEntries(held.map((name) => [name, true])) };
  test(`${keys}, in ${place}`, () => assert.equal(actionFor(event, place), action));
}

test("no character that may start a sentence is a command", () => {
  for (const key of "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789?-+(<>~*/.,éü") {
    for (const place of ["study", "control"]) assert.equal(actionFor({ key, code: "" }, place), "Type", key);
  }
});
