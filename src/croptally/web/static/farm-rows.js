// Every row, the readiest first, and one row's facts and videos.
import { call, get } from "./api.js";
import { action, exactPercent, field, fill, h, number, percent, plural, sharesBar, toast } from "./dom.js";
import { countWaiting, countWith, placeFields, placeInputs, placeOf, removeFilming } from "./farm-intake.js";
import { rowFacts } from "./farm-setup.js";
import { amount, day, rowName, table } from "./farm-words.js";
import { dialog, kept, offerModels } from "./forms.js";

const ROWS_SHOWN = 25;

export function rowsCard(farm) {
  const search = kept(h("input", { type: "search", placeholder: "House, variety or row", ariaLabel: "Search the rows" }), "row-search");
  const [body, asking] = [h("div.stack"), h("div.contents")];
  let isOpen = false;

  const ask = (element) => { fill(asking, element); element.showModal(); };
  const verdict = (row) => {
    if (row.filmings.some((each) => !each.complete) && row.ready_share === null) return h("span.pill.bad", {}, "Incomplete");
    return row.ready_share === null ? "–" : h(row.verdict ? "span.pill.good" : "b", {}, exactPercent(row.ready_share));
  };

  function draw() {
    const words = search.value.toLowerCase().split(/[\s,]+/).filter((word) => word && word !== "row");
    // A number must be a whole word, so that 1 does not find rows 10 to 19.
    const fits = (row) => {
      const text = `${row.house} ${row.variety} ${row.name} ${row.verdict ? "ready" : ""}`.toLowerCase();
      return words.every((word) => (/^\d+$/.test(word) ? text.split(/\D+/).includes(word) : text.includes(word)));
    };
    const rows = farm.summary.rows.filter(fits);
    fill(body, rows.length ? table([
      ["Row", (row) => [action(rowName(row.name), "", async () => ask(await rowDialog(farm, row, ask)), { className: "link" }),
        h("span.range", {}, [row.house, row.variety, row.filmings.length ? row.date && day(row.date) : "not filmed"].filter(Boolean).join(" · "))]],
      ["Ready", verdict],
      rows.some((row) => row.earlier_shares.length) && ["Before", (row) => h("span.note", {}, row.earlier_shares.map(percent).join(" → ")), true],
      ["", (row) => row.total && sharesBar(farm.stages.map((stage) => ({ ...stage, count: row.stages[stage.name] }))), true],
      rows.some((row) => row.kg) && ["kg ready", (row) => amount(row.kg, 1)],
      ["Total", (row) => amount(row.total), rows.some((row) => row.kg)],
      ["Videos", (row) => h("span.links", {}, row.filmings.map((each) => h("a", { href: `#/runs/${farm.runs[each.name]}` }, each.side || "open"))), true],
    ], rows.slice(0, isOpen ? Infinity : ROWS_SHOWN)) : h("p.empty", {}, "No row fits."),
    !isOpen && rows.length > ROWS_SHOWN && action(`Show all ${plural(rows.length, "row")}`, "", () => { isOpen = true; draw(); }));
  }

  search.addEventListener("input", draw);
  farm.show((now) => now.summary.rows, draw);
  return h("section.card.stack.ranking", { ariaLabel: "Rows" }, h("div.row.between", {}, h("h2", {}, "Rows, the readiest first"), search), body, asking);
}

async function rowDialog(farm, row, ask) {
  const key = new URLSearchParams({ house: row.house, name: row.name });
  const { filmings, runs } = await get(`/farm/rows?${key}`);
  const facts = rowFacts(row);
  async function save() {
    if (farm.summary.has_rows) await call("PUT", "/farm/rows", { house: row.house, name: row.name, ...facts.read() });
    await farm.refresh();
    if (filmings.length && facts.read().metres !== row.metres) await countWaiting(); // its sizes follow its length
  }
  async function removePlots() {
    const set = async (plots) => {
      await call("PUT", "/farm/rows", { ...row, plots });
      await countWaiting();
    };
    await set([]);
    element.close();
    toast(`Removed ${plural(row.plots.length, "plot")}.`, { button: action("Undo", "", () => set(row.plots)) });
  }
  async function remove() {
    await call("DELETE", `/farm/rows?${key}`);
    element.close();
    await farm.refresh();
  }
  const element = dialog([row.house, rowName(row.name)].filter(Boolean).join(" · "), "Save", save,
    farm.summary.has_rows && facts.element,
    row.plots?.length > 0 && action(`Remove its ${plural(row.plots.length, "plot")}`, "", removePlots),
    filmings.length ? h("div.history", {}, table([
      ["Filmed", (each) => h(each.total === null ? "span" : "a", { href: `#/runs/${runs[each.name]}`, title: each.video }, [each.date ? day(each.date) : each.name, each.side].filter(Boolean).join(" · "))],
      ["Ready", (each) => (each.ready_share === null ? "–" : exactPercent(each.ready_share)), true],
      ["Counted", (each) => (each.total === null ? "not yet" : number(each.total))],
      ["", (each) => action("Change", "", () => ask(filmingDialog(farm, each)), { className: "link" })],
    ], filmings)) : action("Delete this row", "", remove));
  return element;
}

function filmingDialog(farm, filming) {
  const inputs = placeInputs(filming);
  const model = h("select");
  get("/models").then((models) => offerModels(model, [{ id: "", label: "No, keep its count" }, ...models]));
  async function save() {
    await call("PUT", "/farm/filmings", [{ name: filming.name, ...placeOf(inputs), count_again: Boolean(model.value) }]);
    await (model.value ? countWith(model.value) : countWaiting()); // or it may now be part of another video's walk
    await farm.refresh();
  }
  const element = dialog(filming.video, "Save", save, placeFields(inputs), field("Count it again, with this model", model),
    action("Take it out of the farm", "", () => { element.close(); return removeFilming(farm, filming); }));
  return element;
}
