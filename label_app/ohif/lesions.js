// The panel's list of lesion boxes.

import { button, el } from "./dom.js";
import * as editing from "./editing.js";
import { Finder } from "./finder.js";
import { findFindings } from "./search.js";

export class Lesions {
  /** @param {import("./session.js").Session} session */
  constructor(session) {
    this.session = session;
    this.list = el("div");
    this.search = new Finder(
      { placeholder: "Draw a lesion (L): type its finding", ariaLabel: "Finding" },
      (typed) => findFindings(session.findings, typed).map((name) => [name, name]),
      (name) => session.update({ drawing: { name, isLesion: true }, merging: false }),
    );
    this.root = el("section", { className: "rc-lesions" }, this.list, this.search.input, this.search.matches);
  }

  /** @param {Lesion[]} lesions */
  show(lesions) {
    const { session } = this;
    const rows = lesions.map(({ id, finding, accepted }) =>
      el(
        "div",
        { className: `rc-lesion${id === session.picked ? " rc-active" : ""}${accepted ? "" : " rc-proposed"}` },
        button(accepted ? finding : `${finding}?`, () => session.update({ picked: id, drawing: null })),
        !accepted &&
          button("✓", () => session.change((edit) => editing.acceptLesion(edit, id)), {
            ariaLabel: `Accept the box for ${finding}`,
          }),
        button("×", () => session.change((edit) => editing.removeLesion(edit, id)), {
          ariaLabel: `Delete the box for ${finding}`,
        }),
      ),
    );
    const hint = el("small", {}, "A dashed box is the model's. It is trained on only if you accept (A) or move it.");
    this.list.replaceChildren(...rows, lesions.some((lesion) => !lesion.accepted) ? hint : "");
  }
}
