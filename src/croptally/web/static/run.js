// A run's page: its totals above three tabs. A tab is {element, keys}, where keys maps event.key.
import { call } from "./api.js";
import { action, dot, field, fill, h, number, percent, plural, sharesBar } from "./dom.js";
import { framesTab } from "./frames.js";
import { runTitle } from "./home.js";
import { organsTab } from "./organs.js";
import { RunStore } from "./store.js";
import { trainTab } from "./train.js";

export async function runPage(id, signal) {
  const store = await RunStore.open(id);
  const { run } = store;
  const isCount = run.kind === "count";
  document.title = `${runTitle(run)} · croptally`;
  const tabs = {
    ...(isCount && { organs: ["Organs", organsTab] }),
    ...(run.frames.length && { frames: ["Frames", framesTab], train: [isCount ? "Fine-tune" : "Train", trainTab] }),
  };
  const [totals, links, body] = [h("section.card.totals"), h("nav.tabs"), h("div")];
  const undo = action("Undo", "Z", () => store.undo());
  const rule = harvestDialog(store);
  let tab = null;
  let leaving = new AbortController();

  function showTotals() {
    undo.disabled = !store.run.totals.corrections;
    drawTotals(totals, store.run, rule.ask);
  }

  function show(name, place) {
    if (!Object.hasOwn(tabs, name)) [name] = Object.keys(tabs);
    leaving.abort();
    leaving = new AbortController();
    fill(links, Object.entries(tabs).map(([key, [title]]) =>
      h("a", { href: `#/runs/${id}/${key}`, "aria-current": key === name }, title)));
    tab = tabs[name][1](store, AbortSignal.any([signal, leaving.signal]), place);
    fill(body, tab.element);
  }

  addEventListener("keydown", (event) => {
    if (event.target.closest("input, select, dialog") || event.altKey) return;
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    // Enter and Space press the button that the Tab key has reached.
    if ((key === "Enter" || key === " ") && event.target.closest("a, button, summary")) return;
    const handler = key === "z" ? () => store.undo() : !(event.ctrlKey || event.metaKey) && tab?.keys?.[key];
    if (handler) {
      event.preventDefault();
      if (!event.repeat || key.startsWith("Arrow")) handler(event); // a held key must not judge a whole row
    }
  }, { signal });
  // A click would leave the focus on its button, and Enter would then press that again.
  addEventListener("click", (event) => event.detail && event.target.closest("a, button")?.blur(), { signal });
  store.addEventListener("change", showTotals);
  showTotals();

  const element = h("div.stack.wide", {},
    h("header.row.between", {},
      h("div.row", {}, h("a.brand", { href: "#/", title: "All counts" }, "croptally"), h("span.soft", {}, "/"), h("h1.title", {}, runTitle(run))),
      h("div.row", {},
        isCount && h("a.button.primary", { href: store.url("files/report.html"), target: "_blank" }, "Report"),
        moreMenu(store))),
    !run.complete && h("p.banner.bad", {}, h("b", {}, "This count is incomplete. "), "It covers only the footage that was read."),
    totals,
    run.warnings.length > 0 && h("details.banner.warn", { open: run.warnings.length < 3 },
      h("summary", {}, plural(run.warnings.length, "warning")),
      run.warnings.map(([when, message]) => h("p", {}, h("b", {}, when), ` ${message}`))),
    h("div.row.between.tabbar", {}, links, undo),
    body, rule.element);
  return { element, show };
}

function drawTotals(element, { kind, totals }, askRule) {
  const isCount = kind === "count";
  const figure = (label, value, note, id = "") =>
    h("div", {}, h("p.note", {}, label), h("p", {}, h("b.medium", { id }, value), isCount && h("span.note", {}, ` ${note}`)));
  const range = ([low, high]) => (low === high ? "" : `${number(low)}–${number(high)}`);
  const isReady = totals.ready_share >= totals.ready_target;
  fill(element,
    h("div.figures", { title: isCount ? "Beside each count is its 90% range, for the organs that the camera saw." : "" },
      figure(isCount ? "Counted · 90% range" : "Boxes", number(totals.total), range(totals.total_range), "total"),
      totals.stages.map((stage, index) => figure([dot(stage.colour), stage.name], number(stage.count), range(stage.range), `stage-${index}`)),
      isCount && h("button.ready", { onclick: askRule, title: "Set when the row is ready" },
        h("span.note", {}, `Ready · target ${percent(totals.ready_target)}`),
        h("span.row", {}, h("b.medium", {}, percent(totals.ready_share)), h(isReady ? "span.pill.good" : "span.pill.warn", {}, isReady ? "Ready" : "Not yet")))),
    sharesBar(totals.stages));
}

function moreMenu(store) {
  const { run } = store;
  const file = (name, label) => h("a", { href: store.url(`files/${name}`), download: `${runTitle(run)} ${name}` }, label);
  const remove = async () => {
    if (!confirm(`Take ${runTitle(run)} off the list? Its files move to .croptally/removed.`)) return;
    await call("DELETE", store.path);
    location.hash = "#/";
  };
  const menu = h("details.menu", {}, h("summary.button", {}, "More"), h("div.card", { onclick: () => { menu.open = false; } },
    run.kind === "count" && [
      file("report.html", "Save the report"), file("organs.csv", "Organs (CSV)"),
      file("counts.json", "Counts (JSON)"), file("tracks.txt", "Tracks (MOT)"),
    ],
    action("Remove from the list", "", remove)));
  return menu;
}

function harvestDialog(store) {
  const form = h("form.stack");
  const dialog = h("dialog.card", {}, form);
  const ask = () => {
    const boxes = store.stages.map((stage) => h("input", { type: "checkbox", value: stage.name, checked: stage.ready }));
    const target = h("input", { type: "number", min: 1, max: 100, step: "any", required: true, value: +(store.run.totals.ready_target * 100).toFixed(2) });
    const save = h("button.primary", {}, "Save");
    form.oninput = () => { save.disabled = !boxes.some((box) => box.checked); };
    form.onsubmit = (event) => {
      event.preventDefault();
      dialog.close();
      store.setHarvest(boxes.filter((box) => box.checked).map((box) => box.value), target.value / 100);
    };
    fill(form,
      h("h2", {}, "When is this row ready?"),
      h("div.row", {}, h("span.soft", {}, "Pick at"), boxes.map((box) => h("label.check", {}, box, box.value))),
      field("Ready when these make up this share of all organs, in %", target),
      h("div.row.end", {}, action("Cancel", "", () => dialog.close()), save));
    dialog.showModal();
  };
  return { element: dialog, ask };
}
