// How the next study is chosen. A tab keeps the annotator's choice; until there is one, the server's holds.

import { el } from "./dom.js";

const CHOICE = "radcarve-queue";

export class QueueChooser {
  #select = el("select", { onchange: () => this.#chosen() });
  root = el("label", { className: "rc-queue" }, "Next study", this.#select);
  /** What the options were made for. */
  #shown = "";

  /** @param {import("./api.js").Api} api @param {(examples: ExampleCount[]) => void} onExamples */
  constructor(api, onExamples = () => {}) {
    this.api = api;
    this.onExamples = onExamples;
  }

  /** @param {Status} status */
  async show({ strategy, hunt, studies, model }) {
    const now = JSON.stringify([studies.completed, studies.skipped, model.sha256]);
    if (now === this.#shown) return;
    this.#shown = now;
    const stored = sessionStorage.getItem(CHOICE);
    this.api.queue = stored ? JSON.parse(stored) : { strategy, finding: hunt };
    /** @type {ExampleCount[] | undefined} */
    const examples = await this.api.call("GET", "/radcarve/examples").catch(() => undefined);
    if (!examples) return void (this.#shown = "");
    // The choice may have been made under a model with other findings.
    const hunted = this.api.queue?.finding;
    if (hunted && !examples.some((each) => each.finding === hunted)) this.api.queue = { strategy, finding: hunt };

    /** @param {string} text @param {string} strategy @param {string | null} finding */
    const option = (text, strategy, finding = null) =>
      el("option", { value: JSON.stringify({ strategy, finding }) }, text);
    this.#select.replaceChildren(
      option("any", "random"),
      option("one that the model is unsure of", "uncertainty"),
      ...examples.map(({ finding, needed }) =>
        option(`hunt for ${finding}${needed ? ` (${needed} to find)` : ""}`, "hunt", finding),
      ),
    );
    this.#select.value = JSON.stringify(this.api.queue);
    this.onExamples(examples);
  }

  #chosen() {
    sessionStorage.setItem(CHOICE, this.#select.value);
    this.api.queue = JSON.parse(this.#select.value);
    // After a choice with the mouse, the keys are for the study again.
    if (this.#select.matches(":hover")) this.#select.blur();
  }
}
