// Corrections on their way to the server. They go one at a time, in order, and the browser keeps
// each until it is answered. Each has a key, by which the server knows one that it has already.
import { pause, Unreachable } from "./api.js";

const WINDOW = crypto.randomUUID();
let made = 0;

/** Every outbox of this window. It sends "change". */
export const outboxes = Object.assign(new EventTarget(), { all: [] });
export const newKey = () => `${WINDOW}:${++made}`;
export const isOwn = (correction) => correction.key?.startsWith(WINDOW);

addEventListener("beforeunload", (event) => {
  if (outboxes.all.some((outbox) => outbox.entries.length)) event.preventDefault();
});

const stored = () => Object.keys(localStorage).filter((name) => name.startsWith("outbox:"));

export class Outbox {
  entries = [];
  problem = ""; // why the server cannot store the first entry, such as a full disk
  #name;
  #handlers;
  #isSending = false;

  static runsWaiting() { return new Set(stored().map((name) => name.split(":")[1])); }

  /** It takes over what other windows left for this run. `deliver` sends one entry. */
  constructor(run, handlers) {
    [this.#name, this.#handlers] = [`outbox:${run}:${WINDOW}`, handlers];
    outboxes.all.push(this);
    for (const name of stored().filter((each) => each.startsWith(`outbox:${run}:`))) {
      this.entries.push(...JSON.parse(localStorage.getItem(name)).map((entry) => ({ ...entry, late: true })));
      this.#save();
      localStorage.removeItem(name);
    }
    queueMicrotask(() => this.#drain());
  }

  add(entry) {
    this.entries.push(entry);
    this.#save();
    this.#drain();
  }

  skip() { this.entries[0].skipped = true; }

  async #drain() {
    if (this.#isSending) return;
    this.#isSending = true;
    while (this.entries.length) {
      const [entry] = this.entries;
      let answer = null;
      try {
        if (!entry.skipped) answer = await this.#handlers.deliver(entry);
      } catch (error) {
        if (error instanceof Unreachable || error.status >= 500) {
          this.problem = error.status ? error.message : "";
          for (const each of this.entries) each.late = true;
          this.#save();
          await pause();
          continue;
        }
        answer = error;
      }
      this.problem = "";
      this.entries.shift();
      try {
        this.#handlers.settle(entry, answer);
      } catch (error) {
        reportError(error);
      }
      this.#save();
    }
    this.#isSending = false;
  }

  #save() {
    if (this.entries.length) localStorage.setItem(this.#name, JSON.stringify(this.entries));
    else localStorage.removeItem(this.#name);
    outboxes.dispatchEvent(new Event("change"));
  }
}
