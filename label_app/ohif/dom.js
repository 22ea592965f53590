// Building elements. Strings always become text, never markup.

/** Light enough to read on a radiograph and to carry black digits. Amber is kept for warnings. */
const COLOURS = ["#56b4e9", "#5fd6a4", "#f08fc0", "#b79cff", "#86d15a", "#4fdde0", "#ff8f80", "#9db4ff"];

/** @type {WeakMap<HTMLElement, string>} */
const builtFrom = new WeakMap();

/** @param {number} id */
export const colourOf = (id) => COLOURS[(id - 1) % COLOURS.length];

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {object} properties @param {(Node | string | false | null | undefined)[]} children
 */
export function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child !== false && child !== null && child !== undefined));
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/**
 * It leaves the focus where it is, so that Enter still means accept. A double click counts once, since its second half
 * would overrule a warning unread, or land on whatever has moved under the mouse.
 * @param {string} label @param {() => unknown} action @param {object} [properties]
 */
export function button(label, action, properties = {}) {
  const onmousedown = (/** @type {Event} */ event) => event.preventDefault();
  const onclick = (/** @type {MouseEvent} */ event) => void (event.detail < 2 && action());
  return el("button", { type: "button", onclick, onmousedown, ...properties }, label);
}

/**
 * Rebuild an element's children only when what they show has changed, lest a save swallow a click on one.
 * @param {HTMLElement} parent @param {unknown} shown @param {() => (Node | string | false | null | undefined)[]} build
 */
export function refresh(parent, shown, build) {
  const now = JSON.stringify(shown);
  if (builtFrom.get(parent) === now) return;
  builtFrom.set(parent, now);
  parent.replaceChildren(...build().map((child) => child || ""));
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {string} [text] */
export function svg(tag, attributes = {}, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.textContent = text;
  return element;
}
