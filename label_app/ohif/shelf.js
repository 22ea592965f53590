// Edits that the server does not have yet, in the browser's own storage. They outlast a reload, a crash and a restart.

const PREFIX = "radcarve-kept ";

export class Shelf {
  /** @param {Pick<Storage, "length" | "key" | "getItem" | "setItem" | "removeItem">} storage */
  constructor(storage) {
    this.storage = storage;
  }

  /** Whether there was room for it. @param {Kept} kept */
  put(kept) {
    try {
      this.storage.setItem(PREFIX + kept.key, JSON.stringify(kept));
      return true;
    } catch {
      return false;
    }
  }

  /** @param {string} key */
  remove(key) {
    this.storage.removeItem(PREFIX + key);
  }

  /** What every tab has put here. @returns {Kept[]} */
  all() {
    const keys = Array.from({ length: this.storage.length }, (_, index) => this.storage.key(index) ?? "");
    const all = keys.filter((key) => key.startsWith(PREFIX)).map((key) => JSON.parse(`${this.storage.getItem(key)}`));
    return all.filter((kept) => kept?.schema_version === 1);
  }

  /**
   * Tell the browser's other tabs that this one has the study open, until it closes or calls the answer.
   * @param {string} study @returns {Promise<() => void>}
   */
  hold(study) {
    return new Promise((held) => {
      navigator.locks.request(PREFIX + study, { mode: "shared" }, () => new Promise((end) => held(() => end(null))));
    });
  }

  /**
   * For each edit whose study no tab has open. One that is still being typed is its own tab's to send.
   * @param {(kept: Kept) => Promise<unknown>} action
   */
  async forEachLeft(action) {
    for (const study of new Set(this.all().map((kept) => kept.edit.study))) {
      await navigator.locks.request(PREFIX + study, { ifAvailable: true }, async (lock) => {
        for (const kept of lock ? this.all() : []) if (kept.edit.study === study) await action(kept);
      });
    }
  }
}
