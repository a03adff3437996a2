// The list of counts: drop in videos, watch the jobs, open a run.
import { get, MAX_GIGABYTES, watch } from "./api.js";
import { action, dot, exactPercent, field, h, list, number, plural, sharesBar, startPage, toast } from "./dom.js";
import { footageIn } from "./dropped.js";
import { decimalInput, dialog, kept, offerModels } from "./forms.js";
import { jobList, jobs, startJob, uploadThenStart } from "./jobs.js";

export const VIDEO_TYPES = "video/*,.mkv,.mov,.avi,.mts,.m2ts";
const REFRESH_MS = 3000; // the command line or another window may make a run at any time
const FRAMES_TO_LABEL = 20;
const AUTO_MODEL = { id: "auto", label: "Automatic: the one that fits" };
const waiting = []; // footage that was dropped, until this page is open and its form is valid
let takeWaiting = null;

// Anywhere in the window, on any page.
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.toggle("dropping", event.dataTransfer.types.includes("Files"));
});
addEventListener("dragleave", () => document.body.classList.remove("dropping"));
addEventListener("drop", async (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  const asking = document.querySelector("dialog[open] [type=file]");
  if (asking) {
    asking.files = event.dataTransfer.files;
    return;
  }
  waiting.push(...await footageIn(event.dataTransfer));
  if (takeWaiting) takeWaiting();
  else if (waiting.length) location.hash = startPage();
});

/** Until `signal` aborts, a drop calls `take` with the waiting footage, for it to take from. */
export function onDrop(signal, take) {
  takeWaiting = () => take(waiting);
  signal.addEventListener("abort", () => { takeWaiting = null; });
  return takeWaiting;
}

export async function homePage(signal) {
  document.title = "croptally";
  const model = h("select");
  const metres = kept(decimalInput("m", 100_000, { placeholder: "optional" }), "metres");
  const allRows = kept(h("input", { type: "checkbox" }), "all rows");
  const [counts, labels, problems] = [h("div.runs"), h("div.runs"), h("div.stack")];
  const sections = [["Counts", counts], ["Frames to label", labels]].map(([title, cards]) => h("section.stack", {}, h("h2.section", {}, title), cards));
  const empty = h("p.empty", {}, "No counts yet. Walk along a row with your phone, and drop the video above.");

  async function refresh() {
    const [found, models] = await Promise.all([get("/runs"), get("/models")]);
    offerModels(model, [AUTO_MODEL, ...models]);
    sections[0].hidden = !list(counts, found.runs.filter((run) => run.kind === "count"), runCard).children.length;
    sections[1].hidden = !list(labels, found.runs.filter((run) => run.kind === "labels"), runCard).children.length;
    empty.hidden = !sections[0].hidden;
    list(problems, found.problems, (problem) => h("p.banner.warn", {}, problem));
  }

  function count() {
    const request = { kind: "count", model: model.value, row_metres: metres.decimal, nearest_row: !allRows.checked };
    if (!waiting.length) return;
    if (metres.reportValidity()) for (const footage of waiting.splice(0)) uploadThenStart(footage, request);
    else toast("Put the row's length right, and the count starts.", { bad: true });
  }

  await refresh();
  kept(model, "model", localStorage);
  if (signal.aborted) return {};
  onDrop(signal, count);
  metres.addEventListener("change", count);
  jobs.addEventListener("done", refresh, { signal });
  watch(signal, () => document.hidden || refresh(), REFRESH_MS);

  const teaching = newCropDialog();
  const element = h("div.stack", {},
    h("header.row.between", {}, h("a.brand", { href: "#/" }, "croptally"), h("a", { href: "#/farm" }, "The farm"), action("Teach it a new crop", "", () => teaching.showModal())),
    h("section.card.start", {},
      dropZone((files) => { waiting.push(...files); count(); }),
      h("div.stack", {}, field("Model", model), field("Length of the row, in metres", metres),
        h("label.check", {}, allRows, "Count all rows in view"))),
    jobList(signal, (job) => job.state !== "done" || job.request.kind === "train"), empty, sections, problems, teaching);
  return { element, show: count };
}

function dropZone(onFiles) {
  const input = h("input.unseen", { type: "file", id: "videos", multiple: true, accept: VIDEO_TYPES });
  input.onchange = () => { onFiles([...input.files]); input.value = ""; };
  return h("label.drop", {}, input,
    h("h1", {}, "Count a row"),
    h("p.soft", {}, "Drop videos or a folder here, or ", h("u", {}, "choose them"), "."),
    h("p.note", {}, `Up to ${MAX_GIGABYTES} GB each. They stay on this computer.`));
}

function runCard(run) {
  const { totals } = run;
  const date = new Date(run.created).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const pill = run.kind === "labels" ? h("span.pill", {}, `${plural(totals.reviewed_frames.length, "frame")} done`)
    : !run.complete ? h("span.pill.bad", {}, "Incomplete")
    : totals.ready !== null && h(totals.ready ? "span.pill.good" : "span.pill", {}, `${exactPercent(totals.ready_share)} ready`);
  return h("a.card.run", { href: `#/runs/${run.id}` },
    run.cover ? h("img", { src: `/api/runs/${run.id}/frames/${run.cover}.jpg`, alt: "", loading: "lazy" }) : h("p.blank.note", {}, "No pictures"),
    h("div.stack", {},
      h("div", {}, h("h3", {}, run.title), h("p.note", {}, [date, run.model, totals.corrections && "reviewed"].filter(Boolean).join(" · "))),
      h("div.row.between", {}, h("p", {}, h("b.medium", {}, number(totals.total)), h("span.soft", {}, ` ${run.noun}`)), pill),
      sharesBar(totals.stages),
      h("p.row.note", {}, totals.stages.map((stage) => h("span", {}, dot(stage.colour), `${number(stage.count)} ${stage.name}`)))));
}

/** From a video that is chosen, or from the footage of the run with this id. */
export function newCropDialog(run = null) {
  const video = !run && h("input", { type: "file", required: true, accept: VIDEO_TYPES });
  const stages = kept(h("input", { required: true, pattern: ".*[^\\s,;，、].*", placeholder: "bud, flower, ripe" }), "stages");
  const frames = kept(h("input", { type: "number", min: 1, max: 1000, value: FRAMES_TO_LABEL, required: true }), "frames");
  async function start() {
    const request = { kind: "frames", stages: stages.value.split(/[,;，、]/), frames: frames.valueAsNumber };
    await (run ? startJob({ ...request, run }) : uploadThenStart(video.files[0], request));
    location.hash = "#/";
  }
  return dialog("Teach it a new crop", "Take frames", start,
    h("p.soft", {}, "croptally takes sharp, well-spread frames from a video. Draw a box around each fruit, flower or bud on the first, and it proposes the boxes on the others. About ten frames teach a crop."),
    video && field("Video", video), field("Stages, youngest first, with commas between", stages), field("Frames to choose from", frames));
}
