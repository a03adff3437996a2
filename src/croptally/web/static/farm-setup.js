// What is said once a season: the rows, the harvest rule and the calibration. Each dialog opens with `ask`.
import { call, send } from "./api.js";
import { action, field, fill, h, toast } from "./dom.js";
import { countWaiting } from "./farm-intake.js";
import { rowName } from "./farm-words.js";
import { decimalInput, dialog } from "./forms.js";
import { ruleFields } from "./rule.js";

const HAND_COUNTS = 3;

/** A button that sends a spreadsheet. `kind` is "sheet", "plots" or "picks". */
export function sheetButton(farm, kind, label, onRead = () => {}) {
  const input = h("input.unseen", { type: "file", name: kind, accept: ".csv,.tsv,.txt,.xlsx" });
  input.onchange = async () => {
    const [file] = input.files;
    onRead();
    const sending = send("POST", `/farm/sheets/${kind}`, file, () => {}, new AbortController().signal);
    await sending.then(
      ({ notes }) => toast([`Read ${file.name}.`, ...notes.slice(0, 3)].join(" "), { button: notes.length > 0 && action("OK", "", () => {}) }),
      (error) => toast(error.message, { bad: true }));
    input.value = "";
    await farm.refresh();
    if (kind !== "picks" && farm.summary.date) await countWaiting(); // brings lengths and plots into the latest counts
  };
  return h("label.button", {}, input, label);
}

export function rowFacts(row = {}) {
  const size = (unit, most, value) => decimalInput(unit, most, { value: value ? +value.toFixed(2) : "" });
  const [metres, stems, area] = [size("m", 999, row.metres), size("stems", 1e6, row.stems), size("m2", 1e6, row.area_m2)];
  const variety = h("input", { value: row.variety ?? "", maxLength: 200 });
  return {
    element: h("div.place", {}, field("Variety", variety), field("Length, m", metres), field("Stems in a row", stems), field("Area of a row, m²", area)),
    read: () => ({ variety: variety.value, metres: metres.decimal, stems: stems.decimal, area_m2: area.decimal }),
  };
}

export function rowsDialog(farm) {
  const house = h("input", { maxLength: 200, autocomplete: "off" });
  house.setAttribute("list", "known-houses");
  const [first, last] = [1, ""].map((value) => h("input", { type: "number", min: 0, required: true, value }));
  const facts = rowFacts();
  async function save() {
    await call("POST", "/farm/rows", { house: house.value, first: first.valueAsNumber, last: last.valueAsNumber, ...facts.read() });
    await farm.refresh();
    if (farm.summary.date && facts.read().metres) await countWaiting(); // a length gives the latest counts their sizes
  }
  const element = dialog("Add or change rows", "Save rows", save,
    h("p.soft", {}, "List all of a house's rows, and you need film only some of them."),
    field("House", house), h("div.place", {}, field("From row", first), field("To row", last)), facts.element,
    h("div.row", {}, sheetButton(farm, "sheet", "Or read them from a sheet", () => element.close()), sheetButton(farm, "plots", "Read a trial's plots", () => element.close())),
    h("p.note", {}, "A sheet of plots has the columns row, plot, from and to, in metres."));
  return Object.assign(element, { ask: () => element.showModal() });
}

export function ruleDialog(farm) {
  const [fields, weights] = [ruleFields(), h("div.contents")];
  async function save() {
    const grams = Object.fromEntries([...weights.querySelectorAll("input")].map((input) => [input.variety, input.decimal]));
    await call("PUT", "/farm/harvest", { ...fields.read(), fruit_grams: grams });
    await farm.refresh();
    await countWaiting(); // brings the rule into the latest reports
  }
  const element = dialog("The farm's harvest rule", "Save", save, fields.element, weights,
    h("p.note", {}, "The weight gives kg ready. A calibration with weighed rows takes its place."));
  function ask() {
    const { ready_stages: ready, ready_ripeness: ripeness, ready_target: target, fruit_grams: grams } = farm.summary;
    const [classes, values] = farm.summary.cuts ?? farm.usual_cuts;
    const all = farm.stages.map((stage) => ({ ...stage, ready: ready.includes(stage.name) }));
    fields.show({ all, ripeness, target, cuts: farm.summary.has_ripeness ? { classes, values } : null });
    fill(weights, Object.entries(grams).map(([variety, value]) =>
      field(`One ripe ${variety || "fruit"} weighs, in g`, decimalInput("g", 1e5, { variety, value: value ?? "" }))));
    element.showModal();
  }
  return Object.assign(element, { ask });
}

export function calibrationDialog(farm) {
  const lines = h("div.stack");
  let rows = [];
  function addLine() {
    const row = h("select", {}, rows.map((each, at) => h("option", { value: at, selected: at === lines.children.length }, [each.house, rowName(each.name)].filter(Boolean).join(" · "))));
    const [total, kg] = [decimalInput("", 1e7, {}, true), decimalInput("kg", 1e6, {}, true)];
    const read = () => ({ house: rows[row.value].house, row: rows[row.value].name, total: total.decimal, kg: kg.decimal });
    lines.append(h("div.hand", { read }, field("Row", row), field("Counted", total), field("kg ripe", kg)));
  }
  async function save() {
    const counts = [...lines.children].map((line) => line.read()).filter((each) => each.total !== null || each.kg !== null);
    const { notes } = await call("PUT", "/farm/calibration", counts);
    toast(`Calibrated. ${notes.join("; ")}.`, { button: action("OK", "", () => {}) });
    await farm.refresh();
  }
  const element = dialog("Calibrate", "Calibrate", save,
    h("p.soft", {}, "Take three or more rows of one variety that were just filmed. For each whole row, both sides together, count everything at every stage by hand, or pick and weigh what is ripe, or do both."),
    lines, action("Another row", "", addLine));
  function ask() {
    rows = farm.summary.rows.filter((row) => row.in_totals).sort((a, b) => `${a.house} ${a.name}`.localeCompare(`${b.house} ${b.name}`, "en", { numeric: true }));
    if (rows.length < HAND_COUNTS) throw new Error(`Film ${HAND_COUNTS} rows first.`);
    fill(lines);
    for (let n = 0; n < HAND_COUNTS; n++) addLine();
    element.showModal();
  }
  return Object.assign(element, { ask });
}
