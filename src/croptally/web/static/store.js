// One run's state in the page, and the corrections that change it.
import { call, get } from "./api.js";
import { toast } from "./dom.js";

export class RunStore extends EventTarget {
  #sending = Promise.resolve();

  static async open(id) {
    const store = new RunStore();
    store.path = `/runs/${id}`;
    await store.#load();
    return store;
  }

  async #load() {
    this.run = await get(this.path);
    this.organs = new Map(this.run.organs.map((organ) => [organ.id, organ]));
  }

  get stages() { return this.run.totals.stages; }
  colour(stage) { return this.stages.find((each) => each.name === stage).colour; }
  url(tail) { return `/api${this.path}/${tail}`; }

  /** Corrections go out one at a time, so that a quick hand's keys are applied in order. */
  async correct(correction) {
    const answer = this.#sending.then(() => this.#send(correction));
    this.#sending = answer.catch(() => {});
    return await answer; // a promise of its own, whose failure reaches the page's toast
  }

  async undo() {
    await this.correct({ action: "undo" });
    toast("Undone");
  }

  async setHarvest(stages, share) {
    this.run.totals = await call("PUT", `${this.path}/harvest`, { stages, share });
    this.#tell([]);
  }

  async #send(correction) {
    const answer = await call("POST", `${this.path}/corrections`, correction);
    if (answer.totals.revision === this.run.totals.revision + 1) {
      this.run.totals = answer.totals;
      for (const organ of answer.organs) this.organs.set(organ.id, organ);
      for (const id of answer.gone) this.organs.delete(id);
      this.#tell([...answer.organs.map((organ) => organ.id), ...answer.gone]);
    } else { // another window has corrected this run too
      const before = [...this.organs.keys()];
      await this.#load();
      this.#tell([...new Set([...before, ...this.organs.keys()])]);
    }
    return answer;
  }

  #tell(changed) {
    this.dispatchEvent(new CustomEvent("change", { detail: changed }));
  }
}
