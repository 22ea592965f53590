// Progress, the model's version and training, as the panel and the home page show them.

import { button, el } from "./dom.js";

const POLL_MS = 3000;

/**
 * @param {import("./api.js").Api} api @param {HTMLElement} root @param {(status: Status) => void} onStatus
 * @param {() => string | undefined} openStudy
 */
export function watchStatus(api, root, onStatus, openStudy = () => "") {
  let [shown, refusal, asked] = ["", "", 0];
  // Two buttons, each in its own place, so that a double click on Train cannot land on Cancel.
  const train = button("Train", () => command("POST"));
  const cancel = button("Cancel training", () => confirm("Cancel the training?") && command("DELETE"));

  /** @param {string} method */
  async function command(method) {
    train.disabled = true;
    asked += 1;
    // The status says better than a 409 does that training is running, or blocked.
    refusal = await api.call(method, "/train/").then(
      () => "",
      (error) => (error.status === 409 ? "" : error.message),
    );
    shown = "";
    await poll();
  }

  async function poll() {
    const turn = (asked += 1);
    /** @type {Status | Error} */
    const status = await api.call("GET", `/radcarve/status?study=${openStudy() ?? ""}`).catch((error) => error);
    const now = status instanceof Error ? status.message : JSON.stringify([status, api.annotator]);
    if (turn !== asked || now === shown) return;
    if (shown) refusal = "";
    shown = now;
    if (status instanceof Error) return root.replaceChildren(el("p", { className: "rc-error" }, status.message));
    const { studies, model, training } = status;
    const [done, running] = [studies.completed + studies.skipped, training.state === "running"];
    train.disabled = running || Boolean(training.obstacle);
    root.replaceChildren(
      el("progress", { value: done, max: done + studies.remaining || 1 }),
      el("p", { className: "rc-counts" }, status.summary),
      el("p", { className: `rc-training rc-${training.state}` }, training.message, " ", running && cancel),
      el("p", { className: refusal ? "rc-error" : "" }, refusal || (!running && training.obstacle)),
      el(
        "p",
        { className: "rc-model", title: `SHA-256 ${model.sha256}` },
        `Model ${model.number}: ${model.name} ${model.version} `,
        train,
      ),
    );
    onStatus(status);
  }

  /** The next poll waits for this one, so that a hung server does not use up the browser's connections. */
  const watch = () => void poll().finally(() => setTimeout(watch, POLL_MS));
  watch();
}
