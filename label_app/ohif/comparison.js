// Two versions side by side, with a tick beside each part that is to be kept.

import { button, el } from "./dom.js";

export const VERSIONS = /** @type {const} */ (["mine", "theirs"]);

/** @param {import("./session.js").Session} session @param {Comparison} comparison */
export function comparisonView(session, { whose, differences }) {
  /** @type {Choices} */
  const choices = Object.fromEntries(differences.map(({ key, choice }) => [key, choice]));
  const isConflict = session.state === "conflict";
  const mine = isConflict ? "Yours" : "Set aside";

  /** @param {Difference} difference @param {number} index */
  function row({ key, title, contested, can_keep_both: canKeepBoth, ...texts }, index) {
    const ticks = VERSIONS.map((side) =>
      el("input", {
        type: canKeepBoth ? "checkbox" : "radio",
        name: key,
        checked: [side, "both"].includes(texts.choice),
      }),
    );
    ticks.forEach((tick, at) => {
      tick.onchange = () => {
        if (!tick.checked) ticks[1 - at].checked = true;
        choices[key] = ticks.every(({ checked }) => checked) ? "both" : VERSIONS[ticks[0].checked ? 0 : 1];
      };
    });
    return [
      el(
        "small",
        { className: contested ? "rc-warning" : "" },
        `${index + 1}. ${title}${contested ? ": changed in both" : ""}`,
      ),
      ...VERSIONS.map((side, at) => el("label", {}, ticks[at], el("span", {}, texts[side]))),
    ];
  }

  return el(
    "section",
    { className: "rc-comparison" },
    el(
      "p",
      { className: "rc-warning" },
      isConflict ? "Another version of this study was saved while you were working on it. " : "",
      differences.length ? "Tick what to keep. Both versions stay on the server." : "The two say the same.",
    ),
    el(
      "div",
      {},
      el("b", { className: "rc-mine" }, mine),
      el("b", { className: "rc-theirs" }, whose),
      ...differences.flatMap(row),
    ),
    el(
      "p",
      { className: "rc-row" },
      !isConflict && button("Cancel", () => session.cancel()),
      button("Keep what is ticked", () => session.combine(choices), { className: "rc-primary" }),
    ),
  );
}
