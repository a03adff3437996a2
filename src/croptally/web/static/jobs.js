// Uploads and the server's jobs. Asking for the jobs is also how every page knows that the server lives.
import { call, insist, MAX_GIGABYTES, send, server, watch } from "./api.js";
import { action, fill, h, list, meter, percent, plural, relabel } from "./dom.js";

const SILENCE_MS = 4000; // after which a server that hangs is taken for gone
const WEAK_SCORE = 0.3;
const LEAST_GAIN = 0.01;
const uploads = new Set(); // they go on while the user moves between pages
let sending = Promise.resolve();
let [known, polls] = [null, 0];

/** It sends "change", and "done" with each job that finishes. */
export const jobs = Object.assign(new EventTarget(), { all: [] });
const changed = () => jobs.dispatchEvent(new Event("change"));
const isActive = (job) => job.state === "waiting" || job.state === "running";

async function poll() {
  const ticket = ++polls;
  const all = await insist(() => call("GET", "/jobs", null, AbortSignal.timeout(SILENCE_MS)));
  if (ticket !== polls) return;
  const done = all.filter((job) => job.state === "done");
  const news = known ? done.filter((job) => !known.has(job.id)) : [];
  [jobs.all, known] = [all, new Set(done.map((job) => job.id))];
  changed();
  for (const detail of news) jobs.dispatchEvent(new CustomEvent("done", { detail }));
}

poll();
watch(null, poll);
server.addEventListener("change", changed);
addEventListener("beforeunload", (event) => {
  if ([...uploads].some(isActive)) event.preventDefault();
});

export async function startJob(request) {
  await call("POST", "/jobs", request);
  await poll();
}

/** `footage` is a video's File, or a folder as {name, frames}. Gives the name that it is stored under. */
async function upload(footage, onProgress, signal) {
  const files = footage.frames ?? [footage];
  const total = files.reduce((sum, file) => sum + file.size, 0);
  if (total > MAX_GIGABYTES * 1e9) throw new Error(`A video may have up to ${MAX_GIGABYTES} GB.`);
  let sent = 0;
  const progress = (bytes) => onProgress((sent + bytes) / total);
  if (!footage.frames) return (await send("POST", "/videos", footage, progress, signal)).video;
  const draft = `/folders/${crypto.randomUUID()}`;
  for (const file of files) {
    await send("PUT", draft, file, progress, signal);
    sent += file.size;
  }
  return (await call("POST", `${draft}?${new URLSearchParams({ name: footage.name, frames: files.length })}`)).video;
}

/** Send footage after that before it, then start the job that `request` describes. Both outlast a restart. */
export function uploadThenStart(footage, request, start = startJob) {
  const stop = new AbortController();
  const entry = { id: crypto.randomUUID(), title: footage.name, state: "waiting", task: "Uploading", share_done: 0, request };
  const set = (changes) => { Object.assign(entry, changes); changed(); };
  entry.end = () => {
    if (!isActive(entry)) uploads.delete(entry);
    stop.abort();
    set({ state: "cancelled" });
  };
  uploads.add(entry);
  changed();
  sending = sending.then(async () => {
    try {
      stop.signal.throwIfAborted();
      set({ state: "running" });
      const video = await insist(() => upload(footage, (share) => set({ share_done: share }), stop.signal));
      await insist(() => { stop.signal.throwIfAborted(); return start({ ...request, video }); });
      uploads.delete(entry);
      changed();
    } catch (error) {
      if (!stop.signal.aborted) set({ state: "failed", error: error.message });
    }
  });
}

export function statusOf(job) {
  const { state, task, share_done: share, error } = job;
  if (isActive(job) && !server.answers) return "Stopped. It starts again when croptally does.";
  return { waiting: "Waiting", done: state === "done" && outcomeOf(job), cancelled: "Cancelled", failed: error }[state]
    ?? `${task || "Starting"}${share === null ? "" : ` · ${percent(share)}`}`;
}

function outcomeOf({ score, comparison, warnings }) {
  if ((score ?? comparison) === null) return "Done";
  const { before = null, after = score, photos, held_out: isHeldOut, rejected } = comparison ?? {};
  const basis = comparison ? ` on ${plural(photos, "frame")} that it ${isHeldOut ? "did not learn" : "learnt"} from` : "";
  const scores = before === null ? percent(after) : `${percent(before)} before, ${percent(after)} after`;
  const verdict = rejected ? "That is worse, so the model that it started from is kept."
    : after < WEAK_SCORE || after - (before ?? 0) < LEAST_GAIN ? "It has learnt little. More frames or more minutes may help." : "";
  return [`Score (mAP50)${basis}: ${scores}.`, verdict, ...warnings].join(" ");
}

/** The jobs that pass `isShown`. One that has ended stays until it is dismissed. */
export function jobList(signal, isShown) {
  const element = h("section.card.jobs", { ariaLabel: "Jobs" });
  function update() {
    const shown = [...jobs.all, ...uploads].filter(isShown);
    list(element, shown, jobRow, (job) => job.id).hidden = !shown.length;
    shown.forEach((job, at) => element.children[at].update(job));
  }
  jobs.addEventListener("change", update, { signal });
  update();
  return element;
}

function jobRow(job) {
  const status = h("div");
  const button = action("", "", job.end ?? (() => call("DELETE", `/jobs/${job.id}`).then(poll)));
  let shown;

  function update(now) {
    const text = statusOf(now);
    if (text === shown) return;
    shown = text;
    const opens = now.state === "done" && { count: "Open the count", recount: "Open the new count", frames: "Open the frames" }[now.request.kind];
    fill(status, now.state === "running" && server.answers && meter(now.share_done),
      h(now.state === "failed" ? "p.error" : "p.note", {}, opens ? h("a", { href: `#/runs/${now.result}` }, opens) : text));
    relabel(button, isActive(now) ? "Cancel" : "Dismiss");
  }

  return h("div.job", { update }, h("div", {}, h("h3", {}, job.title), status), button);
}
