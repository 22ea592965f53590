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
  /** The id of the unit that is picked, or else of the lesion, or of neither. Only what is picked can be changed. */
  active = 0;
  picked = 0;
  /** A finding that is typed, and not yet added. */
  phrase = "";
  /** What the server last said of the edit. @type {Review} */
  review = { warnings: {}, unknown: [], offer: null };
  boxesHidden = false;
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
  /** The edit and warnings that the annotator was last stopped for, and the contradiction that they chose to keep. */
  #warnedOf = "";
  #keptBoth = "";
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
    if (!this.unit) this.active = 0;
    if (!this.lesion || this.active) this.picked = 0;
    if (this.drawing) this.boxesHidden = false;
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
    if (this.edit && !this.busy) this.#apply(change(this.edit), active, kind);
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
    this.update({ active: merging ? active : id, merging: false, drawing: null });
  }

  /** @param {number} id */
  pickLesion(id) {
    this.update({ active: 0, picked: id, merging: false, drawing: null, boxesHidden: false });
  }

  /** Whether a unit is picked. If none is, it says so. */
  needCard() {
    if (!this.unit) this.update({ message: { kind: "info", text: "Pick a card first, or type a finding." } });
    return Boolean(this.unit);
  }

  /** @param {string} region */
  toggle(region, bothSides = false) {
    if (this.comparing || !this.needCard()) return;
    this.change((edit) => editing.toggle(edit, this.anatomy, this.active, region, bothSides));
    this.askForMissingBox();
  }

  /** Say that the findings which the text leaves open are absent, or take that back. */
  vouch() {
    if (this.review.unknown.length) this.change((edit) => editing.toggleReviewed(edit, "rest"));
  }

  /** @param {string} phrase @returns {Promise<{choices: Choice[], problem: string}>} */
  readPhrase(phrase, drawn = false) {
    return this.api.call("POST", "/radcarve/phrase", { edit: this.edit, phrase, drawn });
  }

  /** Add what the typed phrase means, and ask for its box. Until it is added, the phrase stays. @param {number} at */
  addFinding(at = 0) {
    const phrase = this.phrase.trim();
    if (this.busy || this.comparing || !this.shown) return;
    this.phrase = "";
    return this.#run(async () => {
      const giveBack = () => (this.phrase = `${phrase} ${this.phrase}`);
      const choice = await this.#add(phrase, at).catch((error) => (giveBack(), Promise.reject(error)));
      const { finding: name, pending, text } = choice;
      if (pending) giveBack();
      this.drawing = name ? { name, isLesion: true, phrase: pending ? text : undefined } : null;
    });
  }

  /** Take out the denials that the text contradicts. */
  takeOffer() {
    return this.#run(async () => (await this.#check(), this.#takeOffer()));
  }

  /** Overrule a contradiction, for when the server has misread a sentence. */
  keepBoth() {
    this.#keptBoth = JSON.stringify(this.edit);
    return this.submit();
  }

  askForMissingBox() {
    const region = this.unit?.regions.find((each) => !this.edit?.boxes[each]);
    this.update({ drawing: region ? { name: region, isLesion: false } : null });
  }

  /** Give what is being drawn its box. @param {Box} box */
  draw(box) {
    const { drawing, edit, case: image } = this;
    if (!drawing || !edit || !image) return;
    if (drawing.isLesion) {
      const [id, { phrase }] = [editing.newId(edit.lesions), drawing];
      const kind = `lesion ${id}`;
      this.picked = id;
      this.change((now) => editing.addLesion(now, drawing.name, box, image), { active: 0, kind });
      if (!phrase || !this.lesion) return;
      this.#run(async () => (await this.#add(phrase, 0, kind), (this.phrase = "")));
    } else {
      this.change((now) => editing.setBox(now, drawing.name, box, image));
      this.askForMissingBox();
    }
  }

  add() {
    if (this.edit) this.change(editing.add, { active: editing.newId(this.edit.units) });
  }

  /** Delete what is picked. Nothing takes its place, so a second press deletes no more. */
  remove() {
    if (this.lesion) this.change((edit) => editing.removeLesion(edit, this.picked));
    else if (this.needCard()) this.change((edit) => editing.remove(edit, this.active));
  }

  /** Most validation studies are much alike, and these units were never a model's. */
  copyLastBlind() {
    const units = this.case?.last_blind_units ?? [];
    const refusal = !units.length
      ? "Alt C copies your last validation study's cards to a new one, and there are none to copy."
      : this.edit?.units.length && "Alt C copies only into a study that has no cards.";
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
      if (text) this.#apply(editing.setText(edit, unit.id, text), unit.id);
      const same = text === unit.text ? ["The model wrote the same text."] : [];
      const said = [
        ...(text ? same : ["The model has nothing to say of these regions; the text is as it was."]),
        ...notices,
      ];
      if (said.length) this.message = { kind: notices.length ? "warning" : "info", text: said.join(" ") };
    });
  }

  /** A typed finding is added first. A label with warnings takes a second submit, which mends a contradiction instead. */
  submit() {
    const { edit, saving } = this;
    if (!edit || !saving || !this.shown || this.comparing) return;
    if (this.phrase.trim()) return this.addFinding();
    return this.#finish(async () => {
      this.drawing = null;
      await saving.flush();
      if (this.isDone || this.comparing) return this.isDone;
      const { warnings, offer } = await this.#check();
      const [ids, doubts] = [Object.keys(warnings).map(Number), JSON.stringify([edit, warnings])];
      const mends = offer && this.#keptBoth !== JSON.stringify(edit);
      if (ids.length && this.#warnedOf !== doubts) {
        this.#warnedOf = doubts;
        this.active = ids.find(Boolean) ?? this.active;
        this.askForMissingBox();
        const then = mends ? "Enter again replaces the denial." : "Enter again submits the label as it is.";
        this.message = { kind: "warning", text: `Not submitted: check the warning. ${then}` };
        return false;
      }
      if (mends) return (this.#takeOffer(), false);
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
    this.update({ active: 0, picked: 0, phrase: "", merging: false, drawing: null, message: null });
  }

  send() {
    const opened = this.case;
    const revision = opened?.label?.revision;
    if (!opened || !revision) return;
    return this.#run(async () => {
      this.message = { kind: "info", text: (await this.api.send(opened.study, revision)).message };
    });
  }

  /** @returns {Promise<Review>} */
  async #check() {
    return (this.review = await this.api.call("POST", "/radcarve/check", this.edit));
  }

  #takeOffer() {
    const { offer } = this.review;
    if (!offer) return;
    this.review = { ...this.review, warnings: {}, offer: null };
    this.#apply(offer.edit, 0);
    this.message = { kind: "info", text: "The denial is gone. Check the cards, and accept." };
  }

  /** `kind` is that of the change which drew its box, if that came first. @param {string} phrase @param {number} at */
  async #add(phrase, at, kind = "") {
    const { choices, problem } = await this.readPhrase(phrase, Boolean(kind));
    const choice = choices[at];
    if (!choice) throw new Error(`Not added. ${problem} Escape drops what you typed.`);
    this.#apply(choice.edit, kind ? 0 : (choice.unit ?? 0), kind);
    const replaced = choice.replaces.map((sentence) => `“${sentence}”`).join(" and ");
    if (replaced && !choice.pending) this.message = { kind: "info", text: `Replaced ${replaced}` };
    return choice;
  }

  /** @param {Edit} edit @param {number} active */
  #apply(edit, active, kind = "") {
    if (this.comparing || JSON.stringify(edit) === JSON.stringify(this.edit)) return;
    this.#history[this.#at].active = this.active;
    if (!kind || kind !== this.#kind) this.#at += 1;
    this.#history.splice(this.#at, Infinity, { edit, active });
    this.#changed(kind);
  }

  /** @param {string} kind */
  #changed(kind) {
    const { edit, active } = this.#history[this.#at];
    this.#kind = kind;
    this.saving?.set(edit);
    this.update({ active, message: null, merging: false, drawing: null, boxesHidden: false });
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
      if (!Object.keys(this.anatomy).length) this.anatomy = await this.api.call("GET", "/radcarve/anatomy");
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
      if (receipt) [opened.label, this.review] = [receipt.label, receipt];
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
      phrase: same ? this.phrase : "",
      review: opened,
      boxesHidden: false,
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
