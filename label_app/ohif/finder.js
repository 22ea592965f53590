// A field that lists what the typed words may mean, and takes one of them with Enter or a click.

import { button, el } from "./dom.js";

/** @template T */
export class Finder {
  #choice = 0;

  /**
   * @param {{placeholder: string, ariaLabel: string}} about
   * @param {(typed: string) => [string, T][]} find Each match's name and value, best first.
   * @param {(value: T, shift: boolean) => void} take
   */
  constructor(about, find, take) {
    this.find = find;
    this.take = take;
    this.input = el("input", about);
    this.matches = el("div", { className: "rc-matches" });
    this.input.oninput = () => this.#suggest(0);
    this.input.onblur = () => ((this.input.value = ""), this.matches.replaceChildren());
    this.input.onkeydown = (event) => this.#onKey(event);
  }

  /** @param {number} choice */
  #suggest(choice) {
    const found = this.find(this.input.value).slice(0, 5);
    this.#choice = (choice + found.length) % found.length || 0;
    const options = found.map(([name, value], index) =>
      button(name, () => this.#take(value, false), { className: index === this.#choice ? "rc-chosen" : "" }),
    );
    this.matches.replaceChildren(...options, found.length || !this.input.value ? "" : "Nothing by that name");
    this.matches.scrollIntoView({ block: "nearest" });
    return found[this.#choice];
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || event.isComposing) return;
    event.preventDefault();
    const match = this.#suggest(this.#choice + step);
    if (!step && match) this.#take(match[1], event.shiftKey);
    else if (!step && !this.input.value) this.input.blur();
  }

  /** @param {T} value @param {boolean} shift */
  #take(value, shift) {
    this.take(value, shift);
    this.input.blur();
  }
}
