// The OHIF panel's session plays saving_cases.json. test_saving.py starts the server.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { Api, ApiError } from "../../label_app/ohif/api.js";
import { remove, setText } from "../../label_app/ohif/editing.js";
import { Session } from "../../label_app/ohif/session.js";
import { Shelf } from "../../label_app/ohif/shelf.js";
import { MemoryStorage } from "./storage.mjs";

const { cases } = JSON.parse(readFileSync(new URL("saving_cases.json", import.meta.url)));
const studies = process.env.RADCARVE_STUDIES.split(" ");
const byId = (edit) => edit.units.toSorted((a, b) => a.id - b.id);
const texts = (edit, count) =>
  byId(edit)
    .slice(0, count)
    .map((unit) => unit.text);

/** Its queue is empty, so that a window stays on its study. */
class Unreliable extends Api {
  network = "up";
  next = async () => ({});
  async call(method, path, content) {
    if (this.network === "down") throw new ApiError("down", 0);
    const answer = await super.call(method, path, content, 240_000);
    if (this.network === "mute" && path.endsWith("save")) throw new ApiError("mute", 0);
    return answer;
  }
}

const STEPS = {
  is: (session, state) => assert.equal(session.state, state),
  type: (session, at, text) => session.change((edit) => setText(edit, byId(edit)[at].id, text)),
  delete: (session, at) => session.change((edit) => remove(edit, byId(edit)[at].id)),
  lacks: (session, text) => assert.ok(!texts(session.edit).includes(text)),
  flush: (session) => session.saving.flush().catch(() => {}),
  network: (session, state) => (session.api.network = state),
  fill: (session) => (session.shelf.storage.isFull = true),
  shelved: (session, count) => assert.equal(session.shelf.all().length, count),
  shows: (session, ...wanted) => assert.deepEqual(texts(session.edit, wanted.length), wanted),
  has: (session, text) => assert.ok(texts(session.edit).includes(text)),
  warned: (session, words) => assert.ok(`${session.company} ${session.review.warnings[0]}`.includes(words)),
  revert: (session) => session.revert(),
  restore: (session) => session.compare(session.case.aside[0].edit),
  async accept(session) {
    await session.submit();
    if (session.message?.kind === "warning") await session.submit();
  },
  combine: (session, side) =>
    session.combine(Object.fromEntries(session.saving.comparison.differences.map((d) => [d.key, side ?? d.choice]))),
  async offered(session) {
    assert.equal((await Api.prototype.next.call(session.api, "random")).id, session.case.study);
  },
  async label({ api, case: { study, annotator } }, revision, ...wanted) {
    const label = await api.call("GET", `/datastore/label?label=${study}&tag=final`);
    assert.deepEqual([label.revision, label.annotator, texts(label, wanted.length)], [revision, annotator, wanted]);
  },
};

Object.entries(cases).forEach(([name, steps], number) =>
  test(name, async (context) => {
    const [windows, shelves] = [{}, {}];
    context.after(() => Object.values(windows).forEach((session) => session.saving.close()));
    for (const [window, step, ...given] of steps) {
      if (!windows[window] || step === "reload") {
        windows[window]?.saving.close();
        const annotator = `${window.split(" ")[0]} ${studies[number]}`;
        const shelf = (shelves[annotator] ??= new Shelf(new MemoryStorage()));
        windows[window] = new Session(new Unreliable(annotator, process.env.RADCARVE_URL), shelf);
        await windows[window].open(studies[number]);
        windows[window].shown = true;
      }
      if (step !== "reload") await STEPS[step](windows[window], ...given);
    }
  }),
);
