// What the Organs and Frames tabs share. A box is [left, top, right, bottom] in source pixels.
import { action, dot, h } from "./dom.js";

export function stageButtons(store, chosen, onStage) {
  return h("div.buttons.stages", {}, store.stages.map(({ name, colour }, index) =>
    action(h("span", {}, dot(colour), name), index < 9 && String(index + 1), () => onStage(name), { "aria-pressed": name === chosen })));
}

export function stageKeys(store, onStage) {
  return Object.fromEntries(store.stages.slice(0, 9).map(({ name }, index) => [index + 1, () => onStage(name)]));
}

/** Put an element where a box is, within a parent that shows the area `view`. */
export function placeOver(element, [left, top, right, bottom], view) {
  const [width, height] = [view[2] - view[0], view[3] - view[1]];
  const shares = { left: (left - view[0]) / width, top: (top - view[1]) / height, width: (right - left) / width, height: (bottom - top) / height };
  for (const [name, share] of Object.entries(shares)) element.style[name] = `${share * 100}%`;
  return element;
}

export function boxElement(store, id, classes = "") {
  const stage = store.organs.get(id)?.stage ?? store.stages[0].name;
  return h(`div.box${classes}`, { style: { "--c": store.colour(stage) } }, h("span", {}, `${id} ${stage}`));
}

/** An organ among its neighbours, which is what shows a duplicate or a wrong stage. */
export function closeUp(store, frame, id, box, onclick) {
  const [width, height] = store.run.size;
  const wanted = Math.max(3.5 * Math.max(box[2] - box[0], box[3] - box[1]), Math.max(width, height) / 5);
  const side = Math.min(wanted, width, height);
  const start = (low, high, length) => Math.min(Math.max((low + high - side) / 2, 0), length - side);
  const [left, top] = [start(box[0], box[2], width), start(box[1], box[3], height)];
  const view = [left, top, left + side, top + side];
  const others = Object.entries(frame.boxes).filter(([other]) => Number(other) !== id);
  return h("div.closeup", { onclick, title: "Open this frame" },
    placeOver(h("img", { src: store.url(`frames/${frame.frame}.jpg`), alt: "" }), [0, 0, width, height], view),
    others.map(([other, theirs]) => placeOver(boxElement(store, Number(other), ".faint"), theirs, view)),
    placeOver(boxElement(store, id, ".chosen"), box, view));
}
