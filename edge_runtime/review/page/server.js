// Talks to edge-review. Decisions are sent in order, and each again and again until it is saved.

const POLL_MS = 2000;
const GONE = "edge-review has stopped. Start it again, and open the address that it prints.";

export async function ask(path, query = {}, body = undefined) {
  const options = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(`${path}?${new URLSearchParams(query)}`, options).catch(() => {
    throw new Error(GONE);
  });
  if (response.ok) return response;
  const message = response.status === 403 ? GONE : await response.text();
  throw Object.assign(new Error(message), { isFinal: response.status === 400 || response.status === 413 });
}

export const read = async (path, query, body) => (await ask(path, query, body)).json();

export class Link {
  waiting = []; // not yet saved
  failure = ""; // why nothing can be saved
  trouble = ""; // why the exports are behind
  #version = 0;
  #wake = () => {};

  constructor(onChanges, onRefused, onState) {
    Object.assign(this, { onChanges, onRefused, onState });
    addEventListener("beforeunload", (event) => this.waiting.length && event.preventDefault());
  }

  send(path, body, then) {
    const bytes = crypto.getRandomValues(new Uint8Array(8));
    const id = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
    this.waiting.push({ path, body: { id, ...body }, then });
    this.#wake();
    return id;
  }

  async keepUp() {
    for (;;) {
      await this.#exchange(this.waiting[0]);
      this.onState();
      if (this.failure || (this.#version && !this.waiting.length)) {
        await new Promise((resolve) => setTimeout((this.#wake = resolve), POLL_MS));
      }
    }
  }

  async #exchange(job) {
    const since = this.#version;
    let reply;
    try {
      reply = await read(job?.path ?? "changes", { since }, job?.body);
    } catch (error) {
      this.failure = error.isFinal ? "" : error.message;
      if (error.isFinal) {
        this.waiting.shift();
        this.#version = 0; // the page has shown what never happened
        this.onRefused(error.message);
      }
      return;
    }
    if (job) this.waiting.shift();
    [this.#version, this.failure, this.trouble] = [reply.changes.version, "", reply.trouble];
    this.onChanges(reply.changes, since === 0);
    job?.then?.(reply.subject);
  }
}
