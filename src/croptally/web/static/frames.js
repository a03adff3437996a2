// Reviewing frame by frame: add what was missed, put boxes right, and mark the frame as reviewed.
import { get } from "./api.js";
import { action, clock, fill, h, plural, toast } from "./dom.js";
import { boxEditor, overlap } from "./editor.js";
import { stageButtons, stageKeys } from "./parts.js";

const SAME_ORGAN = 0.3; // a box that overlaps an expected one this much belongs to its organ
const ZOOMS = [1, 2, 4];

export function framesTab(store, signal, place = "") {
  const { frames, size } = store.run;
  const isCount = store.run.kind === "count";
  const isReviewed = (number) => store.run.totals.reviewed_frames.includes(number);
  const [wantedFrame, wantedOrgan] = place.split("-").map(Number);
  let index = Math.max(0, frames.findIndex(([number]) => (wantedFrame ? number === wantedFrame : !isReviewed(number))));
  let frame = null;
  let selected = wantedOrgan || null;
  let merging = null;
  let pen = store.stages[0].name; // the stage of the next new box
  let draft = null; // a box that the arrow keys are moving
  let zoom = 0;
  let loads = 0;

  const editor = boxEditor(store, { onPick: pick, onDraw: draw, onMove: setBox });
  const [bar, panel] = [h("div.row.between"), h("aside.card.inspector.plain")];
  const film = h("div.film", {}, frames.map(([number, seconds], at) =>
    h("button", { onclick: () => go(at), title: clock(seconds), tabIndex: -1 },
      h("img", { loading: "lazy", alt: `Frame ${at + 1}`, src: store.url(`frames/${number}.jpg`) }))));

  const here = () => frames[index][0];
  const boxOf = (id) => frame.boxes[id] ?? frame.expected[id];
  const isExpected = (id) => id in frame.expected;

  async function load() {
    const ticket = ++loads;
    const loaded = await get(`${store.path}/frames/${here()}`);
    if (ticket !== loads || signal.aborted) return;
    frame = loaded;
    if (!boxOf(selected)) selected = null;
    render();
  }

  function go(to) {
    if (to < 0 || to >= frames.length) return;
    [index, selected, draft] = [to, null, null];
    history.replaceState(null, "", `#${store.path}/frames/${here()}`);
    const thumb = film.children[index];
    film.scrollTo({ left: thumb.offsetLeft - (film.clientWidth - thumb.clientWidth) / 2 });
    load();
  }

  function pick(id) {
    [selected, draft] = [id, null];
    if (merging !== null && id !== null && id !== merging) merge();
    render();
  }

  function setBox(organ, box) {
    return store.correct({ action: "box", organ, frame: frame.frame, box });
  }

  /** Frames overlap, so a box on an organ that another frame counted must not count it again. */
  async function draw(box) {
    const add = { action: "add", frame: frame.frame, box, stage: pen };
    const [best] = Object.entries(frame.expected).map(([id, theirs]) => [overlap(box, theirs), Number(id)]).sort((a, b) => b[0] - a[0]);
    if (!best || best[0] < SAME_ORGAN) {
      [selected, draft] = [null, null];
      return store.correct(add);
    }
    await setBox(best[1], box);
    const anew = async () => {
      await store.correct({ action: "box", organ: best[1], frame: add.frame, box: null });
      await store.correct(add);
    };
    return toast(`That is organ ${best[1]}, already counted on another frame.`, { button: action("No, it is another", "", anew) });
  }

  function setStage(stage) {
    pen = stage;
    if (selected !== null) store.correct({ action: "stage", organs: [selected], stage });
    render();
  }

  function reject() {
    if (selected !== null) store.correct({ action: "reject", organs: [selected] });
  }

  function unbox() {
    if (!isCount) reject();
    else if (selected !== null && !isExpected(selected)) setBox(selected, null);
  }

  async function merge() {
    if (merging === null || selected === null || selected === merging) {
      merging = merging === null ? selected : null;
      return render();
    }
    const organs = [merging, selected];
    [selected, merging] = [merging, null];
    await store.correct({ action: "merge", organs });
    return toast(`${organs.join(" and ")} now count as one`);
  }

  function accept() {
    const box = draft;
    draft = null;
    if (box) selected === null ? draw(box) : setBox(selected, box);
    else if (merging !== null) merge();
    else if (selected !== null && isExpected(selected)) setBox(selected, boxOf(selected));
    render();
  }

  function toggleReviewed() {
    if (frame.frame !== here()) return; // the next frame is not on the screen yet
    const reviewed = !isReviewed(frame.frame);
    store.correct({ action: "frame", frame: frame.frame, reviewed });
    if (reviewed) go(index + 1);
  }

  function startDraft(id) {
    const half = Math.min(...size) / 16;
    selected = id;
    draft = id === null ? [size[0] / 2 - half, size[1] / 2 - half, size[0] / 2 + half, size[1] / 2 + half] : boxOf(id);
    render();
  }

  function arrow(event, x, y) {
    if (draft) {
      const pixels = Math.max(...size) / (event.repeat ? 100 : 300);
      const moved = draft.map((edge, side) => edge + (event.shiftKey && side < 2 ? 0 : [x, y][side % 2] * pixels));
      if (moved[2] - moved[0] > 2 && moved[3] - moved[1] > 2) editor.showDraft(draft = moved);
    } else if (x) {
      go(index + x);
    } else {
      const ids = Object.keys({ ...frame.boxes, ...frame.expected }).map(Number).sort((a, b) => boxOf(a)[0] - boxOf(b)[0]);
      selected = ids.at(selected === null ? Math.min(y, 0) : (ids.indexOf(selected) + y) % ids.length) ?? null;
      render();
    }
  }

  function nextZoom() {
    zoom = (zoom + 1) % ZOOMS.length;
    editor.zoom(ZOOMS[zoom]);
    render();
  }

  function render() {
    const organ = store.organs.get(selected);
    const reviewed = new Set(store.run.totals.reviewed_frames);
    const done = reviewed.has(frame.frame);
    editor.show(frame, selected, merging);
    editor.showDraft(draft, store.colour(organ?.stage ?? pen));
    frames.forEach(([number], at) => {
      film.children[at].classList.toggle("done", reviewed.has(number));
      film.children[at].ariaCurrent = at === index;
    });
    fill(bar,
      h("div.row", {},
        action("‹", "", () => go(index - 1), { disabled: index === 0, ariaLabel: "Previous frame" }),
        action("›", "", () => go(index + 1), { disabled: index === frames.length - 1, ariaLabel: "Next frame" }),
        h("h2", {}, `Frame ${index + 1} of ${frames.length}`), h("span.note", {}, clock(frames[index][1]))),
      h("div.row", {},
        action(`Zoom ${ZOOMS[zoom]}×`, "+", nextZoom),
        action(done ? "✓ Reviewed" : "Mark as reviewed", "R", toggleReviewed, { className: done ? "good" : "primary" })));
    fill(panel, h("div.stack", {},
      h("div", {},
        h("h2", {}, organ ? `Organ ${organ.id}` : "Draw a box as"),
        h("p.note", {}, organ ? (isExpected(selected) ? "Counted on another frame, and expected here." : "Drag it or its corners to fit.")
          : `Drag around ${isCount ? "an organ that was missed" : "each organ"}.`)),
      merging !== null && h("p.banner.good", {}, `Choose the organ that is the same as ${merging}, on any frame.`),
      draft && h("p.banner.good", {}, "Arrows move the box, Shift and arrows size it, and Enter keeps it."),
      stageButtons(store, organ?.stage ?? pen, setStage),
      organ && h("div.buttons", {},
        isExpected(selected) ? action("It is here", "Enter", accept) : action(isCount ? "Unbox" : "Delete", "Del", unbox, { title: "Remove the box from this frame" }),
        isCount && [action("Reject", "X", reject), action(merging === null ? "Same as…" : "Cancel", "M", merge)]),
      h("p.note", {}, `Mark a frame when every organ on it has a right box. ${plural(reviewed.size, "frame")} marked so far.`),
      isCount && h("p.note.keys", {}, "A dashed box is an organ that another frame counted."),
      h("p.note.keys", {}, "← → frames, ↑ ↓ boxes, N new box, E edit box.")));
  }

  store.addEventListener("change", load, { signal });
  const keys = {
    ...stageKeys(store, setStage),
    ArrowLeft: (event) => arrow(event, -1, 0),
    ArrowRight: (event) => arrow(event, 1, 0),
    ArrowUp: (event) => arrow(event, 0, -1),
    ArrowDown: (event) => arrow(event, 0, 1),
    Enter: accept,
    Escape: () => { merging = null; pick(null); },
    Delete: unbox,
    Backspace: unbox,
    x: reject,
    m: merge,
    n: () => startDraft(null),
    e: () => selected !== null && startDraft(selected),
    r: toggleReviewed,
    "+": nextZoom,
  };
  const tab = { element: h("div.split", {}, h("div.card.stack.tight", {}, bar, editor.element, film), panel) };
  load().then(() => { tab.keys = keys; });
  return tab;
}
