// The first page: drop in videos, watch the jobs, open a run.
import { get, MAX_GIGABYTES } from "./api.js";
import { action, dot, field, fill, h, modelPicker, number, percent, plural, sharesBar } from "./dom.js";
import { jobList, uploadThenStart } from "./jobs.js";

const VIDEO_TYPES = "video/*,.mkv,.mov,.avi,.mts,.m2ts";

export async function homePage(signal) {
  document.title = "croptally";
  const runs = h("div.stack");
  const modelSlot = h("div");
  const metres = h("input", { type: "number", min: 0.1, step: "any", placeholder: "optional" });
  const nearest = h("input", { type: "checkbox" });
  let model;

  async function refresh() {
    const [list, models] = await Promise.all([get("/runs"), get("/models")]);
    model = modelPicker(models, model?.value ?? localStorage.model);
    model.onchange = () => { localStorage.model = model.value; };
    fill(modelSlot, field("Model", model));
    const group = (title, kind) => {
      const cards = list.runs.filter((run) => run.kind === kind).map(runCard);
      return cards.length > 0 && [h("h2.section", {}, title), h("div.runs", {}, cards)];
    };
    fill(runs,
      group("Counts", "count") || h("p.empty", {}, "No counts yet. Walk along a row with your phone, and drop the video above."),
      group("Frames to label", "labels"),
      list.problems.map((problem) => h("p.banner.warn", {}, problem)));
  }

  await refresh();
  const jobs = jobList(signal, { onDone: refresh });
  addEventListener("focus", refresh, { signal }); // the command line may have made a run meanwhile

  function count(files) {
    if (!metres.reportValidity()) return;
    const request = { kind: "count", model: model.value, row_metres: metres.valueAsNumber || null, nearest_row: nearest.checked };
    for (const file of files) uploadThenStart(file, request);
    jobs.poll();
  }

  const dialog = newCropDialog(jobs);
  const element = h("div.stack", {},
    h("header.row.between", {}, h("a.brand", { href: "#/" }, "croptally"), action("Teach it a new crop", "", () => dialog.showModal())),
    h("section.card.start", {},
      dropZone(count),
      h("div.stack", {}, modelSlot, field("Length of the row, in metres", metres), h("label.check", {}, nearest, "Leave out the rows behind"))),
    jobs.element, runs, dialog);
  return { element };
}

function dropZone(onFiles) {
  const input = h("input.unseen", { type: "file", id: "videos", multiple: true, accept: VIDEO_TYPES });
  input.onchange = () => { onFiles([...input.files]); input.value = ""; };
  const zone = h("label.drop", {}, input,
    h("h1", {}, "Count a row"),
    h("p.soft", {}, "Drop videos here, or ", h("u", {}, "choose them"), "."),
    h("p.note", {}, `Up to ${MAX_GIGABYTES} GB each. They stay on this computer.`));
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => { zone.ondragleave(); onFiles([...event.dataTransfer.files]); };
  return zone;
}

function runCard(run) {
  const { totals } = run;
  const date = new Date(run.created).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const isReady = totals.ready_share >= totals.ready_target;
  const pill = run.kind === "labels" ? h("span.pill", {}, `${plural(totals.reviewed_frames.length, "frame")} done`)
    : !run.complete ? h("span.pill.bad", {}, "Incomplete")
    : totals.total > 0 && h(isReady ? "span.pill.good" : "span.pill", {}, `${percent(totals.ready_share)} ready`);
  return h("a.card.run", { href: `#/runs/${run.id}` },
    run.cover ? h("img", { src: `/api/runs/${run.id}/frames/${run.cover}.jpg`, alt: "", loading: "lazy" }) : h("p.blank.note", {}, "No pictures"),
    h("div.stack", {},
      h("div", {}, h("h3", {}, runTitle(run)), h("p.note", {}, [date, run.model, totals.corrections && "reviewed"].filter(Boolean).join(" · "))),
      h("div.row.between", {}, h("p", {}, h("b.medium", {}, number(totals.total)), h("span.soft", {}, " organs")), pill),
      sharesBar(totals.stages),
      h("p.row.note", {}, totals.stages.map((stage) => h("span", {}, dot(stage.colour), `${number(stage.count)} ${stage.name}`)))));
}

/** The folder's name, which tells apart two counts of one video. */
export const runTitle = (run) => (run.path === "." ? run.name : run.path.replace(/^labels\//, ""));

function newCropDialog(jobs) {
  const video = h("input", { type: "file", required: true, accept: VIDEO_TYPES });
  const stages = h("input", { required: true, placeholder: "bud, flower, ripe" });
  const frames = h("input", { type: "number", min: 1, max: 1000, value: 40, required: true });
  const onsubmit = (event) => {
    event.preventDefault();
    uploadThenStart(video.files[0], { kind: "frames", stages: stages.value.split(/[,;，、]/), frames: frames.valueAsNumber });
    dialog.close();
    jobs.poll();
  };
  const dialog = h("dialog.card", {}, h("form.stack", { onsubmit },
    h("h2", {}, "Teach it a new crop"),
    h("p.soft", {}, "croptally takes sharp, well-spread frames from a video. You draw a box around each organ, here or in LabelImg or CVAT, and it trains a model on them."),
    field("Video", video), field("Stages, youngest first, with commas between", stages), field("Frames", frames),
    h("div.row.end", {}, action("Cancel", "", () => dialog.close()), h("button.primary", {}, "Take frames"))));
  return dialog;
}
