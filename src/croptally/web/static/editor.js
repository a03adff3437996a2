// The picture that boxes are drawn on. It reports gestures, and knows nothing of the server.
//
// A press picks. A drag that starts on a box moves it, and one that starts on a handle sizes it.
// Any other drag draws, and so does every drag while the editor is armed. A finger's drag scrolls
// instead, unless the editor is armed or the box is the chosen one: app.css leaves it to the browser.
import { fill, h } from "./dom.js";
import { area, bringIntoView, centre, placeOver } from "./parts.js";

const DRAG_PIXELS = { mouse: 5, touch: 10 };
const FINGER_PIXELS = 14; // a tap this near a box is meant for it
const CORNERS = { nw: [0, 1], ne: [2, 1], sw: [0, 3], se: [2, 3] }; // the edges that each one moves

const distance = (box, [x, y]) => Math.hypot(Math.max(box[0] - x, 0, x - box[2]), Math.max(box[1] - y, 0, y - box[3]));
const upright = ([a, b, c, d]) => [Math.min(a, c), Math.min(b, d), Math.max(a, c), Math.max(b, d)];

/** It shows marks: {box, colour, kind, chosen}, and whatever the handlers need to know them by. */
export function boxEditor([width, height], { onPick, onDraw, onPlace, onMove }) {
  const whole = [0, 0, width, height];
  const image = h("img", { alt: "", draggable: false });
  const layer = h("div");
  const draft = h("div.box.draft", { hidden: true });
  const canvas = h("div.canvas", { style: { "--aspect": width / height } }, image, layer, draft);
  const element = h("div.viewport", {}, canvas);
  let marks = [];
  let isDragging = false;

  function showDraft(box, colour) {
    draft.hidden = !box;
    if (colour) draft.style.setProperty("--c", colour);
    if (box) placeOver(draft, box, whole);
  }

  function drawMarks() {
    if (isDragging) return; // taking away the element under a finger would end its drag
    const hasHandles = marks.filter((mark) => mark.chosen).length === 1;
    fill(layer, marks.map(({ box, colour, kind, chosen }) => placeOver(
      h(`div.box.${kind}${chosen ? ".chosen" : ""}`, { style: { "--c": colour } },
        chosen && hasHandles && Object.keys(CORNERS).map((corner) => h(`b.${corner}`))), box, whole)));
  }

  function show(url, newMarks, isArmed) {
    if (image.getAttribute("src") !== url) image.src = url;
    canvas.classList.toggle("armed", isArmed);
    marks = newMarks;
    drawMarks();
  }

  function point({ clientX, clientY }) {
    const rect = canvas.getBoundingClientRect();
    const within = (share) => Math.min(Math.max(share, 0), 1);
    return [within((clientX - rect.left) / rect.width) * width, within((clientY - rect.top) / rect.height) * height];
  }

  /** The marks at a point, the smallest first, or else the nearest one within a finger's reach. */
  function marksAt(at, isTouch) {
    const under = marks.filter((mark) => !distance(mark.box, at)).sort((a, b) => area(a.box) - area(b.box));
    const near = marks.filter((mark) => isTouch && distance(mark.box, at) < (FINGER_PIXELS * width) / canvas.clientWidth);
    return under.length ? under : near.sort((a, b) => distance(a.box, at) - distance(b.box, at)).slice(0, 1);
  }

  canvas.onpointerdown = (down) => {
    if (!down.isPrimary) canvas.onpointercancel?.(); // a second finger makes it a pinch
    if (down.button || !down.isPrimary) return;
    const [start, isTouch, isArmed] = [point(down), down.pointerType === "touch", canvas.matches(".armed")];
    const under = marksAt(start, isTouch);
    const corner = !isArmed && CORNERS[down.target.className];
    const held = isArmed || down.shiftKey ? null : corner ? marks.find((mark) => mark.chosen) : under.find((mark) => mark.chosen) ?? under[0];
    const scrolls = isTouch && !isArmed && !(held && down.target.closest(".chosen"));
    let [box, hasMoved] = [null, false];
    isDragging = true;
    canvas.setPointerCapture(down.pointerId);

    canvas.onpointermove = (move) => {
      hasMoved ||= Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) >= DRAG_PIXELS[isTouch ? "touch" : "mouse"];
      if (!hasMoved || scrolls) return;
      const now = point(move);
      const moved = (edge, index) => (!corner || corner.includes(index) ? edge + now[index % 2] - start[index % 2] : edge);
      box = upright(held ? held.box.map(moved) : [...start, ...now]);
      showDraft(box, held?.colour);
    };
    canvas.onpointercancel = () => {
      canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
      isDragging = false;
      showDraft(null);
      drawMarks();
    };
    canvas.onpointerup = (up) => {
      canvas.onpointercancel();
      if (hasMoved) {
        const pixels = box && (Math.min(box[2] - box[0], box[3] - box[1]) * canvas.clientWidth) / width;
        if (box && held) onMove(held, box);
        else if (pixels >= DRAG_PIXELS.mouse) onDraw(box); // less is a click that slipped
      } else if (isArmed) {
        onPlace(start);
      } else { // a press on the chosen one gives the next one under it
        const isAdding = up.ctrlKey || up.metaKey;
        onPick(under[isAdding ? 0 : (under.findIndex((mark) => mark.chosen) + 1) % under.length] ?? null, up);
      }
    };
  };

  /** The source pixel in the middle of what is shown. */
  function middle() {
    const { left, top } = element.getBoundingClientRect();
    return point({ clientX: left + element.clientWidth / 2, clientY: top + element.clientHeight / 2 });
  }

  /** Around the chosen box, or else around `at`. */
  function zoom(times, at = middle()) {
    const chosen = marks.find((mark) => mark.chosen);
    const [x, y] = chosen ? centre(chosen.box) : at;
    canvas.style.setProperty("--zoom", times);
    element.scrollTo((x / width) * canvas.clientWidth - element.clientWidth / 2, (y / height) * canvas.clientHeight - element.clientHeight / 2);
  }

  const follow = () => bringIntoView(draft.hidden ? layer.querySelector(".chosen") : draft);
  return { element, show, showDraft, zoom, middle, follow, abandon: () => canvas.onpointercancel?.() };
}
