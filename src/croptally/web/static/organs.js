// The Gallery: reviewing one by one. A corrected tile stays where it is until the order is chosen again.
import { get } from "./api.js";
import { action, clock, dot, fill, h, number, percent, plural, relabel } from "./dom.js";
import { kept } from "./forms.js";
import { bringIntoView, closeUp, portrait } from "./parts.js";
import { verdicts } from "./verdicts.js";

const byDoubt = (a, b) => a.certainty - b.certainty;
const ORDERS = {
  doubt: ["Doubtful first", byDoubt],
  stage: ["By stage", byDoubt],
  row: ["Along the row", (a, b) => (a.position ?? a.seconds) - (b.position ?? b.seconds)],
};
const FIRST_TILES = 120; // of each group; "Show more" adds the rest in larger steps
const isOut = (organ) => organ.review === "rejected" || organ.review === "behind";

export function organsTab(store, signal, place) {
  const { selection } = store;
  const [galleries, picture, facts] = [h("div.stack"), h("div.picture"), h("p.note")];
  const tiles = new Map();
  const reveals = new Map(); // by group, what shows its first so many tiles
  const panel = verdicts(store, { moveOn });
  const order = kept(h("select", { ariaLabel: "Order" }, Object.entries(ORDERS).map(([value, [title]]) => h("option", { value }, title))), "order");
  const several = action("Choose several", "", () => selection.setMode({ several: !selection.several }));
  const toFrame = action("Frame", "F", openFrame, { hidden: !store.run.cover });
  const restoreAll = action("", "", () => store.correct({ action: "restore" }));
  const inspector = h("aside.card.inspector", {}, panel.asking, picture, h("div", {}, panel.heading, facts), panel.stages,
    h("div.buttons", {}, Object.values(panel.buttons), toFrame),
    h("p.note.keys", {}, "Arrows move. Space, Ctrl-click or Shift-click chooses several."));
  let groups = store.place.groups;
  let pictured;

  const groupOf = (id) => groups.find((group) => group.ids.includes(id));
  const sequence = (among = groups) => among.flatMap((group) => group.ids).filter((id) => store.organs.has(id));

  function arrange() {
    const organs = [...store.organs.values()].sort(ORDERS[order.value][1]);
    const group = (kind, stage, test) => ({ kind, stage, shown: FIRST_TILES, ids: organs.filter(test).map((organ) => organ.id) });
    groups = store.place.groups = [
      ...(order.value === "stage" ? store.stages.map(({ name }) => group("counted", name, (o) => o.stage === name && !isOut(o)))
        : [group("counted", null, (organ) => !isOut(organ))]),
      ...["behind", "rejected"].map((kind) => group(kind, null, (organ) => organ.review === kind)),
    ];
    draw();
  }

  function draw() {
    tiles.clear();
    fill(galleries,
      !sequence(groups.filter((group) => group.kind === "counted")).length && h("p.empty", {}, "Nothing was counted. What was missed can be added under Frames."),
      groups.filter((group) => group.ids.length).map(drawGroup));
  }

  function drawGroup(group) {
    const { kind, stage, ids } = group;
    const title = { behind: "Left out, in farther rows", rejected: "Rejected" }[kind] ?? stage;
    const grid = h("div.tiles", { role: "listbox", ariaMultiSelectable: true, ariaLabel: title ?? store.run.noun });
    const more = action("", "", () => reveal(group.shown + 5 * FIRST_TILES));
    function reveal(count) {
      group.shown = count;
      for (const id of ids.slice(grid.children.length, count)) {
        grid.append(tiles.set(id, h("div.tile", { role: "option", onclick: (event) => click(id, event) })).get(id));
        paint(id);
      }
      relabel(more, ids.length > count && `Show more (${number(ids.length - count)} left)`);
    }
    reveals.set(group, reveal);
    reveal(group.shown);
    return h(`section.group.${kind}-group`, {},
      title && h("div.row.between", {}, h("h3", {}, stage && dot(store.colour(stage)), title), kind === "behind" && restoreAll), grid, more);
  }

  function paint(id) {
    const [tile, organ] = [tiles.get(id), store.organs.get(id)];
    tile.hidden = !organ;
    if (!organ || tile.organ === organ) return;
    tile.organ = organ;
    const verdict = organ.review === "rejected" ? "✕" : organ.review && !isOut(organ) ? "✓" : percent(organ.certainty);
    const image = store.run.cover && ((organ.review !== "added" && tile.querySelector(".portrait")) || portrait(store, organ));
    fill(tile, image, h("small", {}, String(id)), h("p", {}, h("span", {}, organ.stage), h("span", {}, verdict)));
    tile.style.setProperty("--c", store.colour(organ.stage));
    tile.className = `tile ${organ.doubtful ? "doubtful" : organ.review}`;
    tile.title = tile.ariaLabel = `#${id}, ${organ.stage}`;
  }

  function update() {
    const { current, twin } = selection;
    const known = new Set(groups.flatMap((group) => group.ids));
    const news = [...store.organs.values()].filter((organ) => !known.has(organ.id));
    for (const organ of news) groups.find(({ kind, stage }) => (isOut(organ) ? kind === organ.review : (stage ?? organ.stage) === organ.stage)).ids.push(organ.id);
    if (news.length) draw();
    const group = groupOf(current);
    if (group && !tiles.has(current)) reveals.get(group)(group.ids.indexOf(current) + FIRST_TILES);
    const [chosen, waiting] = [new Set([...selection.ids, twin]), store.waitingIds];
    for (const [id, tile] of tiles) {
      paint(id);
      for (const [state, is] of [["ariaSelected", chosen.has(id)], ["ariaCurrent", id === current], ["ariaBusy", waiting.has(id)]]) {
        if (tile[state] !== String(is)) tile[state] = is;
      }
    }
    const { left_out: leftOut } = store.run.totals;
    relabel(restoreAll, leftOut > 0 && `Restore all ${number(leftOut)}`);
    several.ariaPressed = selection.several;
    inspect(store.organs.get(selection.held.size === 1 ? selection.ids[0] : current));
  }

  function inspect(organ) {
    panel.update();
    inspector.hidden = !store.organs.size;
    toFrame.disabled = !organ;
    facts.textContent = !organ || selection.ids.length > 1 ? "" : [
      (!isOut(organ) && organ.review) || `${percent(organ.certainty)} sure`, `seen ${plural(organ.sightings, "time")}`,
      `at ${organ.metres === null ? clock(organ.seconds) : `${organ.metres.toFixed(1)} m`}`,
      organ.width_mm && `${Math.round(organ.width_mm)} mm wide`, organ.ripeness !== null && `ripeness ${organ.ripeness.toFixed(2)}`,
    ].filter(Boolean).join(" · ");
    if (organ !== pictured) showPicture(pictured = organ);
    if (selection.current > 0 && location.hash.split("/")[3] !== "frames") replaceHash(`#${store.path}/organs/${selection.current}`);
  }

  function replaceHash(hash) {
    if (location.hash !== hash && location.hash.startsWith(`#${store.path}`)) history.replaceState(null, "", hash);
  }

  /** Its own picture at once, so that a verdict is never given on the one before. */
  async function showPicture(organ) {
    fill(picture, store.run.cover && h("div.closeup", {}, organ && portrait(store, organ)));
    const [best] = organ && store.run.cover ? await get(`${store.path}/organs/${organ.id}/sightings`) : [];
    const frame = best?.box && organ === pictured && await get(`${store.path}/frames/${best.frame}`);
    if (!frame) return;
    const close = closeUp(store, frame, organ.id, frame.expected[organ.id] ?? best.box, openFrame);
    close.querySelector("img").onload = () => organ === pictured && fill(picture, close);
  }

  const follow = () => bringIntoView(tiles.get(selection.current));

  function click(id, event) {
    if (!event.shiftKey || selection.current === null || selection.twin !== null) return panel.pick(id, event);
    const ids = sequence();
    const [from, to] = [ids.indexOf(selection.current), ids.indexOf(id)];
    return selection.extend(from < to ? ids.slice(from, to + 1) : ids.slice(to, from + 1).reverse());
  }

  function step(by) {
    const ids = sequence();
    selection.move(ids[Math.min(Math.max(ids.indexOf(selection.current) + by, 0), ids.length - 1)] ?? null);
    follow();
  }

  /** Never from the counted into the others, which a run of confirmations would restore. */
  function moveOn(judged) {
    const { kind } = groupOf(judged.at(-1)) ?? {};
    const [ids, done] = [sequence(groups.filter((group) => group.kind === kind)), new Set(judged)];
    selection.suggest(ids[ids.findLastIndex((id) => done.has(id)) + 1] ?? judged.at(-1));
    follow();
  }

  function openFrame() {
    if (pictured && store.run.cover) location.hash = `#${store.path}/frames/-${pictured.id}`;
  }

  const columns = () => getComputedStyle(tiles.get(selection.current)?.parentElement ?? galleries).gridTemplateColumns.split(" ").length;

  order.addEventListener("change", () => { order.blur(); arrange(); update(); });
  for (const source of [store, selection]) source.addEventListener("change", update, { signal });
  store.addEventListener("reveal", ({ detail: { frame } }) => {
    if (frame) location.hash = `#${store.path}/frames/${frame}`;
    else follow();
  }, { signal });

  if (groups) draw();
  else arrange();
  const wanted = place === "behind" ? sequence(groups.filter((group) => group.kind === place))[0] : Number(place);
  if (store.organs.has(wanted) && wanted !== selection.current) selection.suggest(wanted);
  else if (selection.current === null) selection.suggest(sequence(groups.filter((group) => group.kind === "counted"))[0] ?? null);
  update();

  const keys = {
    ...panel.keys,
    ArrowLeft: () => step(-1),
    ArrowRight: () => step(1),
    ArrowUp: () => step(-columns()),
    ArrowDown: () => step(columns()),
    Delete: panel.keys.x,
    f: openFrame,
  };
  const element = h("div.split", {}, h("div.card.stack", {}, h("div.row.between", {}, order, several), galleries), inspector);
  return { element, keys, arrive: () => place === "behind" && tiles.get(wanted)?.scrollIntoView({ block: "center" }) };
}
