// The server's routes.

export const NAME = "radcarve-annotator";
/** How long an answer may take. The longer wait is for those that need the model or the PACS. */
const [QUICK_MS, SLOW_MS] = [15_000, 120_000];

/** @param {string} uid */
export const viewerUrl = (uid) => `/ohif/label?StudyInstanceUIDs=${encodeURIComponent(uid)}`;

/** @param {string} uid */
export const studyOf = (uid) =>
  /^2\.25\.\d+$/.test(uid) ? BigInt(uid.slice(5)).toString(16).padStart(24, "0") : "unknown";

/** A tab keeps the name that it started with, whatever is entered in another. @param {string} [entered] */
export function nameOfThisTab(entered) {
  if (entered) localStorage.setItem(NAME, entered);
  const name = entered ?? sessionStorage.getItem(NAME) ?? localStorage.getItem(NAME) ?? "";
  if (name) sessionStorage.setItem(NAME, name);
  return name;
}

export class ApiError extends Error {
  /** @param {string} message @param {number} status 0 when there was no answer. */
  constructor(message, status) {
    super(message.charAt(0).toUpperCase() + message.slice(1) + (/[.?]$/.test(message) ? "" : "."));
    this.status = status;
  }
}

export class Api {
  #waiting = new AbortController();
  /** How the next study is chosen. Until it is set, that is the server's choice. @type {Queue | undefined} */
  queue;

  /** @param {string} annotator @param {string} origin */
  constructor(annotator, origin) {
    this.annotator = annotator;
    this.origin = origin;
  }

  /**
   * @param {string} method @param {string} path @param {FormData | object} [content]
   * @returns {Promise<any>}
   */
  async call(method, path, content, patience = QUICK_MS) {
    /** @type {Record<string, string>} */
    const headers = { "X-Annotator": encodeURIComponent(this.annotator) };
    const isJson = content && !(content instanceof FormData);
    if (isJson) headers["Content-Type"] = "application/json";
    const body = isJson ? JSON.stringify(content) : /** @type {FormData | undefined} */ (content);
    const signal = AbortSignal.any([AbortSignal.timeout(patience), this.#waiting.signal]);
    let response, text;
    try {
      response = await fetch(this.origin + path, { method, headers, body, signal });
      text = await response.text();
    } catch {
      throw new ApiError("the server does not answer", 0);
    }
    const answer = response.headers.get("Content-Type")?.includes("json") ? JSON.parse(text) : undefined;
    if (response.ok && answer !== undefined) return answer;
    throw new ApiError(String(answer?.detail ?? `the server answered with status ${response.status}`), response.status);
  }

  /** Every request that is under way fails as unanswered. */
  stopWaiting() {
    this.#waiting.abort();
    this.#waiting = new AbortController();
  }

  /** @returns {Promise<{id?: string, viewer_uid?: string}>} */
  async next() {
    const { strategy, finding } = this.queue ?? (await this.call("GET", "/radcarve/status"));
    return this.call("POST", `/activelearning/${strategy}`, { finding, corrections: true }, SLOW_MS);
  }

  /** @param {string} study @returns {Promise<OpenStudy>} */
  open(study) {
    return this.call("POST", `/radcarve/studies/${study}`, {}, SLOW_MS);
  }

  /** @param {string} study @param {number} revision @returns {Promise<{message: string}>} */
  send(study, revision) {
    return this.call("POST", `/radcarve/studies/${study}/send`, { revision }, SLOW_MS);
  }

  /** @param {Edit} edit @param {string[]} regions @returns {Promise<{text: string, notices: string[]}>} */
  describe(edit, regions) {
    const form = new FormData();
    form.set("params", JSON.stringify({ regions, boxes: edit.boxes }));
    return this.call("POST", `/infer/describe?image=${edit.study}`, form, SLOW_MS);
  }
}
