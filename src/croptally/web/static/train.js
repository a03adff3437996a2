// From reviewed frames to a model and a new count, or to a dataset for another tool.
import { call, download, get } from "./api.js";
import { action, field, fill, h, modelName, modelPicker, plural } from "./dom.js";
import { runTitle } from "./home.js";
import { jobList } from "./jobs.js";

const ENOUGH_FRAMES = 15;

export function trainTab(store, signal) {
  const [training, recounting] = [h("section.card"), h("section.card")];

  async function refresh() {
    const [{ runs }, models] = await Promise.all([get("/runs"), get("/models")]);
    fill(training, trainingForm(store.run, runs, models, start));
    fill(recounting, recountForm(store.run, models, start));
  }

  async function start(request) {
    await call("POST", "/jobs", request);
    await jobs.poll();
    jobs.element.scrollIntoView({ block: "nearest" });
  }

  const jobs = jobList(signal, { onDone: refresh, keepDone: true });
  refresh();
  return { element: h("div.stack", {}, jobs.element, h("div.halves", {}, training, h("div.stack", {}, recounting, exportCard(store)))) };
}

function trainingForm(run, runs, models, start) {
  const names = (each) => JSON.stringify(each.totals.stages.map((stage) => stage.name).sort());
  const frames = (each) => each.totals.reviewed_frames.length;
  const sources = runs.filter((each) => frames(each) && names(each) === names(run));
  const title = h("h2", {}, run.kind === "count" ? "Fine-tune on your corrections" : "Train a model on your boxes");
  if (!sources.length) {
    return h("div.stack", {}, title,
      h("p.soft", {}, `A model learns only from frames that you have marked as reviewed, and there are none yet. ${ENOUGH_FRAMES} or more make a good start.`),
      h("p", {}, h("a.button.primary", { href: `#/runs/${run.id}/frames` }, "Review frames")));
  }
  const boxes = sources.map((each) => h("input", { type: "checkbox", value: each.id, checked: true }));
  const parent = modelPicker(models, models.find((model) => modelName(model.id) === run.model)?.id);
  const name = h("input", { required: true, maxLength: 60, value: `${run.model ?? run.name.replace(/\.\w+$/, "")} tuned` });
  const minutes = h("input", { type: "number", min: 0.01, max: 1440, step: "any", value: run.kind === "count" ? 3 : 10, required: true });
  const recount = h("input", { type: "checkbox", checked: true });
  const submit = h("button.primary", {}, "Train");
  const chosen = () => boxes.filter((box) => box.checked).map((box) => box.value);
  const onsubmit = (event) => {
    event.preventDefault();
    start({
      kind: "train", runs: chosen(), name: name.value, start_from: parent.value || null,
      minutes: minutes.valueAsNumber, recount: recount.checked ? [run.id] : [],
    });
  };
  const few = sources.reduce((sum, each) => sum + frames(each), 0) < ENOUGH_FRAMES;
  return h("form.stack", { onsubmit, oninput: () => { submit.disabled = !chosen().length; } }, title,
    h("div", {}, h("p.note", {}, "Learn from"), sources.map((each, index) =>
      h("label.check", {}, boxes[index], runTitle(each), h("span.note", {}, plural(frames(each), "reviewed frame"))))),
    few && h("p.banner.warn", {}, `With fewer than ${ENOUGH_FRAMES} frames, the new model may count worse than the old one.`),
    field("Start from", parent),
    h("div.halves", {}, field("Name of the new model", name), field("Minutes of training", minutes)),
    h("label.check", {}, recount, "Then count this video with it"),
    h("p", {}, submit));
}

function recountForm(run, models, start) {
  const model = modelPicker(models, models.at(-1)?.id);
  const onsubmit = (event) => {
    event.preventDefault();
    start({ kind: "recount", run: run.id, model: model.value });
  };
  return h("form.stack", { onsubmit },
    h("div", {}, h("h2", {}, "Count with another model"), h("p.note", {}, "This makes a new count. The present one stays, with its corrections.")),
    h("div.inline", {}, field("Model", model), h("button", {}, "Count")));
}

function exportCard(store) {
  const option = (value, text) => h("option", { value }, text);
  const format = h("select", {}, option("voc", "Pascal VOC"), option("yolo", "YOLO"));
  const which = h("select", {}, option("false", "Reviewed only"), option("true", "All, to check elsewhere"));
  which.value = String(!store.run.totals.reviewed_frames.length);
  const save = action("Download", "", async () => {
    save.disabled = true;
    const path = `${store.path}/dataset.zip?format=${format.value}&unreviewed=${which.value}`;
    await download(path, `${runTitle(store.run)} ${format.value}.zip`).finally(() => { save.disabled = false; });
  });
  return h("section.card.stack", {},
    h("div", {}, h("h2", {}, "Export frames"), h("p.note", {}, "Pictures with their boxes, for LabelImg, CVAT or croptally train.")),
    h("div.inline", {}, field("Frames", which), field("Format", format), save));
}
