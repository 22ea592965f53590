// One annotator's work on one study after another: undo, autosave and submission. It knows nothing of the page.

import * as editing from "./editing.js";

const AUTOSAVE_MS = 400;

export class Session {
  /** @type {Case | null} */
  case = null;
  /** @type {Anatomy} */
  anatomy = {};
  /** The active unit's id. */
  active = 0;
  /** @type {Record<number, string[]>} */
  warnings = {};
  /** @type {{text: string, kind: "info" | "warning" | "error" | "conflict" | "empty"} | null} */
  message = null;
  /** The region whose box is to be drawn next. @type {string | null} */
  drawing = null;
  /** The next unit that is picked merges into the active one. */
  merging = false;
  /** Whether the viewer shows this study's image. Until it does, nothing can be accepted. */
  shown = false;
  busy = false;
  saved = true;
  strategy = "uncertainty";
  /** @type {(opened: Case) => void} */
  onOpen = () => {};
  /** @type {(() => void)[]} */
  listeners = [];

  /** @type {{edit: Edit, active: number}[]} */
  #history = [];
  #at = 0;
  /** Changes of the same kind that follow each other, such as keystrokes, are undone together. */
  #kind = "";
  /** @type {Edit | null} */
  #warnedOf = null;
  /** @type {Unit[]} */
  #lastBlind = [];
  /** @type {string[]} */
  #visited = [];
  /** @type {Promise<unknown>} */
  #saving = Promise.resolve();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  /** @param {Pick<import("./api.js").Api, "call" | "next" | "save" | "describe">} api */
  constructor(api) {
    this.api = api;
  }

  /** @returns {Edit | undefined} */
  get edit() {
    return this.#history[this.#at]?.edit;
  }

  get unit() {
    return this.edit?.units.find((unit) => unit.id === this.active);
  }

  /** @param {Partial<Session>} [fields] */
  update(fields) {
    Object.assign(this, fields);
    for (const listener of this.listeners) listener();
  }

  /** @param {string} study */
  open(study) {
    return this.#run(() => this.#open(study));
  }

  next() {
    return this.#run(() => this.#next());
  }

  previous() {
    const study = this.#visited.at(-2);
    if (!study) return this.update({ message: { kind: "info", text: "Earlier studies are listed on the home page." } });
    return this.#run(async () => {
      await this.#open(study);
      this.#visited.splice(-2);
    });
  }

  /** @param {(edit: Edit) => Edit} change @param {{active?: number, kind?: string}} [options] */
  change(change, { active = this.active, kind = "" } = {}) {
    if (!this.edit || this.busy) return;
    const edit = change(this.edit);
    if (JSON.stringify(edit) === JSON.stringify(this.edit)) return;
    this.#history[this.#at].active = this.active;
    if (!kind || kind !== this.#kind) this.#at += 1;
    this.#history.splice(this.#at, Infinity, { edit, active });
    this.#changed(kind);
  }

  /** @param {-1 | 1} step */
  travel(step) {
    if (this.busy || !this.#history[this.#at + step]) return;
    this.#at += step;
    this.#changed("");
  }

  /** @param {number} id */
  pick(id) {
    if (this.merging) this.change((edit) => editing.merge(edit, this.anatomy, this.active, id));
    this.update({ active: this.merging ? this.active : id, merging: false, drawing: null });
  }

  /** With no unit to put the region in, it makes one. @param {string} region */
  toggle(region, bothSides = false) {
    if (!this.edit) return;
    const [known, active] = [this.unit, this.unit?.id ?? editing.newId(this.edit)];
    this.change((edit) => editing.toggle(known ? edit : editing.add(edit), this.anatomy, active, region, bothSides), {
      active,
    });
    this.askForMissingBox();
  }

  askForMissingBox() {
    this.update({ drawing: this.unit?.regions.find((region) => !this.edit?.boxes[region]) ?? null });
  }

  add() {
    if (this.edit) this.change(editing.add, { active: editing.newId(this.edit) });
  }

  remove() {
    const ids = this.edit?.units.map((unit) => unit.id) ?? [];
    const at = ids.indexOf(this.active);
    this.change((edit) => editing.remove(edit, this.active), { active: ids[at + 1] ?? ids[at - 1] ?? 0 });
  }

  /** Most validation studies are much alike, and these units were never a model's. */
  copyLastBlind() {
    if (!this.case?.blind || this.edit?.units.length) return;
    this.change((edit) => ({ ...edit, units: this.#lastBlind }), { active: this.#lastBlind[0]?.id });
  }

  regenerate() {
    const { edit, unit } = this;
    if (!edit || !unit) return;
    return this.#run(async () => {
      const { text, notices } = await this.api.describe(edit, unit.regions);
      this.busy = false;
      if (text) this.change((now) => editing.setText(now, unit.id, text));
      const same = text === unit.text ? ["The model wrote the same text."] : [];
      const said = [
        ...(text ? same : ["The model has nothing to say of this set; the text is as it was."]),
        ...notices,
      ];
      if (said.length) this.message = { kind: notices.length ? "warning" : "info", text: said.join(" ") };
    });
  }

  /** A label with warnings takes a second submit. */
  submit() {
    const edit = this.edit;
    if (this.message?.kind === "empty") return this.next();
    if (!edit || !this.shown) return;
    return this.#run(async () => {
      this.warnings = await this.api.call("POST", "/radcarve/check", edit);
      const [doubtful] = Object.keys(this.warnings);
      if (doubtful && this.#warnedOf !== edit) {
        this.#warnedOf = edit;
        this.active = Number(doubtful);
        this.message = { kind: "warning", text: "Check the warning. Accept again to submit the label as it is." };
      } else {
        await this.#finish({ ...edit, skip_reason: null });
      }
    });
  }

  /** @param {string} reason */
  skip(reason) {
    const edit = this.edit;
    return edit && this.#run(() => this.#finish({ ...edit, skip_reason: reason }));
  }

  /** After a conflict: take the saved label, or make this edit the one that follows it. @param {boolean} keepMine */
  resolve(keepMine) {
    const mine = this.edit;
    if (!mine) return;
    return this.#run(async () => {
      await this.flush();
      await this.api.call("DELETE", `/datastore/label?id=${mine.study}&tag=autosave`);
      this.saved = true;
      await this.#open(mine.study);
      this.busy = false;
      if (keepMine) this.change((theirs) => ({ ...mine, revision: theirs.revision }));
    });
  }

  send() {
    return this.#run(async () => {
      await this.api.call("POST", `/radcarve/studies/${this.case?.study}/send`);
      this.message = { kind: "info", text: `Revision ${this.case?.label?.revision} is in the PACS.` };
    });
  }

  /** Autosave now. Saves go one at a time, so that an older one never lands last. */
  flush() {
    clearTimeout(this.#timer);
    this.#saving = this.#saving.then(async () => {
      const edit = this.edit;
      if (!edit || this.saved) return;
      try {
        await this.api.save(edit, "autosave");
        this.update({ saved: edit === this.edit });
        await this.#check();
      } catch (error) {
        this.#fail(error);
      }
    });
    return this.#saving;
  }

  /** @param {string} kind */
  #changed(kind) {
    this.#kind = kind;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.flush(), AUTOSAVE_MS);
    const message = this.message?.kind === "conflict" ? this.message : null;
    this.update({ active: this.#history[this.#at].active, saved: false, message, merging: false, drawing: null });
  }

  async #check() {
    const edit = this.edit;
    const warnings = await this.api.call("POST", "/radcarve/check", edit);
    if (edit === this.edit) this.update({ warnings });
  }

  /** @param {Edit} edit */
  async #finish(edit) {
    clearTimeout(this.#timer);
    await this.#saving;
    await this.api.save(edit, "final");
    if (this.case?.blind && !edit.skip_reason) this.#lastBlind = edit.units;
    this.saved = true;
    try {
      if (await this.#next()) return;
    } finally {
      // If the study stays on screen, it must be as saved, or its next edit would be stale.
      const message = this.message;
      if (this.case?.study === edit.study) await this.#open(edit.study).finally(() => (this.message = message));
    }
  }

  async #next() {
    const { id } = await this.api.next(this.strategy);
    if (id) await this.#open(id);
    else
      this.message = {
        kind: "empty",
        text: "The queue is empty: every study is labelled, or another annotator has it.",
      };
    return Boolean(id);
  }

  /** @param {string} study */
  async #open(study) {
    await this.flush();
    if (!this.saved) return;
    if (!Object.keys(this.anatomy).length) this.anatomy = await this.api.call("GET", "/radcarve/anatomy");
    /** @type {Case} */
    const opened = await this.api.call("GET", `/radcarve/studies/${study}`);
    const [active, same] = [opened.edit.units[0]?.id ?? 0, study === this.case?.study];
    [this.#history, this.#at, this.#kind] = [[{ edit: opened.edit, active }], 0, ""];
    if (!same) this.#visited.push(study);
    const text = `${opened.label?.annotator} saved this study while you were editing it.`;
    const message = opened.stale ? /** @type {const} */ ({ kind: "conflict", text }) : null;
    this.update({
      case: opened,
      active,
      message,
      warnings: {},
      drawing: null,
      merging: false,
      shown: same && this.shown,
    });
    this.onOpen(opened);
    await this.#check();
  }

  /** One request at a time, with its failure shown. @param {() => Promise<unknown>} action */
  async #run(action) {
    if (this.busy) return;
    this.update({ busy: true, message: null });
    await action().catch((error) => this.#fail(error));
    this.update({ busy: false });
  }

  /** @param {any} error */
  #fail(error) {
    const stale = error.status === 409 && error.message.includes("revision");
    this.update({ message: { kind: stale ? "conflict" : "error", text: error.message } });
  }
}
