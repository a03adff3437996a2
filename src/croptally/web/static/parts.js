// What the Gallery and Frames tabs share. A box is [left, top, right, bottom] in source pixels.
import { h } from "./dom.js";

export const area = (box) => Math.max(box[2] - box[0], 0) * Math.max(box[3] - box[1], 0);
export const longSide = (box) => Math.max(box[2] - box[0], box[3] - box[1]);
export const centre = (box) => [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];

export function overlap(a, b) {
  const shared = area([Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.min(a[2], b[2]), Math.min(a[3], b[3])]);
  return shared / (area(a) + area(b) - shared);
}

/** Put an element where a box is, within a parent that shows the area `view`. */
export function placeOver(element, [left, top, right, bottom], view = [0, 0, 1, 1]) {
  const [width, height] = [view[2] - view[0], view[3] - view[1]];
  const shares = { left: (left - view[0]) / width, top: (top - view[1]) / height, width: (right - left) / width, height: (bottom - top) / height };
  for (const [name, share] of Object.entries(shares)) element.style[name] = `${share * 100}%`;
  return element;
}

/** The address of an added organ's picture changes when its box is moved. */
export function portrait(store, organ) {
  const src = store.url(`organs/${organ.id}.jpg${organ.review === "added" ? `?${store.run.totals.revision}` : ""}`);
  return h("div.portrait", {}, h("img", { loading: "lazy", alt: "", draggable: false, src }), placeOver(h("i"), organ.mark));
}

export const bringIntoView = (element) => element?.scrollIntoView({ block: "nearest", inline: "nearest" });

/** An organ among its neighbours, which is what shows a duplicate or a wrong stage. */
export function closeUp(store, frame, id, box, onclick) {
  const [width, height] = store.run.size;
  const side = Math.min(Math.max(3.5 * longSide(box), Math.max(width, height) / 5), width, height);
  const [left, top] = centre(box).map((middle, axis) => Math.min(Math.max(middle - side / 2, 0), store.run.size[axis] - side));
  const view = [left, top, left + side, top + side];
  const outline = (organ, at, kind) => organ && placeOver(h(`div.box.${kind}`, { style: { "--c": store.colour(organ.stage) } }), at, view);
  return h("div.closeup", { onclick, title: "Open this frame" },
    placeOver(h("img", { src: store.url(`frames/${frame.frame}.jpg`), alt: "" }), [0, 0, width, height], view),
    Object.entries(frame.boxes).map(([other, theirs]) => Number(other) !== id && outline(store.organ(Number(other)), theirs, "faint")),
    outline(store.organ(id), box, "chosen"));
}
