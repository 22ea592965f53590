import assert from "node:assert/strict";
import { test } from "node:test";

import * as editing from "../../label_app/ohif/editing.js";
import { Session } from "../../label_app/ohif/session.js";

/** A session on study "a", with a stand-in server that has "b" next. */
async function start() {
  const server = { saves: [], warnings: {}, failure: null, queue: ["b"] };
  const session = new Session({
    async call(_, path) {
      if (path.endsWith("check")) return server.warnings;
      if (path.endsWith("anatomy")) return { spine: { side: null, opposite: "spine", parents: [] } };
      const study = path.split("/").at(-1);
      return { study, edit: { study, revision: 0, boxes: {}, units: [{ id: 1, regions: ["spine"], text: "" }] } };
    },
    next: async () => ({ id: server.queue.shift() }),
    async save(edit, tag) {
      if (server.failure) throw server.failure;
      server.saves.push([edit.study, tag, edit.units[0].text]);
    },
  });
  await session.open("a");
  session.shown = true;
  const type = (text) => session.change((edit) => editing.setText(edit, 1, text), { kind: "text" });
  return { server, session, type };
}

test("keystrokes are undone together, and a new change ends redo", async () => {
  const { session, type } = await start();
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

test("a held key accepts one study, and none whose image is not up", async () => {
  const { server, session } = await start();
  await Promise.all([session.submit(), session.submit()]);
  await session.submit();
  assert.deepEqual(server.saves, [["a", "final", ""]]);
  assert.equal(session.case.study, "b");
});

test("a warning takes a second accept, of the same edit", async () => {
  const { server, session, type } = await start();
  server.warnings = { 1: ["wrong side"] };
  await session.submit();
  type("Changed.");
  await session.submit();
  assert.deepEqual(server.saves, []);
  await session.submit();
  assert.deepEqual(server.saves, [["a", "final", "Changed."]]);
});

test("work that cannot be saved stays on screen", async () => {
  const { server, session, type } = await start();
  server.failure = new Error("down");
  type("Mine.");
  await session.submit();
  await session.open("b");
  assert.deepEqual([session.case.study, session.unit.text, session.message.text], ["a", "Mine.", "down"]);
  server.failure = null;
  await session.open("b");
  assert.deepEqual(server.saves, [["a", "autosave", "Mine."]]);
});

test("only units written blind are copied to a validation study", async () => {
  for (const blind of [true, false]) {
    const { session, type } = await start();
    session.case.blind = blind;
    type("Mine.");
    await session.submit();
    session.case.blind = true;
    session.remove();
    session.copyLastBlind();
    assert.equal(session.unit?.text, blind ? "Mine." : undefined);
  }
});

test("an empty queue says so", async () => {
  const { server, session } = await start();
  server.queue = [];
  await session.submit();
  assert.equal(session.message.kind, "empty");
});
