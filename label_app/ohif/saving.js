// Where one study's edit is, and getting it to the server. Slicer's saving.py has the same states and the same tests.
//
//   untouched   nothing was changed, and there is no label
//   kept        only this browser has the edit, and keeps trying to send it
//   unsaved     as kept, but the browser's storage refused it, so it ends with the page
//   draft       the server has the edit, and it is not submitted
//   submitted   the edit is the study's label
//   conflict    someone else, or another window, saved first; both versions are kept until the annotator combines them

const [AUTOSAVE_MS, RETRY_MS] = [400, 3000];

export class Saving {
  /** Why the last try failed. */
  problem = "";
  /** The two versions, in a conflict. @type {Comparison | null} */
  comparison = null;
  /** @type {(receipt?: Receipt) => void} */
  onChange = () => {};

  /** The edit that the server is known to have, as JSON. */
  #stored = "";
  /** @type {Receipt["place"] | "untouched"} */
  #place = "untouched";
  #conflict = false;
  #shelved = true;
  #closed = false;
  /** @type {Promise<unknown>} */
  #sending = Promise.resolve();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  /**
   * For an edit that the server may lack.
   * @param {Pick<import("./api.js").Api, "call">} api @param {import("./shelf.js").Shelf} shelf @param {Kept} kept
   */
  constructor(api, shelf, kept) {
    this.api = api;
    this.shelf = shelf;
    this.kept = kept;
  }

  /**
   * For a study that was just opened: the annotator's edit from the shelf if there is one, or else the server's.
   * @param {Pick<import("./api.js").Api, "call">} api @param {import("./shelf.js").Shelf} shelf @param {OpenStudy} opened
   */
  static of(api, shelf, { edit, annotator, name, viewer_uid, stamp, place, stale }) {
    const kept = shelf.all().find((each) => each.edit.study === edit.study && each.annotator === annotator);
    const key = crypto.randomUUID();
    if (kept) {
      // It moves to a key of its own, since the window that put it there may still be open, and go on changing it.
      const saving = new Saving(api, shelf, { ...kept, key });
      if (shelf.put(saving.kept)) shelf.remove(kept.key);
      return saving;
    }
    const start = { annotator, name, viewer_uid, edit, revision: edit.revision, stamp, unanswered: null };
    const saving = new Saving(api, shelf, { schema_version: 1, key, ...start });
    [saving.#stored, saving.#place, saving.#conflict] = [JSON.stringify(edit), place, stale];
    return saving;
  }

  /** @returns {SaveState} */
  get state() {
    if (this.#conflict || this.#place === "aside") return "conflict";
    if (this.#isBehind) return this.#shelved ? "kept" : "unsaved";
    return this.#place;
  }

  get #isBehind() {
    return Boolean(this.kept.unanswered) || JSON.stringify(this.kept.edit) !== this.#stored;
  }

  /** @param {Edit} edit */
  set(edit) {
    this.kept.edit = edit;
    this.#shelve();
    this.#sendIn(AUTOSAVE_MS);
  }

  /** Send what the server lacks. It rejects if that fails. */
  flush() {
    return this.#queue(() => this.#catchUp());
  }

  /** Make the edit the study's label, unless there is a conflict. @param {string | null} skipReason */
  submit(skipReason) {
    return this.#queue(async () => {
      await this.#catchUp();
      if (this.#conflict) return;
      this.kept.unanswered = { edit: this.kept.edit, final: { skip_reason: skipReason } };
      await this.#catchUp();
    });
  }

  /** Open the comparison again, or on a version that was set aside. @param {Edit} [mine] */
  async compare(mine = { ...this.kept.edit, revision: this.kept.revision }) {
    this.comparison = await this.api.call("POST", "/radcarve/compare", mine);
  }

  /** End a comparison. The study is to be shown afresh from the answer. @param {Choices} choices @returns {Promise<OpenStudy>} */
  async combine(choices) {
    const { mine, stamp } = /** @type {Comparison} */ (this.comparison);
    try {
      const opened = await this.api.call("POST", "/radcarve/combine", { mine, stamp, choices });
      this.close();
      this.shelf.remove(this.kept.key);
      return opened;
    } catch (error) {
      if (/** @type {any} */ (error).status === 409) await this.compare(mine);
      throw error;
    }
  }

  /** Stop trying. Whatever the server lacks stays on the shelf. */
  close() {
    this.#closed = true;
    clearTimeout(this.#timer);
  }

  /** Saves go one at a time, so that an older one never lands last. @param {() => Promise<void>} send */
  #queue(send) {
    clearTimeout(this.#timer);
    this.#shelve();
    const sent = this.#sending.then(send).then(
      () => {
        this.problem = "";
        this.onChange();
      },
      (error) => {
        this.problem = error.message;
        // A request that was refused was not stored, and would only be refused again.
        if (error.status >= 400 && error.status < 500 && error.status !== 401) this.kept.unanswered = null;
        else this.#sendIn(RETRY_MS);
        this.#shelve();
        this.onChange();
        throw error;
      },
    );
    this.#sending = sent.catch(() => {});
    return sent;
  }

  /** A request without an answer may have been stored, so it goes again, unchanged, before any newer one. */
  async #catchUp() {
    const { kept } = this;
    while (this.#isBehind && !this.#closed) {
      const { edit, final } = (kept.unanswered ??= { edit: kept.edit, final: null });
      this.#shelve();
      /** @type {Receipt} */
      const receipt = await this.api.call("POST", "/radcarve/save", {
        edit: { ...edit, ...final, revision: kept.revision },
        final: Boolean(final),
        replaces: kept.stamp,
        annotator: kept.annotator,
      });
      Object.assign(kept, { unanswered: null, revision: receipt.revision, stamp: receipt.stamp });
      [this.#stored, this.#place, this.#conflict] = [JSON.stringify(edit), receipt.place, receipt.conflict];
      this.#shelve();
      this.onChange(receipt);
    }
    if (this.#conflict && !this.comparison && !this.#closed) await this.compare();
  }

  /** An edit that the server only set aside stays too, so that its conflict comes up again. */
  #shelve() {
    if (this.#closed) return;
    if (this.#isBehind || this.#place === "aside") this.#shelved = this.shelf.put(this.kept);
    else this.shelf.remove(this.kept.key);
  }

  /** @param {number} delay */
  #sendIn(delay) {
    clearTimeout(this.#timer);
    if (!this.#closed) this.#timer = setTimeout(() => this.flush().catch(() => {}), delay);
  }
}
