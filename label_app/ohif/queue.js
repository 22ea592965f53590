// How the next study is chosen. A tab keeps the annotator's choice; until there is one, the server's holds.

import { el } from "./dom.js";

const CHOICE = "radcarve-queue";

export class QueueChooser {
  #select = el("select", { onchange: () => this.#chosen() });
  #progress = el("p", { className: "rc-progress" });
  root = el("div", {}, el("label", { className: "rc-queue" }, "Next study", this.#select), this.#progress);
  /** @type {(Queue & {title: string, progress: string})[]} */
  #queues = [];
  /** What the options were made for. */
  #shown = "";

  /** @param {import("./api.js").Api} api */
  constructor(api) {
    this.api = api;
  }

  /** @param {Status} status */
  async show({ strategy, hunt, changed }) {
    if (changed.labels === this.#shown) return;
    this.#shown = changed.labels;
    const stored = sessionStorage.getItem(CHOICE);
    this.api.queue = stored ? JSON.parse(stored) : { strategy, finding: hunt };
    const queues = await this.api.call("GET", "/radcarve/queues").catch(() => undefined);
    if (!queues) return void (this.#shown = "");
    this.#queues = queues;
    this.#select.replaceChildren(...this.#queues.map(({ title }) => el("option", {}, title)));
    // The choice may have been made under a model with other findings.
    const places = [this.api.queue, { strategy, finding: hunt }].map((wanted) =>
      this.#queues.findIndex((each) => each.strategy === wanted?.strategy && each.finding === wanted.finding),
    );
    this.#select.selectedIndex = places.find((at) => at >= 0) ?? 0;
    this.#follow();
  }

  #follow() {
    const { strategy, finding, progress } = this.#queues[this.#select.selectedIndex];
    this.api.queue = { strategy, finding };
    this.#progress.textContent = progress;
  }

  #chosen() {
    this.#follow();
    sessionStorage.setItem(CHOICE, JSON.stringify(this.api.queue));
    // After a choice with the mouse, the keys are for the study again.
    if (this.#select.matches(":hover")) this.#select.blur();
  }
}
