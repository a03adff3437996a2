// From dropped videos to counts: upload, confirm each one's row and side, count.
import { call, get } from "./api.js";
import { action, field, fill, h, list, plural, toast } from "./dom.js";
import { isVideo } from "./dropped.js";
import { isoDay } from "./farm-words.js";
import { form, kept, offerModels } from "./forms.js";
import { jobs, startJob, uploadThenStart } from "./jobs.js";

const PLACE = ["house", "row", "side"];
const AS_BEFORE = { id: "", label: "Automatic" };
let [model, copies] = [null, 0];

export const isFarmJob = (job) => job.request.kind === "farm";
export const countWith = (id) => startJob({ kind: "farm", model: id || null });
export const countWaiting = () => countWith(model?.value);

export function addVideos(footage, isFolder = false) {
  const videos = isFolder ? footage.filter(isVideo) : footage;
  if (footage.length && !videos.length) throw new Error("That folder holds no video.");
  copies = 0;
  for (const file of videos) {
    const arrival = { name: file.webkitRelativePath || file.name, saved: file.lastModified ? isoDay(file.lastModified) : null };
    uploadThenStart(file, { kind: "farm" }, async ({ video }) => {
      const { notes } = await call("POST", "/farm/filmings", { video, ...arrival });
      if (notes.length) toast(++copies > 1 ? `The farm has ${copies} of these videos already.` : notes[0]);
      jobs.dispatchEvent(new Event("filming"));
    });
  }
}

export async function removeFilming(farm, { name, video }) {
  const set = async (removed) => {
    await call("PATCH", `/farm/filmings?${new URLSearchParams({ name, removed })}`);
    await farm.refresh();
  };
  await set(true);
  toast(`Took ${video} out of the farm.`, { button: action("Undo", "", () => set(false)) });
}

/** The fields that say what a filming shows, as {house, row, side, date}. */
export function placeInputs(known) {
  const input = (name, properties) => h("input", { name, value: known[name] ?? "", maxLength: 200, autocomplete: "off", ...properties });
  const inputs = {
    house: input("house"), row: input("row", { required: true, pattern: ".*\\S.*" }), side: input("side"),
    date: input("date", { type: "date", required: true }),
  };
  for (const name of ["house", "side"]) inputs[name].setAttribute("list", `known-${name}s`);
  return inputs;
}

export const placeFields = (inputs) => h("div.place", {}, Object.entries(inputs).map(([name, input]) => field(name[0].toUpperCase() + name.slice(1), input)));
export const placeOf = (inputs) => Object.fromEntries(Object.entries(inputs).map(([name, input]) => [name, input.value.trim()]));

export function intakeCard(farm) {
  const [title, lines, failures] = [h("h2"), h("div"), h("div.contents")];
  const [houses, sides] = ["houses", "sides"].map((name) => h("datalist", { id: `known-${name}` }));
  const start = h("button.primary");
  const fillIn = action("Fill in the rest", "", () => carryOn([...lines.children].map((line) => line.inputs), farm.route));
  model = h("select");
  get("/models").then((models) => kept(offerModels(model, [AS_BEFORE, ...models.filter(({ id }) => id !== "auto")]), "farm-model", localStorage));

  async function confirm() {
    const asked = [...lines.children];
    await call("PUT", "/farm/filmings", asked.map(({ filming, inputs }) => ({ name: filming.name, ...placeOf(inputs) })));
    await countWaiting();
    await farm.refresh();
  }

  const card = h("section.card", {}, form(confirm,
    h("div.row.between", {}, h("div", {}, title, h("p.note", {}, "Type the first, and let the rest follow. Videos with the same row, side and date are counted as one walk.")), fillIn),
    lines, h("div.inline.end", {}, field("Model", model), start)));
  farm.show((now) => [now.questions, now.summary.failed, now.route, now.summary.houses.length], () => {
    const { questions, summary } = farm;
    card.hidden = !questions.length;
    fillIn.hidden = questions.length < 2;
    title.textContent = `Which row does ${questions.length > 1 ? "each" : "this"} video show?`;
    start.textContent = `Confirm and count ${plural(questions.length, "video")}`;
    list(lines, questions, (question) => questionLine(farm, question), ({ filming }) => `${filming.name}/${filming.video}`);
    const offer = (datalist, names) => fill(datalist, [...new Set(names)].filter(Boolean).map((value) => h("option", { value })));
    offer(houses, summary.houses.map((each) => each.house));
    offer(sides, farm.route.some(([, , side]) => side) ? farm.route.map(([, , side]) => side) : ["left", "right"]);
    list(failures, summary.failed, (filming) => h("p.banner.bad.row.between", {}, h("span", {}, `Not counted: ${filming.problem}`),
      h("span.row", {}, filming.row && filming.date && action("Try again", "", () => call("PUT", "/farm/filmings", [filming]).then(countWaiting).then(() => farm.refresh())),
        action("Remove", "", () => removeFilming(farm, filming)))));
  });
  return h("div.contents", {}, card, failures, houses, sides);
}

function questionLine(farm, { filming, guess: [house, row, side] }) {
  const inputs = placeInputs({ house, row, side, date: filming.date ?? isoDay(Date.now()) });
  for (const [name, input] of Object.entries(inputs)) kept(input, `${filming.name}/${name}`);
  return h("div.question", { filming, inputs },
    h("img", { src: `/api/farm/start.jpg?${new URLSearchParams({ name: filming.name })}`, alt: "", loading: "lazy" }),
    h("h3", {}, filming.video), placeFields(inputs),
    action("✕", "", () => removeFilming(farm, filming), { ariaLabel: `Remove ${filming.video}`, title: "Leave this video out" }));
}

/** Give each line without a row the place that follows the line above. */
function carryOn(lines, route) {
  const places = [];
  for (const inputs of lines) {
    const next = inputs.row.value.trim() ? null : following(places, route);
    next?.forEach((value, at) => {
      inputs[PLACE[at]].value = value;
      inputs[PLACE[at]].dispatchEvent(new Event("change"));
    });
    places.push(PLACE.map((name) => inputs[name].value.trim()));
  }
  if (places.some(([, row]) => !row)) toast("Type the next blank line's row, and press this again.");
}

/** As in last week's walk, or else by going on as the lines so far do. */
function following(places, route) {
  if (!places.length) return route[0];
  const same = (a, b) => a.join("\n").toLowerCase() === b.join("\n").toLowerCase();
  const at = route.findIndex((each) => same(each, places.at(-1)));
  if (at >= 0 && route[at + 1]) return route[at + 1];
  const [house, row, side] = places.at(-1);
  const own = places.filter((each) => each[0] === house);
  const sides = own.filter((each) => each[1] === own[0][1]).map((each) => each[2]);
  const done = own.filter((each) => each[1] === row).length;
  if (done < sides.length) return [house, row, sides[done]];
  const before = own.findLast((each) => each[1] !== row)?.[1];
  const step = /^\d+$/.test(before) ? row - before : 1;
  return /^\d+$/.test(row) && +row + step >= 0 ? [house, String(+row + step), sides[0] ?? side] : null;
}
