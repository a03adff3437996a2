// One run's state in the page, the corrections that change it, and their undo and redo.
import { call, get } from "./api.js";
import { action, toast } from "./dom.js";
import { isOwn, newKey, Outbox } from "./outbox.js";
import { Selection } from "./selection.js";
import { describe } from "./words.js";

const stores = new Map(); // they outlive their pages, and so do the user's place and selection
const isTurn = (correction) => correction.action === "undo" || correction.action === "redo";
const subjects = (correction) => correction.organs ?? (correction.organ ? [correction.organ] : []);

/** The steps that undo and redo would take, after one more correction. */
function advance({ undo, redo }, correction) {
  if (correction.action === "undo") return { undo: undo.slice(0, -1), redo: undo.length ? [...redo, undo.at(-1)] : [] };
  if (correction.action === "redo") return { undo: redo.length ? [...undo, redo.at(-1)] : [], redo: redo.slice(0, -1) };
  return { undo: [...undo, correction], redo: [] };
}

/**
 * It sends "change" when anything differs, "saved" with a correction that the server has stored,
 * and "reveal" with one that is being undone or redone.
 */
export class RunStore extends EventTarget {
  selection = new Selection();
  place = {}; // what each tab keeps of where the user was
  #outbox;
  #steps; // the end of the server's history. With it, undo can select at once, before the next key.
  #answers = 0;
  #isShared = false; // someone else has corrected the run while it was open here

  static async open(id) {
    if (stores.has(id)) await stores.get(id).then((store) => store.refresh());
    else stores.set(id, get(`/runs/${id}`).then((run) => new RunStore(run)));
    return stores.get(id).catch((error) => { stores.delete(id); throw error; });
  }

  constructor(run) {
    super();
    this.path = `/runs/${run.id}`;
    this.#take(run);
    this.#outbox = new Outbox(run.id, { deliver: (entry) => this.#deliver(entry), settle: (entry, answer) => this.#settle(entry, answer) });
  }

  get stages() { return this.run.totals.stages; }
  /** Its own classes of ripeness, or else its farm's, or the usual ones. */
  get cuts() {
    const [classes, values] = this.run.totals.cuts ?? this.run.farm_cuts ?? this.run.usual_cuts;
    return { classes, values };
  }
  /** The corrections that the server has yet to answer. */
  get waiting() { return this.#outbox.entries.map((entry) => entry.correction); }
  get waitingIds() { return new Set(this.waiting.flatMap(subjects)); }
  colour(stage) { return this.stages.find((each) => each.name === stage).colour; }
  url(tail) { return `/api${this.path}/${tail}`; }

  /** Even one that has just been drawn. */
  organ(id) {
    const drawn = id < 0 && this.waiting.findLast((each) => each.stage && subjects(each).includes(id));
    return drawn ? { id, stage: drawn.stage, review: "added" } : this.organs.get(id);
  }

  /** `say(stored)` may give the toast's arguments, in place of the usual words. */
  correct(correction, { say, expects } = {}) {
    const count = this.run.complete ? this.run.created : null; // a live count keeps its ids as it goes
    this.#outbox.add({ correction: { ...correction, key: newKey() }, count, say, expects });
    this.#tell("change");
  }

  /** Gives the id by which the page knows it, until the server has chosen one. */
  add(frame, box, stage, options) {
    const organ = Math.min(-Date.now(), ...[...this.waitingIds].map((id) => id - 1));
    this.correct({ action: "add", frame, box, stage, organ }, options);
    return organ;
  }

  /** What "undo" or "redo" would act on: null for nothing, undefined if the server has yet to say. */
  next(turn) {
    const { waiting } = this;
    return waiting.reduce(advance, this.#steps)[turn].at(-1) ?? (waiting.some(isTurn) ? undefined : null);
  }

  turn(turn, agreed = null) {
    const step = this.next(turn);
    if (step === null) return toast(`Nothing to ${turn}`);
    if (this.#isShared && step && !isOwn(step) && JSON.stringify(step) !== agreed) {
      const button = action(`${turn === "undo" ? "Undo" : "Redo"} it`, "", () => this.turn(turn, JSON.stringify(step)));
      return toast(`That was done in another window: ${describe(step, this.run.noun)}.`, { button });
    }
    this.correct({ action: turn }, { expects: step });
    return step ? this.#reveal(step) : this.selection.choose();
  }

  async put(part, body) {
    await call("PUT", `${this.path}/${part}`, body);
    await this.refresh();
  }

  /** Catch up with other windows, scripts and a live count. */
  async refresh() {
    const answers = this.#answers;
    const summary = await get(`${this.path}/summary`);
    if (this.run.complete && summary.created !== this.run.created) location.reload(); // another count has its folder
    const isBehind = summary.totals.revision !== this.run.totals.revision || summary.created !== this.run.created;
    const run = isBehind ? await get(this.path) : { ...this.run, ...summary };
    if (answers !== this.#answers || this.waiting.length) return; // an answer has, or brings, later news
    if (isBehind) this.#takeOthers(run);
    else if (summary.title === this.run.title && JSON.stringify(summary.totals) === JSON.stringify(this.run.totals)) return;
    this.run = run;
    this.#changed();
  }

  #take(run) {
    this.run = run;
    this.organs = new Map(run.organs.map((organ) => [organ.id, organ]));
    this.#steps = { undo: [], redo: [] };
    this.#learnSteps();
  }

  #takeOthers(run) {
    this.#isShared = true;
    this.#take(run);
  }

  #learnSteps() {
    for (const turn of ["undo", "redo"]) {
      const step = this.run.totals[turn];
      this.#steps[turn] = step ? [...this.#steps[turn].slice(0, -1), step] : [];
    }
  }

  async #deliver({ correction, count, expects, late }) {
    if (late && count && (await call("GET", `${this.path}/summary`)).created !== count) {
      throw new Error("The video has been counted again since, so an unsaved change no longer fits.");
    }
    const { totals } = this.run;
    const step = totals[correction.action];
    if (isTurn(correction) && (expects ? expects.key !== step?.key : this.#isShared && step && !isOwn(step))) {
      throw new Error(`The latest change is not the one that you meant to ${correction.action}. Look again.`);
    }
    const answer = await call("POST", `${this.path}/corrections${isTurn(correction) ? `?after=${totals.revision}` : ""}`, correction);
    // A repeated correction names no organs, and a longer step means that others have been at work.
    const isWhole = !late && answer.totals.revision === totals.revision + 1;
    return isWhole ? answer : { ...answer, run: await call("GET", this.path) };
  }

  #settle({ correction, say, expects }, answer) {
    this.#answers += 1;
    if (!answer || answer instanceof Error) {
      if (answer) toast(`Not saved. ${answer.message}`, { bad: true });
      return this.#changed();
    }
    const { stored, totals, run } = answer;
    if (run && run.totals.revision > this.run.totals.revision + 1) {
      this.#takeOthers(run);
    } else {
      if (run) this.organs = new Map(run.organs.map((organ) => [organ.id, organ]));
      for (const organ of answer.organs) this.organs.set(organ.id, organ);
      for (const id of answer.gone) this.organs.delete(id);
      this.#steps = totals.revision > this.run.totals.revision ? advance(this.#steps, stored) : this.#steps;
      this.run.totals = totals;
      this.#learnSteps();
    }
    this.#tell("saved", stored);
    if (correction.action === "add") this.#rename(correction.organ, stored.organ);
    const step = isTurn(stored) ? totals[stored.action === "undo" ? "redo" : "undo"] : stored;
    if (step) {
      const words = `${{ undo: "Undone: ", redo: "Redone: " }[stored.action] ?? ""}${describe(step, this.run.noun)}`;
      toast(...(say?.(stored) ?? [words]));
      if (isTurn(stored) && !expects && !this.waiting.length) this.#reveal(step);
    }
    return this.#changed();
  }

  #rename(from, to) {
    const newId = (id) => (id === from ? to : id);
    for (const each of this.waiting) {
      if (each.organs) each.organs = each.organs.map(newId);
      if (each.organ) each.organ = newId(each.organ);
    }
    this.selection.rename(newId);
  }

  #reveal(step) {
    this.selection.setMode({});
    this.selection.choose(...subjects(step));
    this.#tell("reveal", step);
  }

  #changed() {
    if (!this.waiting.length) this.selection.rename((id) => (this.organs.has(id) ? id : null));
    this.#tell("change");
  }

  #tell(name, detail) {
    this.dispatchEvent(new CustomEvent(name, { detail }));
  }
}
