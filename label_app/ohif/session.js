// One annotator's work on one study after another: what is picked, undo, and submission. It knows nothing of the page.

import * as editing from "./editing.js";
import { Saving } from "./saving.js";

export const EMPTY_QUEUE = "The queue is empty: every study is labelled, or another annotator has it.";

export class Session {
  /** @type {OpenStudy | null} */
  case = null;
  /** @type {Saving | null} */
  saving = null;
  /** @type {Anatomy} */
  anatomy = {};
  /** @type {Findings} */
  findings = {};
  /** The active unit's id. */
  active = 0;
  /** The id of the lesion that is picked. While there is one, it has the handles and the Delete key. */
  picked = 0;
  /** By unit id. Those under 0 are about the whole label. @type {Record<number, string[]>} */
  warnings = {};
  /** @type {{text: string, kind: "info" | "warning" | "error"} | null} */
  message = null;
  /** Who else has this study open. */
  company = "";
  /** The box that is to be drawn next: a region's, or a lesion's of this finding. @type {Drawing | null} */
  drawing = null;
  /** The next unit that is picked merges into the active one. */
  merging = false;
  /** Whether the viewer shows this study's image. Until it does, nothing can be accepted. */
  shown = false;
  busy = false;
  /** @type {(opened: OpenStudy) => void} */
  onOpen = () => {};
  /** @type {(() => void)[]} */
  listeners = [];

  /** @type {{edit: Edit, active: number}[]} */
  #history = [];
  #at = 0;
  /** Changes of the same kind that follow each other, such as keystrokes, are undone together. */
  #kind = "";
  #warnedOf = "";
  /** @type {string[]} */
  #visited = [];
  /** Ends this tab's hold on the shelf's edits of the open study. */
  #release = () => {};

  /** @param {import("./api.js").Api} api @param {import("./shelf.js").Shelf} shelf */
  constructor(api, shelf) {
    this.api = api;
    this.shelf = shelf;
  }

  /** @returns {Edit | undefined} */
  get edit() {
    return this.#history[this.#at]?.edit;
  }

  get unit() {
    return this.edit?.units.find((unit) => unit.id === this.active);
  }

  get lesion() {
    return this.edit?.lesions.find((lesion) => lesion.id === this.picked);
  }

  get state() {
    return this.saving?.state ?? "untouched";
  }

  /** Whether two versions are to be combined before anything else is done. */
  get comparing() {
    return this.state === "conflict" || Boolean(this.saving?.comparison);
  }

  /** Whether the screen shows the annotator's own accepted label, so that there is nothing to submit. */
  get isDone() {
    const label = this.case?.label;
    return this.state === "submitted" && label?.annotator === this.case?.annotator && !label?.skip_reason;
  }

  /** @param {Partial<Session>} [fields] */
  update(fields) {
    Object.assign(this, fields);
    if (!this.unit) this.active = this.edit?.units[0]?.id ?? 0;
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
    if (!this.edit || this.busy || this.comparing) return;
    const edit = change(this.edit);
    if (JSON.stringify(edit) === JSON.stringify(this.edit)) return;
    this.#history[this.#at].active = this.active;
    if (!kind || kind !== this.#kind) this.#at += 1;
    this.#history.splice(this.#at, Infinity, { edit, active });
    this.#changed(kind);
  }

  /** @param {-1 | 1} step */
  travel(step) {
    if (this.busy || this.comparing || !this.#history[this.#at + step]) return;
    this.#at += step;
    this.#changed("");
  }

  /** @param {number} id */
  pick(id) {
    const { merging, active } = this;
    if (merging) this.change((edit) => editing.merge(edit, this.anatomy, active, id));
    this.update({ active: merging ? active : id, picked: 0, merging: false, drawing: null });
  }

  /** With no unit to put the region in, it makes one. @param {string} region */
  toggle(region, bothSides = false) {
    if (!this.edit) return;
    const [known, active] = [this.unit, this.unit?.id ?? editing.newId(this.edit.units)];
    this.change((edit) => editing.toggle(known ? edit : editing.add(edit), this.anatomy, active, region, bothSides), {
      active,
    });
    this.askForMissingBox();
  }

  askForMissingBox() {
    const region = this.unit?.regions.find((each) => !this.edit?.boxes[each]);
    this.update({ picked: 0, drawing: region ? { name: region, isLesion: false } : null });
  }

  /** Give what is being drawn its box. @param {Box} box */
  draw(box) {
    const { drawing, edit, case: image } = this;
    if (!drawing || !edit || !image) return;
    if (drawing.isLesion) {
      this.picked = editing.newId(edit.lesions);
      this.change((now) => editing.addLesion(now, drawing.name, box, image));
    } else {
      this.change((now) => editing.setBox(now, drawing.name, box, image));
      this.askForMissingBox();
    }
  }

  add() {
    this.picked = 0;
    if (this.edit) this.change(editing.add, { active: editing.newId(this.edit.units) });
  }

  /** Delete the lesion that is picked, or else the active unit. */
  remove() {
    if (this.lesion) return this.change((edit) => editing.removeLesion(edit, this.picked));
    const ids = this.edit?.units.map((unit) => unit.id) ?? [];
    const at = ids.indexOf(this.active);
    this.change((edit) => editing.remove(edit, this.active), { active: ids[at + 1] ?? ids[at - 1] ?? 0 });
  }

  /** Most validation studies are much alike, and these units were never a model's. */
  copyLastBlind() {
    const units = this.case?.last_blind_units ?? [];
    const refusal = !units.length
      ? "C copies units from your last validation study to a new one, and there are none to copy."
      : this.edit?.units.length && "C copies only into a study that has no units.";
    if (refusal) this.update({ message: { kind: "info", text: refusal } });
    else this.change((edit) => ({ ...edit, units }));
  }

  /** Give up a correction. It can be undone. */
  revert() {
    const label = this.case?.label;
    if (label) this.change(() => label.edit);
  }

  regenerate() {
    const { edit, unit } = this;
    if (!edit || !unit || this.comparing) return;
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
    const { edit, saving } = this;
    if (!edit || !saving || !this.shown || this.comparing) return;
    return this.#finish(async () => {
      await saving.flush();
      if (this.isDone || this.comparing) return this.isDone;
      this.warnings = await this.api.call("POST", "/radcarve/check", edit);
      const [ids, doubts] = [Object.keys(this.warnings).map(Number), JSON.stringify([edit, this.warnings])];
      if (ids.length && this.#warnedOf !== doubts) {
        this.#warnedOf = doubts;
        this.active = ids.find(Boolean) ?? this.active;
        this.message = { kind: "warning", text: "Check the warning. Accept again to submit the label as it is." };
        return false;
      }
      await saving.submit(null);
      return !this.comparing;
    });
  }

  /** @param {string} reason */
  skip(reason) {
    const { saving } = this;
    if (!saving || this.comparing) return;
    return this.#finish(async () => (await saving.submit(reason), !this.comparing));
  }

  /** Compare a version that was set aside with the one on the screen. @param {Edit} edit */
  compare(edit) {
    return this.#run(async () => {
      await this.saving?.flush();
      if (!this.comparing) await this.saving?.compare(edit);
    });
  }

  /** @param {Choices} choices */
  combine(choices) {
    const { saving } = this;
    if (!saving?.comparison) return;
    return this.#run(async () => {
      await this.#show(await saving.combine(choices));
      if (this.state === "draft") this.message = { kind: "info", text: "Combined. Check the result, and accept it." };
    });
  }

  /** Leave whatever mode the panel is in, and stop waiting for the server. A conflict cannot be left. */
  cancel() {
    if (this.busy) this.api.stopWaiting();
    else if (this.saving && this.state !== "conflict") this.saving.comparison = null;
    this.update({ merging: false, drawing: null, picked: 0 });
  }

  send() {
    const opened = this.case;
    if (!opened) return;
    return this.#run(async () => {
      await this.api.send(opened.study);
      this.message = { kind: "info", text: `Revision ${opened.label?.revision} is in the PACS.` };
    });
  }

  /** @param {string} kind */
  #changed(kind) {
    const { edit, active } = this.#history[this.#at];
    this.#kind = kind;
    this.saving?.set(edit);
    this.update({ active, message: null, merging: false, drawing: null });
  }

  /** The next study follows if `submit` answers that this one is finished. @param {() => Promise<boolean>} submit */
  #finish(submit) {
    /** @param {string} outcome @returns {(error: Error) => never} */
    const failed = (outcome) => (error) => {
      throw new Error(`${this.saving?.kept.unanswered?.final ? "Not confirmed yet" : outcome}. ${error.message}`);
    };
    return this.#run(async () => {
      if (!(await submit().catch(failed("Not submitted")))) return;
      await this.#next().catch(failed("Submitted, but the next study did not open"));
    });
  }

  async #next() {
    const { id } = await this.api.next();
    if (id) await this.#open(id);
    else this.message = { kind: "info", text: EMPTY_QUEUE };
  }

  /** @param {string} study */
  async #open(study) {
    await this.saving?.flush().catch((error) => {
      // An edit that the server refuses outright stays on the shelf, and must not trap the annotator here.
      if (this.state !== "kept" || this.saving?.kept.unanswered) throw error;
    });
    let release = await this.shelf.hold(study);
    try {
      const opened = await this.api.open(study);
      if (!Object.keys(this.anatomy).length) {
        const asked = ["anatomy", "findings"].map((name) => this.api.call("GET", `/radcarve/${name}`));
        [this.anatomy, this.findings] = await Promise.all(asked);
      }
      [this.#release, release] = [release, this.#release];
      await this.#show(opened);
    } finally {
      release();
    }
  }

  /** @param {OpenStudy} opened */
  async #show(opened) {
    this.saving?.close();
    const saving = Saving.of(this.api, this.shelf, opened);
    const same = opened.study === this.case?.study;
    let confirming = false;
    saving.onChange = (receipt) => {
      if (receipt) [opened.label, this.warnings] = [receipt.label, receipt.warnings];
      if (receipt && confirming && !this.busy) this.message = null;
      confirming = Boolean(saving.kept.unanswered);
      this.update();
    };
    [this.#history, this.#at, this.#kind] = [[{ edit: saving.kept.edit, active: 0 }], 0, ""];
    if (!same) this.#visited.push(opened.study);
    this.update({
      case: opened,
      saving,
      active: 0,
      picked: 0,
      warnings: opened.warnings,
      company: opened.company,
      drawing: null,
      merging: false,
      shown: same && this.shown,
    });
    this.onOpen(opened);
    await saving.flush().catch(() => {}); // It shows its own problem, and tries again.
  }

  /** One request at a time, with its failure shown. @param {() => Promise<unknown>} action */
  async #run(action) {
    if (this.busy) return;
    this.update({ busy: true, message: null });
    await action().catch((error) => (this.message = { kind: "error", text: error.message }));
    this.update({ busy: false });
  }
}
