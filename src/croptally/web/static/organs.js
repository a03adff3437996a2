// Reviewing organ by organ. A corrected tile stays where it is until the order is chosen again.
import { get } from "./api.js";
import { action, clock, dot, fill, h, number, percent, plural, toast } from "./dom.js";
import { closeUp, stageButtons, stageKeys } from "./parts.js";

const ORDERS = {
  doubt: ["Doubtful first", (a, b) => a.certainty - b.certainty],
  row: ["Along the row", (a, b) => (a.position ?? a.seconds) - (b.position ?? b.seconds)],
};
const FIRST_TILES = 120; // of each stage; "Show more" adds the rest in larger steps

export function organsTab(store, signal, place) {
  const galleries = h("div.stack");
  const inspector = h("aside.card.inspector");
  const picture = h("div");
  const tiles = new Map();
  const held = new Set(); // chosen together with the current one
  let groups = [];
  let current = null;
  let merging = null; // the organ that waits for its twin
  const order = h("select", { "aria-label": "Order", onchange: () => { order.blur(); arrange(); } },
    Object.entries(ORDERS).map(([value, [title]]) => h("option", { value }, title)));

  const targets = () => [...new Set([...held, current])].filter((id) => store.organs.has(id));
  const sequence = () => groups.flatMap((group) => group.ids).filter((id) => store.organs.has(id));

  function arrange() {
    const organs = [...store.organs.values()].sort(ORDERS[order.value][1]);
    const isOut = (organ) => organ.review === "rejected";
    tiles.clear();
    groups = [
      ...store.stages.map((stage) => newGroup([dot(stage.colour), stage.name], organs.filter((o) => o.stage === stage.name && !isOut(o)))),
      newGroup("Rejected", organs.filter(isOut)),
    ].filter((group) => group.ids.length);
    fill(galleries, groups.map((group) => group.element), !groups.length && h("p.empty", {}, "Nothing was counted. Organs can be added under Frames."));
    select(store.organs.has(current) ? current : sequence()[0] ?? null, false);
  }

  function newGroup(title, organs) {
    const ids = organs.map((organ) => organ.id);
    const grid = h("div.tiles", { role: "listbox", "aria-multiselectable": true, "aria-label": "Organs" });
    const more = action("", "", () => reveal(grid.children.length + 5 * FIRST_TILES));
    function reveal(count) {
      for (const id of ids.slice(grid.children.length, count)) {
        grid.append(tiles.set(id, h("div.tile", { role: "option", onclick: (event) => click(id, event) })).get(id));
        paint(id);
      }
      fill(more, `Show more (${number(ids.length - grid.children.length)} left)`).hidden = grid.children.length >= ids.length;
    }
    reveal(FIRST_TILES);
    return { ids, reveal, element: h("section.group", {}, h("h3", {}, title), grid, more) };
  }

  function paint(id) {
    const [tile, organ] = [tiles.get(id), store.organs.get(id)];
    if (!tile) return;
    tile.hidden = !organ;
    if (!organ) return;
    const verdict = organ.review === "rejected" ? "✕" : organ.review ? "✓" : percent(organ.certainty);
    const image = store.run.cover && (tile.querySelector("img") ?? h("img", { loading: "lazy", alt: "", draggable: false, src: store.url(`organs/${id}.jpg`) }));
    fill(tile, image, h("p", {}, String(id), h("span", {}, verdict)));
    tile.style.setProperty("--c", store.colour(organ.stage));
    tile.className = `tile ${organ.doubtful ? "doubtful" : organ.review}`;
    tile.ariaLabel = `Organ ${id}, ${organ.stage}`;
    tile.ariaSelected = id === current || id === merging || held.has(id);
    tile.ariaCurrent = id === current;
  }

  function select(id, scroll = true) {
    const before = current;
    current = id;
    const group = groups.find((each) => each.ids.includes(id));
    if (group && !tiles.has(id)) group.reveal(group.ids.indexOf(id) + FIRST_TILES);
    [before, id].forEach(paint);
    if (scroll) tiles.get(id)?.scrollIntoView({ block: "nearest" });
    inspect();
    showPicture(id);
  }

  function release() {
    const ids = [...held, merging];
    held.clear();
    merging = null;
    ids.forEach(paint);
    inspect();
  }

  function click(id, event) {
    if (merging !== null && id !== merging) {
      select(id);
      return merge();
    }
    if (event.shiftKey) {
      const ids = sequence();
      const [from, to] = [ids.indexOf(current), ids.indexOf(id)].sort((a, b) => a - b);
      for (const each of ids.slice(Math.max(from, 0), to + 1)) paint(held.add(each) && each);
    } else if (event.ctrlKey || event.metaKey) {
      held.add(current).add(id);
    } else {
      release();
    }
    return select(id);
  }

  function step(by) {
    const ids = sequence();
    select(ids[Math.min(Math.max(ids.indexOf(current) + by, 0), ids.length - 1)] ?? null);
  }

  const columns = () => getComputedStyle(tiles.get(current)?.parentElement ?? galleries).gridTemplateColumns.split(" ").length;

  /** Moves on at once, so that the next key is for the next organ however slow the answer is. */
  function judge(correction) {
    const organs = targets();
    if (!organs.length) return;
    release();
    step(1);
    store.correct({ ...correction, organs });
  }

  async function merge() {
    const organs = [...new Set([merging, ...targets()])].filter((id) => id !== null);
    if (organs.length < 2) {
      merging = merging === null ? current : null;
      return inspect();
    }
    release();
    await store.correct({ action: "merge", organs });
    select(organs[0]);
    return toast(`${organs.join(" and ")} now count as one`);
  }

  async function openFrame() {
    const [best] = current === null ? [] : await get(`${store.path}/organs/${current}/sightings`);
    if (best && store.run.cover) location.hash = `#${store.path}/frames/${best.frame}-${current}`;
  }

  async function showPicture(id) {
    const [best] = id === null || !store.run.cover ? [] : await get(`${store.path}/organs/${id}/sightings`);
    const frame = best && id === current && await get(`${store.path}/frames/${best.frame}`);
    if (id !== current) return;
    const alone = id !== null && store.run.cover && h("div.closeup", {}, h("img.alone", { src: store.url(`organs/${id}.jpg`), alt: "" }));
    fill(picture, frame ? closeUp(store, frame, id, best.box, openFrame) : alone);
  }

  const setStage = (stage) => judge({ action: "stage", stage });
  const confirm = () => (merging === null ? judge({ action: "confirm" }) : merge());
  const reject = () => judge({ action: "reject" });

  function inspect() {
    const organ = store.organs.get(current);
    inspector.hidden = !organ;
    if (!organ) return;
    const count = targets().length;
    const { row_metres: metres } = store.run;
    const where = metres && organ.position !== null ? `${(organ.position * metres).toFixed(1)} m` : clock(organ.seconds);
    const facts = [organ.review || `${percent(organ.certainty)} sure`, `seen ${plural(organ.sightings, "time")}`, `at ${where}`];
    fill(inspector, picture, h("div.stack", {},
      h("div", {}, h("h2", {}, count > 1 ? `${count} organs` : `Organ ${organ.id}`), h("p.note", {}, facts.join(" · "))),
      merging !== null && h("p.banner.good", {}, `Choose the organ that is the same as ${merging}.`),
      stageButtons(store, organ.review === "rejected" ? null : organ.stage, setStage),
      h("div.buttons", {},
        action(organ.review === "rejected" ? "Restore" : "Confirm", "Enter", confirm),
        action("Reject", "X", reject),
        action(count > 1 ? "Merge" : merging === null ? "Same as…" : "Cancel", "M", merge),
        store.run.cover && action("Frame", "F", openFrame)),
      h("p.note.keys", {}, "Arrows move. Space, Ctrl-click or Shift-click chooses several.")));
  }

  store.addEventListener("change", ({ detail: ids }) => {
    const known = new Set(groups.flatMap((group) => group.ids));
    if (ids.some((id) => store.organs.has(id) && !known.has(id))) return arrange();
    ids.forEach(paint);
    return select(store.organs.has(current) ? current : sequence()[0] ?? null, false);
  }, { signal });

  current = Number(place);
  arrange();
  const keys = {
    ...stageKeys(store, setStage),
    ArrowLeft: () => step(-1),
    ArrowRight: () => step(1),
    ArrowUp: () => step(-columns()),
    ArrowDown: () => step(columns()),
    " ": () => { held.delete(current) || held.add(current); inspect(); },
    Enter: confirm,
    x: reject,
    Delete: reject,
    m: merge,
    f: openFrame,
    Escape: release,
  };
  const element = h("div.split", {},
    h("div.card.stack", {}, h("div.row.between", {}, h("p.note", {}, "Choose an organ, then confirm or correct it."), order), galleries),
    inspector);
  return { element, keys };
}
