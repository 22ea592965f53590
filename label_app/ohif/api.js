// The server's routes.

/** @param {string} uid */
export const viewerUrl = (uid) => `/ohif/label?StudyInstanceUIDs=${encodeURIComponent(uid)}`;

export class ApiError extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message.charAt(0).toUpperCase() + message.slice(1));
    this.status = status;
  }
}

export class Api {
  get annotator() {
    return localStorage.getItem("radcarve-annotator") ?? "";
  }

  set annotator(name) {
    localStorage.setItem("radcarve-annotator", name);
  }

  /** @param {string} method @param {string} path @param {FormData | object} [content] @returns {Promise<any>} */
  async call(method, path, content) {
    /** @type {Record<string, string>} */
    const headers = { "X-Annotator": encodeURIComponent(this.annotator) };
    const isJson = content && !(content instanceof FormData);
    if (isJson) headers["Content-Type"] = "application/json";
    const body = isJson ? JSON.stringify(content) : /** @type {FormData | undefined} */ (content);
    // keepalive lets the last autosave outlive the page.
    const request = fetch(location.origin + path, { method, headers, body, keepalive: path.endsWith("autosave") });
    const response = await request.catch(() => {
      throw new ApiError("the server does not answer. Your changes are still here; try again.", 0);
    });
    const answer = await response.json().catch(() => null);
    if (!response.ok) throw new ApiError(String(answer?.detail ?? `HTTP status ${response.status}`), response.status);
    return answer;
  }

  /** @param {string} strategy @returns {Promise<{id?: string, viewer_uid?: string}>} */
  next(strategy) {
    return this.call("POST", `/activelearning/${strategy}`, {});
  }

  /** @param {Edit} edit @param {"final" | "autosave"} tag @returns {Promise<{revision: number}>} */
  save(edit, tag) {
    const form = new FormData();
    form.set("label", new Blob([JSON.stringify(edit)], { type: "application/json" }), "label.json");
    return this.call("PUT", `/datastore/label?image=${edit.study}&tag=${tag}`, form);
  }

  /** @param {Edit} edit @param {string[]} regions @returns {Promise<{text: string, notices: string[]}>} */
  describe(edit, regions) {
    const form = new FormData();
    form.set("params", JSON.stringify({ regions, boxes: edit.boxes }));
    return this.call("POST", `/infer/describe?image=${edit.study}`, form);
  }
}
