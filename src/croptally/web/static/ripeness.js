// The Ripeness tab: cutting the colour index into classes, by moving a cut or by correcting examples.
import { call } from "./api.js";
import { action, dot, field, fill, h, list, number, toast } from "./dom.js";
import { dialog } from "./forms.js";
import { startJob } from "./jobs.js";
import { portrait } from "./parts.js";

const BINS = 50;
const SLOP_PIXELS = 3;
const TILES = 16; // of each class
const isCounted = (organ) => organ.review !== "rejected" && organ.review !== "behind" && organ.ripeness !== null;

export const classColour = (index, classes) => `hsl(${115 - (110 * index) / (classes.length - 1)} 68% 46%)`;
export const hasRipeness = (store) => [...store.organs.values()].some((organ) => organ.ripeness !== null);

export function ripenessTab(store, signal) {
  const { selection } = store;
  const [bars, sliders, legend, groups] = [h("div.histogram"), h("div.cuts"), h("p.row"), h("div.stack")];
  const [heading, buttons] = [h("h2"), h("div.buttons.stages")];
  const names = h("input", { required: true });
  const naming = dialog("Classes of ripeness", "Save", rename, field("Their names, the least ripe first, with commas between", names));
  const forFarm = action("Use for the whole farm", "", useForFarm, { hidden: !store.run.in_farm });
  const classes = () => store.cuts.classes;
  const values = () => [...sliders.children].map((slider) => slider.valueAsNumber);
  const rankAt = (ripeness, cuts) => cuts.filter((cut) => ripeness >= cut).length;
  const chosen = () => selection.ids.filter((id) => store.organs.has(id) && isCounted(store.organs.get(id)));
  let [ranked, isMoving] = [[], false];

  function rename() {
    const typed = names.value.split(/[,;，、]/).map((name) => name.trim()).filter(Boolean);
    if (new Set(typed.map((name) => name.toLowerCase())).size < Math.max(typed.length, 2)) throw new Error("Give two or more different names.");
    store.correct({ action: "cuts", classes: typed, cuts: typed.length === classes().length ? store.cuts.values : [] });
  }

  function setClass(name) {
    const organs = chosen();
    if (!name || !organs.length) return;
    const isFirst = !store.run.totals.cuts && !store.waiting.some((each) => each.action === "cuts");
    if (isFirst && store.run.farm_cuts) store.correct({ action: "cuts", classes: classes(), cuts: store.cuts.values });
    store.correct({ action: "class", organs, name });
  }

  async function useForFarm() {
    await call("PUT", "/farm/cuts", { classes: classes(), cuts: values() });
    await startJob({ kind: "farm" }); // a rule that picks from a class has moved with it
    await store.refresh();
    toast("The farm now has these classes. Its harvest rule can pick from one.");
  }

  function slider(index) {
    const input = h("input", { type: "range", min: 0, max: 1, step: "any", value: store.cuts.values[index], ariaLabel: `Cut between ${classes()[index]} and ${classes()[index + 1]}` });
    const move = (to) => {
      const [low = 0, high = 1] = [values()[index - 1], values()[index + 1]];
      input.value = Math.min(Math.max(Math.round(to * 100) / 100, low), high);
      draw();
    };
    const save = () => store.correct({ action: "cuts", classes: classes(), cuts: values() });
    // A tap, or a swipe that scrolls the page, moves nothing.
    let [isMeant, from] = [true, 0];
    const restore = () => { input.value = store.cuts.values[index]; };
    input.onpointerdown = ({ clientX }) => { [isMoving, isMeant, from] = [true, false, clientX]; };
    input.onpointermove = ({ clientX }) => { isMeant ||= isMoving && Math.abs(clientX - from) > SLOP_PIXELS; };
    input.onpointerup = () => { isMoving = false; };
    input.onpointercancel = () => { isMoving = isMeant = false; update(); };
    input.onkeydown = () => { isMeant = true; };
    input.oninput = () => (isMeant ? move(input.valueAsNumber) : restore());
    input.onchange = () => (isMeant ? save() : restore());
    return input;
  }

  function update() {
    ranked = [...store.organs.values()].filter(isCounted).sort((a, b) => a.ripeness - b.ripeness);
    list(sliders, store.cuts.values.map((_, index) => index), slider, (index) => `${index} ${classes()}`);
    if (!isMoving && !store.waiting.length) store.cuts.values.forEach((value, index) => { sliders.children[index].value = value; });
    list(buttons, classes(), (name) => {
      const index = classes().indexOf(name);
      return action([dot(classColour(index, classes())), name], index < 9 && String(index + 1), () => setClass(name));
    }, (name) => `${name} ${classes()}`);
    const organs = chosen();
    for (const button of buttons.children) button.disabled = !organs.length;
    heading.textContent = organs.length > 1 ? `These ${number(organs.length)} are` : organs.length ? `#${organs[0]} is` : "Choose one that is in the wrong class";
    draw();
  }

  function draw() {
    const [cuts, { examples }] = [values(), store.run.totals];
    const heights = Array(BINS).fill(0);
    for (const { ripeness } of ranked) heights[Math.min(Math.floor(ripeness * BINS), BINS - 1)] += 1;
    const top = Math.max(...heights, 1);
    fill(bars, heights.map((height, bin) => h("i", { style: { height: `${(100 * height) / top}%`, "--c": classColour(rankAt((bin + 0.5) / BINS, cuts), classes()) } })));
    const members = classes().map((name, rank) => ranked.filter((organ) => (examples[organ.id] ?? classes()[rankAt(organ.ripeness, cuts)]) === name));
    fill(legend, classes().map((name, rank) => h("span", {}, dot(classColour(rank, classes())), `${name} `,
      h("b", {}, number(members[rank].length)), rank > 0 && h("span.note", {}, ` from ${+cuts[rank - 1].toFixed(2)}`))));
    list(groups, classes(), (name) => h("section.group", {}, h("h3", {}, name), h("div.tiles", { role: "listbox", ariaMultiSelectable: true, ariaLabel: name })));
    members.forEach((organs, rank) => {
      const distance = (organ) => Math.min(...[cuts[rank - 1], cuts[rank]].map((cut) => (cut === undefined ? 2 : Math.abs(organ.ripeness - cut))));
      const shown = new Set(organs.toSorted((a, b) => selection.ids.includes(b.id) - selection.ids.includes(a.id) || distance(a) - distance(b)).slice(0, TILES));
      const grid = list(groups.children[rank].lastChild, organs.filter((organ) => shown.has(organ)), tile, (organ) => `${organ.id} ${organ.id in examples}`);
      grid.style.setProperty("--c", classColour(rank, classes()));
      for (const each of grid.children) each.ariaSelected = selection.ids.includes(each.organ.id);
      groups.children[rank].hidden = !organs.length;
    });
  }

  function tile(organ) {
    const onclick = (event) => (event.ctrlKey || event.metaKey ? selection.toggle(organ.id) : selection.choose(organ.id));
    const isExample = organ.id in store.run.totals.examples;
    return h(isExample ? "div.tile.checked" : "div.tile", { role: "option", ariaLabel: `#${organ.id}, ripeness ${organ.ripeness}`, organ, onclick },
      store.run.cover && portrait(store, organ), h("small", {}, String(organ.id)), h("p", {}, h("span", {}, organ.ripeness.toFixed(2)), isExample && h("span", {}, "✓")));
  }

  function step(by) {
    const ids = [...groups.querySelectorAll(".tile")].map((each) => each.organ.id);
    selection.move(ids[Math.min(Math.max(ids.indexOf(selection.current) + by, 0), ids.length - 1)] ?? null);
  }

  selection.setMode({});
  selection.choose();
  for (const source of [store, selection]) source.addEventListener("change", update, { signal });
  update();

  const element = h("div.split", {},
    h("div.card.stack", {},
      h("div.row.between", {}, h("div", {}, h("h2", {}, "Ripeness, by colour"), h("p.note", {}, "Drag a cut, or put a few in their right class and the cuts follow.")),
        h("div.row", {}, action("Classes", "", () => { names.value = classes().join(", "); naming.showModal(); }), forFarm)),
      h("div", {}, bars, sliders), legend, h("p.note", {}, "Those nearest a cut are shown."), groups, naming),
    h("aside.card.inspector", {}, heading, buttons));
  const keys = {
    ...Object.fromEntries(Array.from({ length: 9 }, (_, index) => [index + 1, () => setClass(classes()[index])])),
    ArrowLeft: () => step(-1), ArrowRight: () => step(1), Escape: () => selection.choose(),
  };
  return { element, keys };
}
