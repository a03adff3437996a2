// The picture that boxes are drawn on. It reports gestures, and knows nothing of the server.
import { fill, h } from "./dom.js";
import { boxElement, placeOver } from "./parts.js";

const DRAG_PIXELS = 5;
const CORNERS = { nw: [0, 1], ne: [2, 1], sw: [0, 3], se: [2, 3] }; // the edges that each one moves

export const area = (box) => Math.max(box[2] - box[0], 0) * Math.max(box[3] - box[1], 0);
const holds = (box, [x, y]) => box[0] <= x && x <= box[2] && box[1] <= y && y <= box[3];
const upright = ([a, b, c, d]) => [Math.min(a, c), Math.min(b, d), Math.max(a, c), Math.max(b, d)];

export function overlap(a, b) {
  const shared = area([Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.min(a[2], b[2]), Math.min(a[3], b[3])]);
  return shared / (area(a) + area(b) - shared);
}

export function boxEditor(store, { onPick, onDraw, onMove }) {
  const [width, height] = store.run.size;
  const whole = [0, 0, width, height];
  const image = h("img", { alt: "", draggable: false });
  const layer = h("div");
  const draft = h("div.box.draft", { hidden: true });
  const canvas = h("div.canvas", { style: { "--aspect": width / height } }, image, layer, draft);
  let boxes = new Map();
  let selected = null;

  function showDraft(box, colour) {
    draft.hidden = !box;
    if (colour) draft.style.setProperty("--c", colour);
    if (box) placeOver(draft, box, whole);
  }

  function show(frame, chosen, marked) {
    const url = store.url(`frames/${frame.frame}.jpg`);
    if (image.getAttribute("src") !== url) image.src = url;
    selected = chosen;
    boxes = new Map(Object.entries({ ...frame.expected, ...frame.boxes }).map(([id, box]) => [Number(id), box]));
    fill(layer, [...boxes].map(([id, box]) => {
      const element = boxElement(store, id, `${id in frame.boxes ? "" : ".expected"}${id === chosen || id === marked ? ".chosen" : ""}`);
      if (id === chosen) element.append(...Object.keys(CORNERS).map((corner) => h(`b.${corner}`)));
      return placeOver(element, box, whole);
    }));
  }

  function point(event) {
    const rect = canvas.getBoundingClientRect();
    const within = (share) => Math.min(Math.max(share, 0), 1);
    return [within((event.clientX - rect.left) / rect.width) * width, within((event.clientY - rect.top) / rect.height) * height];
  }

  canvas.onpointerdown = (down) => {
    if (down.button || !down.isPrimary) return;
    const start = point(down);
    const own = boxes.get(selected);
    const corner = CORNERS[down.target.className];
    // Shift draws even inside the selected box, where a drag would otherwise move it.
    const editing = own && !down.shiftKey && (corner || holds(own, start));
    let box = null;
    canvas.setPointerCapture(down.pointerId);

    canvas.onpointermove = (move) => {
      if (!box && Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) < DRAG_PIXELS) return;
      const now = point(move);
      const moved = (edge, index) => (!corner || corner.includes(index) ? edge + now[index % 2] - start[index % 2] : edge);
      box = upright(editing ? own.map(moved) : [...start, ...now]);
      showDraft(box);
    };
    canvas.onpointercancel = () => {
      canvas.onpointermove = canvas.onpointerup = null;
      showDraft(null);
    };
    canvas.onpointerup = () => {
      canvas.onpointercancel();
      if (box) return editing ? onMove(selected, box) : onDraw(box);
      // The smallest box under the pointer, or the next one when that is selected already.
      const under = [...boxes].filter(([, each]) => holds(each, start)).sort((a, b) => area(a[1]) - area(b[1])).map(([id]) => id);
      return onPick(under[(under.indexOf(selected) + 1) % under.length] ?? null);
    };
  };

  const element = h("div.viewport", {}, canvas);
  const zoom = (times) => canvas.style.setProperty("--zoom", times);
  return { element, show, showDraft, zoom };
}
