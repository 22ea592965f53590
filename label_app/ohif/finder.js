// A field that lists what the typed words may mean, and takes one of them with Enter or a click.

import { button, el } from "./dom.js";

export class Finder {
  #choice = 0;

  /**
   * @param {{placeholder: string, ariaLabel: string, maxLength: number}} about
   * @param {(typed: string) => Promise<{matches: (string | Node)[], problem: string}>} find The best match comes first.
   * @param {(choice: number, shift: boolean) => void} take
   */
  constructor(about, find, take) {
    this.find = find;
    this.take = take;
    this.input = el("input", { ...about, autocomplete: "off" });
    this.matches = el("div", { className: "rc-matches" });
    this.root = el("div", { className: "rc-finder" }, this.input, this.matches);
    this.input.oninput = () => this.#suggest(0);
    this.input.onfocus = () => (this.matches.replaceChildren(), this.#suggest(0));
    this.input.onkeydown = (event) => this.#onKey(event);
  }

  /** @param {number} choice */
  async #suggest(choice) {
    const typed = this.input.value;
    this.#choice = choice;
    const { matches, problem } = typed.trim() ? await this.find(typed) : { matches: [], problem: "" };
    if (typed !== this.input.value || choice !== this.#choice) return;
    const options = matches.map((match, at) => {
      const option = button("", () => this.take(at, false), { className: at === choice ? "rc-chosen" : "" });
      return (option.append(match), option);
    });
    this.matches.replaceChildren(...(options.length || !problem ? options : [el("p", {}, problem)]));
    this.matches.scrollIntoView({ block: "nearest" });
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || event.isComposing) return;
    event.preventDefault();
    const count = this.matches.children.length || 1;
    if (step) this.#suggest((this.#choice + step + count) % count);
    else if (this.input.value.trim()) this.take(this.#choice, event.shiftKey);
    else this.input.blur();
  }
}
