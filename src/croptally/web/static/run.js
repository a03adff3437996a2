// A run's page: its totals above three tabs. A tab is {element, keys, ready, arrive}.
import { call, download, watch } from "./api.js";
import { action, dot, exactPercent, field, fill, h, list, number, plural, sharesBar, startPage } from "./dom.js";
import { dialog } from "./forms.js";
import { framesTab } from "./frames.js";
import { newCropDialog } from "./home.js";
import { listenForKeys } from "./input.js";
import { startJob } from "./jobs.js";
import { organsTab } from "./organs.js";
import { hasRipeness, ripenessTab } from "./ripeness.js";
import { ruleFields } from "./rule.js";
import { RunStore } from "./store.js";
import { trainTab } from "./train.js";
import { describe } from "./words.js";

export async function runPage(id, signal) {
  const store = await RunStore.open(id);
  const isCount = store.run.kind === "count";
  const tabs = {
    ...(isCount && { organs: ["Gallery", organsTab] }),
    ...(isCount && hasRipeness(store) && { ripeness: ["Ripeness", ripenessTab] }),
    ...(store.run.frames.length && { frames: ["Frames", framesTab], train: [isCount ? h("span", {}, h("span.roomy", {}, "Fine-tune"), h("span.narrow", {}, "Tune")) : "Train", trainTab] }),
  };
  const [title, notices, body] = [h("h1.title"), h("div.stack"), h("div")];
  const links = h("nav.tabs", {}, Object.entries(tabs).map(([key, [words]]) => h("a", { href: `#/runs/${id}/${key}` }, words)));
  const turnButton = (turn, sign, words, key) => action([sign, h("span.roomy", {}, ` ${words}`)], key, () => store.turn(turn), { ariaLabel: words });
  const turns = { undo: turnButton("undo", "↶", "Undo", "Z"), redo: turnButton("redo", "↷", "Redo", "Y") };
  const [rule, naming] = [harvestDialog(store), nameDialog(store)];
  const teaching = !store.run.fits && newCropDialog(id);
  const totals = totalsCard(store, rule.ask);
  let tab = null;
  let leaving = new AbortController();

  function update() {
    const { run } = store;
    document.title = `${title.textContent = run.title} · croptally`;
    for (const [turn, button] of Object.entries(turns)) {
      const step = store.next(turn);
      Object.assign(button, { disabled: step === null, title: step ? `${button.ariaLabel}: ${describe(step, run.noun)}` : "" });
    }
    totals.update();
    list(notices, [!run.complete && "incomplete", run.warnings.length && run.warnings].filter(Boolean), notice).hidden = !notices.children.length;
  }

  async function show(wanted, place) {
    const name = Object.hasOwn(tabs, wanted) ? wanted : store.place.tab ?? Object.keys(tabs)[0];
    store.place.tab = name;
    leaving.abort();
    leaving = new AbortController();
    if (name !== wanted) history.replaceState(null, "", `#/runs/${id}/${name}`);
    for (const link of links.children) link.ariaCurrent = link.hash.endsWith(name);
    const opened = tabs[name][1](store, AbortSignal.any([signal, leaving.signal]), place);
    fill(body, (tab = opened).element);
    await opened.ready;
    return { name, arrive: opened.arrive };
  }

  const [undo, redo] = [() => store.turn("undo"), () => store.turn("redo")];
  const turnKeys = { z: undo, "Ctrl+z": undo, y: redo, "Ctrl+y": redo, "Shift+z": redo, "Ctrl+Shift+z": redo };
  listenForKeys(() => (store.place.tab === "train" ? {} : { ...tab?.keys, ...turnKeys }), signal);
  store.addEventListener("change", update, { signal });
  watch(signal, () => store.refresh().catch((error) => {
    if (error.status !== 404) throw error;
    leaving.abort();
    tab = null;
    fill(element, h("p.banner.bad", {}, `${store.run.title} has been removed or moved. `, h("a", { href: "/" }, "Back to the list")));
  }));
  update();

  const element = h("div.stack.wide", {},
    h("header.row.between", {},
      h("div.row", {}, h("a.brand", { href: startPage(), title: "Back" }, "croptally"), h("span.soft", {}, "/"), title),
      h("div.row", {},
        isCount && h("a.button.primary", { href: store.url("files/report.html"), target: "_blank" }, "Report"),
        moreMenu(store, naming.ask, signal))),
    totals.element, notices,
    teaching && h("p", {}, action("Teach it this crop", "", () => teaching.showModal(), { className: "primary" }), teaching),
    h("div.row.between.tabbar", {}, links, h("div.row", {}, Object.values(turns))),
    body, rule.element, naming.element);
  return { element, show };
}

function notice(warnings) {
  if (warnings === "incomplete") return h("p.banner.bad", {}, h("b", {}, "This count is incomplete. "), "It gives no verdict on the harvest.");
  return h("details.banner.warn", { open: warnings.length < 3 },
    h("summary", {}, plural(warnings.length, "warning")),
    warnings.map(([when, message]) => h("p", {}, h("b", {}, when), ` ${message}`)));
}

function totalsCard(store, askRule) {
  const isCount = store.run.kind === "count";
  const [figures, bar, behind] = [h("div.contents"), h("div"), h("a.note")];
  const ready = h("button.ready", { onclick: askRule, title: "Set when the row is ready" });
  const figure = (label, count, [low, high], id) => h("div", {}, h("p.note", {}, label),
    h("p", {}, h("b.medium", { id }, number(count)), isCount && low < high && h("span.note", {}, ` ${number(low)}–${number(high)}`)));

  function update() {
    const { totals, noun } = store.run;
    fill(figures,
      figure(isCount ? noun[0].toUpperCase() + noun.slice(1) : "Boxes", totals.total, totals.total_range, "total"),
      totals.stages.map((stage, index) => figure([dot(stage.colour), stage.name], stage.count, stage.range, `stage-${index}`)));
    fill(ready,
      h("span.note", {}, `Ready · target ${exactPercent(totals.ready_target)}`),
      totals.ready === null ? h("b", {}, "Pick by colour…")
        : h("span.row", {}, h("b.medium", {}, exactPercent(totals.ready_share)), h(totals.ready ? "span.pill.good" : "span.pill.warn", {}, totals.ready ? "Ready" : "Not yet")));
    ready.hidden = !isCount || (totals.ready === null && !(store.run.complete && hasRipeness(store)));
    fill(bar, sharesBar(totals.stages));
    fill(behind, `${number(totals.left_out)} left out, in farther rows`).hidden = !totals.left_out;
    if ([...store.organs.values()].some((organ) => organ.review === "behind")) behind.href = `#${store.path}/organs/behind`;
    else behind.removeAttribute("href"); // an older run has only their number
  }

  const element = h("section.card.totals", {}, h("div.figures", {}, figures, ready), bar,
    isCount && h("p.row.between", {}, h("span.note.roomy", {}, "Beside each count is its 90% range, for what the camera saw."), behind));
  return { element, update };
}

function moreMenu(store, rename, signal) {
  const file = (name, label) => action(label, "", () => download(`${store.path}/files/${name}`, `${store.run.title} ${name}`));
  const remove = async () => {
    if (!confirm(`Take ${store.run.title} off the list? Its files move to .croptally/removed.`)) return;
    await call("DELETE", store.path);
    location.hash = startPage();
  };
  const close = () => { menu.open = false; };
  const menu = h("details.menu", { onkeydown: (event) => event.key === "Escape" && close() }, h("summary.button", {}, "More"), h("div.card", { onclick: close },
    store.run.kind === "count" && [
      file("report.html", "Save the report"), file("organs.csv", "Every one (CSV)"),
      file("counts.json", "Counts (JSON)"), file("tracks.txt", "Tracks (MOT)"),
    ],
    action("Rename", "", rename), action("Remove from the list", "", remove)));
  addEventListener("pointerdown", (event) => menu.contains(event.target) || close(), { signal });
  return menu;
}

function nameDialog(store) {
  const name = h("input", { required: true, maxLength: 200 });
  const element = dialog("Rename", "Save", () => store.put("title", { title: name.value }), field("Name", name));
  return { element, ask: () => { name.value = store.run.title; element.showModal(); } };
}

/** A farm has one rule, so on its runs this sets the farm's. */
function harvestDialog(store) {
  const fields = ruleFields();
  async function save() {
    await store.put("harvest", fields.read());
    if (store.run.in_farm) await startJob({ kind: "farm" }); // brings the rule into the other reports
  }
  const element = dialog(store.run.in_farm ? "The farm's harvest rule" : "When is this row ready?", "Save", save, fields.element);
  function ask() {
    const { ready_ripeness: ripeness, ready_target: target } = store.run.totals;
    fields.show({ all: store.stages, ripeness, target, cuts: hasRipeness(store) ? store.cuts : null });
    element.showModal();
  }
  return { element, ask };
}
