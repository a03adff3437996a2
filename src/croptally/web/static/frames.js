// Reviewing frame by frame: add what was missed, put boxes right, and mark the frame as reviewed.
import { get } from "./api.js";
import { action, clock, h, number, plural, relabel, toast } from "./dom.js";
import { takeDrawn } from "./drawing.js";
import { boxEditor } from "./editor.js";
import { longSide, overlap } from "./parts.js";
import { proposer } from "./proposer.js";
import { verdicts } from "./verdicts.js";
import { label } from "./words.js";

const ZOOMS = [1, 2, 4];
const NOTES = {
  counted: "Drag it or its corners to fit.",
  expected: "Counted on another frame, and expected here.",
  behind: "It hangs in a farther row.",
};

/** `wanted` is FRAME, FRAME-ID, or -ID for the frame that shows that organ best. */
export function framesTab(store, signal, wanted = "") {
  const { selection, run: { frames, size } } = store;
  const isCount = store.run.kind === "count";
  const place = store.place.frames ??= { frame: null, zoom: 0, pen: store.stages.toSorted((a, b) => b.count - a.count)[0].name, dismissed: new Set() };
  let frame = null; // what is on the screen, which is `place.frame` once that has arrived
  let marks = [];
  let proposal = null; // the chosen one, which is no organ yet
  let draft = null; // a box that the arrow keys are moving
  let isArmed = false;
  let loads = 0;

  const editor = boxEditor(size, { onPick: pick, onDraw: draw, onPlace: (at) => draw(boxAround(at)), onMove: move });
  const panel = verdicts(store, { onStage: setPen });
  const proposing = !isCount && proposer(store, signal, load);
  const [title, time, note, progress] = [h("h2"), h("span.note.roomy"), h("p.note.roomy"), h("p.note.roomy")];
  const back = action("‹", "", () => turn(-1), { className: "repeats", ariaLabel: "Previous frame" });
  const onward = action("›", "", () => turn(1), { className: "repeats", ariaLabel: "Next frame" });
  const zoom = action("", "+", nextZoom, { className: "repeats" });
  const [here, unboxing, adding] = [action("", "Enter", accept), action("", "Del", unbox), action("Add", "N", arm)];
  const [acceptAll, marking] = [action("", "A", addProposed), action("", "R", toggleReviewed)];
  const keyHint = h("p.banner.good", {}, "Arrows move the box, Shift and arrows size it, and Enter keeps it.");
  const film = h("div.film", {}, frames.map(([at, seconds], index) =>
    h("button", { onclick: () => go(at), title: clock(seconds), tabIndex: -1 },
      h("img", { loading: "lazy", alt: `Frame ${index + 1}`, src: store.url(`frames/${at}.jpg`) }))));

  const indexOf = (at) => frames.findIndex(([each]) => each === at);
  const chosenMark = () => (selection.held.size > 1 ? null : marks.find((mark) => mark.chosen && mark.id !== selection.twin));

  function reviewed() {
    const marked = new Set(store.run.totals.reviewed_frames);
    for (const each of store.waiting) if (each.action === "frame") marked[each.reviewed ? "add" : "delete"](each.frame);
    return marked;
  }

  /** The frame that is most worth reviewing next. */
  function nextFrame() {
    const [done, all, at] = [reviewed(), frames.map(([each]) => each), indexOf(place.frame) + 1];
    return [...store.run.totals.teaching_order, ...all.slice(at), ...all].find((each) => !done.has(each));
  }

  async function load() {
    const ticket = ++loads;
    const loaded = await get(`${store.path}/frames/${place.frame}`);
    if (ticket !== loads || signal.aborted) return false;
    frame = loaded;
    render();
    return true;
  }

  /** What is not on the new frame does not stay chosen, since a verdict would then go unseen. */
  async function go(at, keeps = false) {
    if (!keeps) selection.choose();
    [place.frame, proposal, draft] = [at, null, null];
    const thumb = film.children[indexOf(at)];
    film.scrollTo({ left: thumb.offsetLeft - (film.clientWidth - thumb.clientWidth) / 2 });
    await load();
    if (keeps) editor.follow();
  }

  function turn(by) {
    const [at] = frames[indexOf(place.frame) + by] ?? [];
    if (at) go(at);
  }

  async function bestFrame(id) {
    const [best] = await get(`${store.path}/organs/${id}/sightings`);
    if (!best?.box) toast(`${label(id)} was seen only between the stored frames. This is the nearest one.`);
    return best?.frame ?? place.frame ?? frames[0][0];
  }

  /** Lay a correction over the frame, so that a box stays where it was put while the server answers. */
  function overlay({ boxes, expected }, correction) {
    if (correction.frame !== frame.frame || !("box" in correction)) return { boxes, expected };
    return { boxes: { ...boxes, [correction.organ]: correction.box }, expected: { ...expected, [correction.organ]: null } };
  }

  function currentMarks() {
    const { boxes, expected } = store.waiting.reduce(overlay, frame);
    const chosen = new Set([...selection.ids, selection.twin]);
    const organs = [...Object.entries(expected), ...Object.entries(boxes)].flatMap(([key, box]) => {
      const organ = box && store.organ(Number(key));
      if (!organ || organ.review === "rejected") return [];
      const kind = organ.review === "behind" ? "behind" : boxes[key] ? "counted" : "expected";
      return { id: organ.id, box, kind, colour: store.colour(organ.stage), chosen: chosen.has(organ.id) };
    });
    const proposed = (reviewed().has(frame.frame) ? [] : frame.proposed)
      .map((each) => ({ ...each, name: `${frame.frame} ${each.box}`, kind: "proposed", colour: store.colour(each.stage) }))
      .filter(({ name, box }) => !place.dismissed.has(name) && organs.every((mark) => overlap(box, mark.box) < 0.3));
    return [...organs, ...proposed.map((mark) => ({ ...mark, chosen: mark.name === proposal }))];
  }

  function pick(mark, event = {}) {
    [proposal, draft] = [mark?.name ?? null, null];
    if (mark?.id) panel.pick(mark.id, event);
    else selection.choose();
  }

  function draw(box, stage = place.pen) {
    [isArmed, proposal, draft] = [false, null, null];
    selection.setMode({});
    if (frame) takeDrawn(store, frame.frame, marks, box, stage);
  }

  function move(mark, box, exact = true) {
    if (mark.kind === "proposed") return draw(box, mark.stage);
    if (mark.kind === "behind") return toast(`${label(mark.id)} is left out. Restore it before you fit its box.`);
    store.correct({ action: "box", organ: mark.id, frame: frame.frame, box, exact });
    proposal = null;
    return selection.choose(mark.id);
  }

  /** As large as the others. */
  function boxAround([x, y]) {
    const sides = marks.map((mark) => longSide(mark.box)).sort((a, b) => a - b);
    const half = (sides[sides.length >> 1] ?? Math.min(...size) / 8) / 2;
    return [x - half, y - half, x + half, y + half];
  }

  function setPen(stage) {
    const mark = chosenMark();
    place.pen = stage;
    if (mark?.kind === "proposed") queueMicrotask(() => draw(mark.box, stage));
    render();
  }

  function arm() {
    isArmed = !isArmed;
    pick(null);
  }

  function unbox() {
    const mark = chosenMark();
    if (mark?.kind === "proposed") {
      place.dismissed.add(mark.name);
      pick(null);
    } else if (mark && (!isCount || store.organ(mark.id).review === "added")) {
      panel.keys.x();
    } else if (mark?.kind === "counted") {
      move(mark, null);
    }
  }

  function accept() {
    const [box, mark] = [draft, chosenMark()];
    draft = null;
    if (box) return mark ? move(mark, box) : draw(box);
    if (selection.twin === null && (mark?.kind === "expected" || mark?.kind === "proposed")) return move(mark, mark.box, false);
    return panel.keys.Enter();
  }

  function addProposed() {
    const boxes = marks.filter((mark) => mark.kind === "proposed").map(({ box, stage }) => ({ box, stage }));
    if (boxes.length && !store.waiting.some((each) => each.boxes)) store.correct({ action: "add_many", frame: frame.frame, boxes });
  }

  function toggleReviewed() {
    if (frame?.frame !== place.frame) return; // the next frame is not on the screen yet
    const isDone = !reviewed().has(frame.frame);
    store.correct({ action: "frame", frame: frame.frame, reviewed: isDone });
    const next = isDone && nextFrame();
    if (next) go(next);
  }

  function startDraft(mark) {
    if (!mark) pick(null);
    draft = mark?.box ?? boxAround(editor.middle());
    render();
  }

  function arrow(event, x, y) {
    if (draft) {
      const pixels = Math.max(...size) / (event.repeat ? 100 : 300);
      const moved = draft.map((edge, side) => edge + (event.shiftKey && side < 2 ? 0 : [x, y][side % 2] * pixels));
      if (moved[2] - moved[0] > 2 && moved[3] - moved[1] > 2) editor.showDraft(draft = moved);
    } else if (x) {
      return turn(x);
    } else {
      const row = marks.toSorted((a, b) => a.box[0] - b.box[0]);
      const at = row.findIndex((mark) => (mark.id ? mark.id === selection.current : mark.chosen));
      const mark = row.at(at < 0 ? Math.min(y, 0) : (at + y) % row.length);
      proposal = mark?.name ?? null;
      selection.move(mark?.id ?? null);
    }
    return editor.follow();
  }

  function nextZoom() {
    place.zoom = (place.zoom + 1) % ZOOMS.length;
    editor.zoom(ZOOMS[place.zoom]);
    render();
  }

  function render() {
    if (!frame) return;
    marks = currentMarks();
    const [mark, done, index] = [chosenMark(), reviewed(), indexOf(frame.frame)];
    const proposed = marks.filter((each) => each.kind === "proposed").length;
    const isBoxless = mark?.kind === "expected" || mark?.kind === "proposed";
    editor.show(store.url(`frames/${frame.frame}.jpg`), marks, isArmed);
    editor.showDraft(draft, mark?.colour ?? store.colour(place.pen));
    frames.forEach(([at], each) => {
      film.children[each].classList.toggle("done", done.has(at));
      film.children[each].ariaCurrent = each === index;
    });
    title.textContent = `Frame ${index + 1} of ${frames.length}`;
    time.textContent = clock(frames[index][1]);
    [back.disabled, onward.disabled] = [index === 0, index === frames.length - 1];
    relabel(zoom, `${ZOOMS[place.zoom]}×`, { ariaLabel: `Zoom ${ZOOMS[place.zoom]}×` });
    panel.update(mark?.stage ?? place.pen);
    if (mark?.kind === "proposed") panel.heading.textContent = "Proposed as";
    if (isArmed) panel.heading.textContent = "Tap it, or drag around it";
    panel.buttons.confirm.hidden = panel.buttons.confirm.firstChild.textContent !== "Restore";
    panel.buttons.reject.hidden = panel.buttons.merge.hidden = !isCount || !selection.ids.length;
    relabel(here, isBoxless && (mark.id ? "It is here" : "Accept"));
    relabel(unboxing, (mark?.kind === "counted" || mark?.kind === "proposed") && (isCount ? "Unbox" : "Delete"));
    relabel(acceptAll, proposed > 0 && `Accept ${number(proposed)} proposed`);
    relabel(marking, done.has(frame.frame) ? "✓ Reviewed" : "Mark as reviewed", { className: done.has(frame.frame) ? "good" : "primary" });
    adding.ariaPressed = isArmed;
    keyHint.hidden = !draft;
    note.textContent = NOTES[mark?.kind] ?? `Drag around ${isCount ? "what was missed" : "each one"}. To start on another box, press Add or hold Shift.`;
    progress.textContent = `Mark a frame when everything on it has a right box. ${plural(done.size, "frame")} marked so far.`;
    const hash = `#${store.path}/frames/${frame.frame}${selection.current > 0 ? `-${selection.current}` : ""}`;
    if (location.hash !== hash && location.hash.startsWith(`#${store.path}`) && !/\/(organs|train)/.test(location.hash)) history.replaceState(null, "", hash);
  }

  let revision = store.run.totals.revision;
  store.addEventListener("change", () => {
    render();
    if (frame && revision !== store.run.totals.revision) load();
    ({ revision } = store.run.totals);
  }, { signal });
  selection.addEventListener("change", render, { signal });
  store.addEventListener("saved", ({ detail }) => frame && Object.assign(frame, overlay(frame, detail)), { signal });
  store.addEventListener("reveal", async ({ detail: { frame: at, organs } }) => {
    const isHere = !organs || organs.some((id) => id < 0 || marks.some((mark) => mark.id === id));
    const sightings = at || isHere ? [] : await get(`${store.path}/organs/${organs[0]}/sightings`);
    go(at ?? (sightings.find((each) => each.frame === place.frame) ?? sightings[0] ?? place).frame, true);
  }, { signal });
  editor.element.onscroll = () => { place.middle = editor.middle(); };

  async function open() {
    const [at, id] = wanted.split("-").map(Number);
    if (store.organs.has(id)) selection.choose(id);
    else if (!at) selection.choose();
    const first = indexOf(at) >= 0 ? at : store.organs.has(id) ? await bestFrame(id) : place.frame ?? nextFrame() ?? frames[0][0];
    await go(first, true);
  }

  const keys = {
    ...panel.keys,
    ArrowLeft: (event) => arrow(event, -1, 0),
    ArrowRight: (event) => arrow(event, 1, 0),
    ArrowUp: (event) => arrow(event, 0, -1),
    ArrowDown: (event) => arrow(event, 0, 1),
    Enter: accept,
    Escape: () => { isArmed = false; editor.abandon(); selection.setMode({}); pick(null); },
    Delete: unbox,
    Backspace: unbox,
    x: () => (proposal ? unbox() : panel.keys.x()),
    a: addProposed,
    n: () => startDraft(null),
    e: () => chosenMark() && startDraft(chosenMark()),
    r: toggleReviewed,
    "+": nextZoom,
  };
  const card = h("div.card.stack.tight.frame", {},
    h("div.row.between", {}, h("div.row", {}, back, onward, title, time), zoom), editor.element, film, proposing?.element);
  const element = h("div.split", {}, card,
    h("aside.card.inspector.plain", {}, panel.asking, h("div", {}, panel.heading, note), keyHint, panel.stages,
      h("div.buttons", {}, here, unboxing, Object.values(panel.buttons)),
      h("div.buttons.of-frame", {}, adding, acceptAll, marking), progress,
      h("p.note.keys", {}, isCount ? "A dashed box was counted on another frame. A grey one hangs in a farther row. " : "A dotted box is only proposed. ",
        "← → frames, ↑ ↓ boxes, E edits a box.")));
  const tab = {
    element,
    arrive() {
      editor.zoom(ZOOMS[place.zoom], place.middle);
      card.scrollIntoView({ block: matchMedia("(max-width: 860px)").matches ? "start" : "nearest" });
    },
  };
  tab.ready = open().then(() => { tab.keys = keys; });
  return tab;
}
