// Progress, the model's version and training, as the panel and the home page show them.

import { button, el } from "./dom.js";

const POLL_MS = 3000;

/** @param {import("./api.js").Api} api @param {HTMLElement} root @param {(status: Status) => void} onStatus */
export function watchStatus(api, root, onStatus) {
  let [shown, refusal] = ["", ""];

  /** @param {string} method */
  async function command(method) {
    refusal = await api.call(method, "/train/").then(
      () => "",
      (error) => error.message,
    );
    await poll();
  }

  async function poll() {
    /** @type {Status | null} */
    const status = await api.call("GET", "/radcarve/status").catch(() => null);
    const now = JSON.stringify([status, refusal]);
    if (now === shown) return;
    shown = now;
    if (!status) return root.replaceChildren(el("p", { className: "rc-error" }, "The server does not answer."));
    const { studies, model, training } = status;
    const done = studies.completed + studies.skipped;
    const counts = `${studies.completed} labelled, ${studies.skipped} skipped, ${studies.remaining} to do`;
    const running = training.state === "running";
    root.replaceChildren(
      el("progress", { value: done, max: done + studies.remaining || 1 }),
      el("p", {}, `${counts} · ${status.user ?? api.annotator}`.replace(/ · $/, "")),
      el(
        "p",
        { className: "rc-model", title: `SHA-256 ${model.sha256}` },
        `Model ${model.number}: ${model.name} ${model.version} `,
        running
          ? button("Cancel training", () => command("DELETE"))
          : button("Train", () => command("POST"), { disabled: Boolean(training.obstacle) }),
      ),
      el("p", { className: `rc-training rc-${training.state}` }, refusal || training.message || training.obstacle),
    );
    onStatus(status);
  }

  setInterval(poll, POLL_MS);
  return poll();
}
