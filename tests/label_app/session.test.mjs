// What the session does besides saving, which saving.test.mjs covers.

import assert from "node:assert/strict";
import { test } from "node:test";

import * as editing from "../../label_app/ohif/editing.js";
import { ACTIONS } from "../../label_app/ohif/keys.js";
import { EMPTY_QUEUE, Session } from "../../label_app/ohif/session.js";
import { Shelf } from "../../label_app/ohif/shelf.js";
import { MemoryStorage } from "./storage.mjs";

/** A session on study "a", with a stand-in server that has "b" next. */
async function start(context) {
  const server = { submitted: [], review: { warnings: {}, offer: null }, failure: null, queue: ["b"] };
  const units = [1, 2].map((id) => ({ id, regions: ["spine"], text: "" }));
  const lesions = [1, 2].map((id) => ({ id, finding: "mass", box: [0, 0, 5, 5], accepted: false }));
  const api = {
    async call(_, path, { edit, final } = {}) {
      if (path.endsWith("anatomy")) return { spine: { side: null, opposite: "spine", parents: [], words: [] } };
      if (server.failure) throw server.failure;
      if (final) server.submitted.push([edit.study, edit.units[0].text]);
      return edit ? { place: final ? "submitted" : "draft", warnings: {} } : server.review;
    },
    next: async () => ({ id: server.queue.shift() }),
    open: async (study) => ({ study, place: "untouched", annotator: "ann", edit: { study, units, lesions } }),
  };
  const session = new Session(api, new Shelf(new MemoryStorage()));
  context.after(() => session.saving.close());
  await session.open("a");
  session.update({ shown: true, active: 1 });
  const type = (text) => session.change((edit) => editing.setText(edit, 1, text), { kind: "text" });
  return { server, session, type };
}

test("keystrokes are undone together, and a new change ends redo", async (context) => {
  const { session, type } = await start(context);
  ["A", "Ab"].forEach(type);
  session.travel(-1);
  assert.equal(session.unit.text, "");
  session.travel(1);
  assert.equal(session.unit.text, "Ab");
  session.travel(-1);
  type("C");
  session.travel(1);
  assert.equal(session.unit.text, "C");
});

test("a held key accepts one study, and none whose image is not up", async (context) => {
  const { server, session } = await start(context);
  await Promise.all([session.submit(), session.submit()]);
  await session.submit();
  assert.deepEqual(server.submitted, [["a", ""]]);
  assert.equal(session.case.study, "b");
});

test("a warning takes a second accept, of the same edit", async (context) => {
  const { server, session, type } = await start(context);
  server.review.warnings = { 2: ["wrong side"] };
  await session.submit();
  assert.equal(session.active, 2);
  type("Changed.");
  await session.submit();
  assert.deepEqual(server.submitted, []);
  await session.submit();
  assert.deepEqual(server.submitted, [["a", "Changed."]]);
});

test("a contradiction is submitted only if the annotator chooses to keep both", async (context) => {
  const { server, session } = await start(context);
  const mended = editing.remove(session.edit, 2);
  server.review = { warnings: { 2: ["denied"] }, offer: { text: "Replace", edit: mended } };
  await session.submit();
  await session.submit();
  assert.deepEqual([session.edit, server.submitted], [mended, []]);
  session.travel(-1);
  await session.keepBoth();
  assert.equal(server.submitted.length, 1);
});

test("work stays on screen while the server is away, and on the shelf if it is refused", async (context) => {
  const { server, session, type } = await start(context);
  server.failure = new Error("Down.");
  type("Mine.");
  await session.submit();
  assert.equal(session.message.text, "Not submitted. Down.");
  await session.open("b");
  assert.deepEqual([session.case.study, session.unit.text], ["a", "Mine."]);
  server.failure.status = 404;
  await session.open("b");
  assert.deepEqual([session.case.study, session.shelf.all()[0].edit.units[0].text], ["b", "Mine."]);
});

test("a save that failed is tried again by itself", async (context) => {
  context.mock.timers.enable({ apis: ["setTimeout"] });
  const { server, session, type } = await start(context);
  server.failure = new Error("Down.");
  type("Mine.");
  await assert.rejects(session.saving.flush());
  server.failure = null;
  context.mock.timers.tick(60_000);
  await new Promise(setImmediate);
  assert.equal(session.state, "draft");
});

test("the unit that was merged into stays active", async (context) => {
  const { session } = await start(context);
  session.pick(2);
  ACTIONS.Merge.run(session);
  session.pick(1);
  assert.deepEqual([session.active, session.edit.units.length], [2, 1]);
});

test("a proposal is shown before it is accepted, and Delete takes the lesion that is picked", async (context) => {
  const { session } = await start(context);
  const accepted = () => session.edit.lesions.map((lesion) => lesion.accepted);
  ACTIONS["Accept the lesion"].run(session);
  assert.deepEqual([session.picked, accepted()], [1, [false, false]]);
  ACTIONS["Accept the lesion"].run(session);
  session.remove();
  assert.deepEqual([accepted(), session.edit.units.length], [[true], 2]);
});

test("an empty queue says so", async (context) => {
  const { server, session } = await start(context);
  server.queue = [];
  await session.submit();
  assert.equal(session.message.text, EMPTY_QUEUE);
});
