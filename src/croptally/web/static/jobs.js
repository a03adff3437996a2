// Uploads and the server's jobs, as a list that keeps itself up to date.
import { call, get, upload } from "./api.js";
import { action, fill, h, meter, percent } from "./dom.js";

const POLL_MS = 600;
const uploads = new Set(); // they go on while the user moves between pages
let sending = Promise.resolve();

addEventListener("beforeunload", (event) => {
  if ([...uploads].some((each) => each.state !== "failed")) event.preventDefault();
});

/** Send a file after those before it, then start the job that `request` describes. */
export function uploadThenStart(file, request) {
  const stop = new AbortController();
  const entry = { id: crypto.randomUUID(), title: file.name, state: "waiting", task: "Uploading", share_done: 0 };
  entry.cancel = () => { stop.abort(); uploads.delete(entry); };
  uploads.add(entry);
  sending = sending.then(async () => {
    try {
      entry.state = "running";
      const video = await upload(file, (share) => { entry.share_done = share; }, stop.signal);
      if (video) await call("POST", "/jobs", { ...request, video });
      uploads.delete(entry);
    } catch (error) {
      Object.assign(entry, { state: "failed", error: error.message });
    }
  });
}

/** `onDone` is called when a job finishes. Those that finish while watched stay, with a link. */
export function jobList(signal, { onDone, keepDone = false }) {
  const element = h("section.card.jobs", { hidden: true, "aria-label": "Jobs" });
  const rows = new Map();
  const finished = new Set();
  let first = true;

  async function poll() {
    const jobs = await get("/jobs");
    const news = jobs.filter((job) => job.state === "done" && !finished.has(job.id));
    for (const job of news) finished.add(job.id);
    if (news.length && !first) await onDone();
    first = false;
    const isShown = (job) => (job.state === "done" ? keepDone && rows.has(job.id) : job.state !== "cancelled");
    const shown = [...jobs.filter(isShown), ...uploads];
    for (const [id, row] of rows) {
      if (!shown.some((job) => job.id === id)) rows.delete(id) && row.element.remove();
    }
    for (const job of shown) {
      if (!rows.has(job.id)) element.append(rows.set(job.id, jobRow(job, poll)).get(job.id).element);
      rows.get(job.id).update(job);
    }
    element.hidden = !shown.length;
  }

  // A failed poll is not worth a message: the server may be restarting.
  const loop = () => signal.aborted || poll().catch(() => {}).then(() => setTimeout(loop, POLL_MS));
  loop();
  return { element, poll };
}

function jobRow(job, poll) {
  const status = h("div");
  const cancel = job.cancel ?? (() => call("DELETE", `/jobs/${job.id}`));
  const button = action("", "", async () => { await cancel(); await poll(); });
  let shown;

  function update({ state, task, share_done: share, error, result, request }) {
    const text = { waiting: "Waiting", done: "Done", failed: error }[state]
      ?? `${task || "Starting"}${share === null ? "" : ` · ${percent(share)}`}`;
    if (text === shown) return;
    shown = text;
    const link = state === "done" && request.kind !== "train" && h("a", { href: `#/runs/${result}` }, "Open the new count");
    fill(status, state === "running" && meter(share), h(state === "failed" ? "p.error" : "p.note", {}, link || text));
    fill(button, state === "waiting" || state === "running" ? "Cancel" : "Dismiss");
  }

  return { update, element: h("div.job", {}, h("div", {}, h("h3", {}, job.title), status), button) };
}
