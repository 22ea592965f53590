// A way on when a study or its image does not come. It lies over OHIF, which may then show nothing, not even the panel.

import { viewerUrl } from "./api.js";
import { button, el } from "./dom.js";

const PATIENCE_MS = 30_000;

/** Returns a function that reports a failure. @param {import("./session.js").Session} session @param {string} firstUid */
export function watchForStalls(session, firstUid) {
  const text = el("p");
  const again = button("Try again", () => location.assign(viewerUrl(session.case?.viewer_uid ?? firstUid)));
  const box = el(
    "div",
    { className: "rc-panel rc-stalled", role: "alert" },
    text,
    again,
    el("a", { href: "/" }, "Home"),
  );
  /** @param {string} why */
  const stall = (why) => {
    if (session.shown) return;
    text.textContent = why;
    document.body.append(box);
  };
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;
  /** @type {string | null | undefined} */
  let awaited = null;
  const follow = () => {
    const now = session.shown ? null : session.case?.study;
    if (now === awaited) return;
    awaited = now;
    clearTimeout(timer);
    box.remove();
    if (!session.shown) timer = setTimeout(stall, PATIENCE_MS, "The image has not come yet.");
  };
  session.listeners.push(follow);
  follow();
  return stall;
}
