// From reviewed frames to a model and a new count, or to a dataset for another tool.
import { download, get } from "./api.js";
import { field, h, list, plural } from "./dom.js";
import { decimalInput, form, kept, offerModels } from "./forms.js";
import { jobList, jobs, startJob } from "./jobs.js";
import { bringIntoView } from "./parts.js";

const ENOUGH_FRAMES = 10;
const MORE_FRAMES = 20;
const NO_MODEL = { id: "", label: "The general model, for a new crop" };
const stagesOf = (run) => run.totals.stages.map((stage) => stage.name);
const areSame = (a, b) => JSON.stringify(a.toSorted()) === JSON.stringify(b.toSorted());

/** The forms are built once. What the server adds later joins them, and nothing typed is touched. */
export function trainTab(store, signal) {
  const { id } = store.run;
  const isOfThisRun = ({ request }) => request.kind !== "propose" && (request.run === id || request.runs?.includes(id) || request.recount?.includes(id));
  const running = jobList(signal, isOfThisRun);
  const start = (request) => startJob(request).then(() => bringIntoView(running));
  const element = h("div.stack", {}, running);
  const look = () => Promise.all([get("/runs"), get("/models")]);

  const ready = look().then(([{ runs }, models]) => {
    const [training, recounting] = [trainingForm(store, models, start), recountForm(store, models, start)];
    training.offer(runs, models);
    jobs.addEventListener("done", async () => {
      const [later, laterModels] = await look();
      training.offer(later.runs, laterModels);
      recounting.offer(laterModels);
    }, { signal });
    element.append(h("div.halves", {}, training.element, h("div.stack", {}, recounting.element, exportForm(store))));
  });
  return { element, ready };
}

/** The model that counted the run, or else the latest with its stages. Never another crop's. */
function modelOf(run, models) {
  const fitting = models.filter((model) => areSame(model.stages, stagesOf(run)));
  return (fitting.findLast((model) => model.name === run.model) ?? fitting.findLast((model) => !model.bundled))?.id ?? "";
}

function trainingForm(store, models, start) {
  const { run } = store;
  const keep = (input, name) => kept(input, `${run.id} ${name}`);
  const frames = (each) => each.totals.reviewed_frames.length;
  const [sources, advice] = [h("div"), h("span")];
  const parent = offerModels(h("select"), [NO_MODEL, ...models]);
  parent.value = modelOf(run, models);
  const name = keep(h("input", { required: true, maxLength: 200, value: `${run.model ?? run.title} tuned` }), "name");
  const minutes = keep(decimalInput("min", 1440, { value: 3, required: true }), "minutes");
  const recount = keep(h("input", { type: "checkbox", checked: true }), "recount");
  const submit = h("button.primary", {}, "Train");
  const takeMore = () => start({ kind: "frames", run: run.id, stages: stagesOf(run), frames: MORE_FRAMES, model: modelOf(run, models) || null });
  const few = h("div.banner.warn.stack.tight", {}, advice, h("p.row", {},
    frames(run) < run.frames.length && h("a.button", { href: `#/runs/${run.id}/frames` }, "Review frames"),
    run.frames.length < ENOUGH_FRAMES && h("button", { type: "button", onclick: takeMore }, `Take ${MORE_FRAMES} more from the video`)));
  const chosen = () => [...sources.querySelectorAll(":checked")];

  function check() {
    const total = chosen().reduce((sum, box) => sum + box.frames, 0);
    [submit.disabled, few.hidden] = [!total, total >= ENOUGH_FRAMES];
    advice.textContent = `A model learns only from frames that are marked as reviewed. You have ${total}, and ${ENOUGH_FRAMES} make a good start.`;
  }

  function offer(runs, allModels) {
    offerModels(parent, [NO_MODEL, ...allModels]);
    // Another crop can have the same stages, so only this video's and this model's are ticked.
    const isKin = (each) => each.name === run.name || (run.model !== null && each.model === run.model);
    list(sources, runs.filter((each) => frames(each) && areSame(stagesOf(each), stagesOf(run))), (each) => h("label.check", {},
      keep(h("input", { type: "checkbox", value: each.id, frames: frames(each), checked: isKin(each), onchange: check }), each.id),
      h("span", {}, each.title, h("span.note", {}, ` · ${plural(frames(each), "reviewed frame")}`))));
    sources.hidden = !sources.children.length;
    check();
  }

  const train = () => start({
    kind: "train", runs: chosen().map((box) => box.value), name: name.value, start_from: parent.value || null,
    minutes: minutes.decimal, recount: recount.checked ? [run.id] : [],
  });
  const element = h("section.card", {}, form(train,
    h("h2", {}, run.kind === "count" ? "Fine-tune on your corrections" : "Train a model on your boxes"),
    sources, few, field("Start from", keep(parent, "parent")),
    h("div.halves", {}, field("Name of the new model", name), field("Minutes of training", minutes)),
    h("label.check", {}, recount, "Then count this video with it"), h("p", {}, submit)));
  return { element, offer };
}

function recountForm({ run }, models, start) {
  const model = offerModels(h("select"), models);
  model.value = models.findLast((each) => !each.bundled && areSame(each.stages, stagesOf(run)))?.id ?? (modelOf(run, models) || model.value);
  const element = h("section.card", {}, form(() => start({ kind: "recount", run: run.id, model: model.value }),
    h("div", {}, h("h2", {}, "Count with another model"), h("p.note", {}, "This makes a new count. The present one stays, with its corrections.")),
    h("div.inline", {}, field("Model", kept(model, `${run.id} model`)), h("button", {}, "Count"))));
  return { element, offer: (later) => offerModels(model, later) };
}

function exportForm(store) {
  const option = (value, text) => h("option", { value }, text);
  const format = kept(h("select", {}, option("voc", "Pascal VOC"), option("yolo", "YOLO")), "format");
  const which = h("select", {}, option("false", "Reviewed only"), option("true", "All, to check elsewhere"));
  which.value = String(!store.run.totals.reviewed_frames.length);
  const save = () => download(`${store.path}/dataset.zip?format=${format.value}&unreviewed=${which.value}`, `${store.run.title} ${format.value}.zip`);
  return h("section.card", {}, form(save,
    h("div", {}, h("h2", {}, "Export frames"), h("p.note", {}, "Pictures with their boxes, for LabelImg, CVAT or croptally train.")),
    h("div.inline", {}, field("Frames", which), field("Format", format), h("button", {}, "Download"))));
}
