// What a newly drawn box means. Frames overlap, so it may be around one that is counted already.
import { action } from "./dom.js";
import { centre, longSide, overlap } from "./parts.js";
import { label } from "./words.js";

const SAME_AS_BOXED = 0.5; // overlap; the fruit of one truss reach about 0.3
// A dashed box is only an estimate, so its distance counts, in box sides.
const SAME_AS_EXPECTED = 0.8;
const MAYBE_EXPECTED = 2;

function sidesApart(a, b) {
  const [[ax, ay], [bx, by]] = [centre(a), centre(b)];
  const isAlike = Math.abs(Math.log2(longSide(a) / longSide(b))) < 1;
  return isAlike ? Math.hypot(ax - bx, ay - by) / Math.max(longSide(a), longSide(b)) : Infinity;
}

/** Store it, and select what it stands for. Where there is a doubt, the other reading is offered. */
export function takeDrawn(store, frame, marks, box, stage) {
  const best = (kinds, cost) => marks.filter((mark) => kinds.includes(mark.kind))
    .map((mark) => ({ ...mark, cost: cost(mark.box) })).sort((a, b) => a.cost - b.cost)[0];
  const boxed = best(["counted", "behind"], (theirs) => -overlap(box, theirs));
  const expected = best(["expected"], (theirs) => sidesApart(box, theirs));
  const add = (options) => store.selection.choose(store.add(frame, box, stage, options));
  function give({ id, kind }, options) {
    store.correct(kind === "behind" ? { action: "restore", organs: [id] } : { action: "box", organ: id, frame, box }, options);
    store.selection.choose(id);
  }
  const offer = (words, answer, instead) => ({
    say: (stored) => [words(stored), {
      button: action(answer, "", () => {
        if (store.next("undo")?.key !== stored.key) throw new Error("Something else has been changed since.");
        store.turn("undo");
        instead();
      }),
    }],
  });

  const same = -boxed?.cost >= SAME_AS_BOXED ? boxed : expected?.cost <= SAME_AS_EXPECTED && expected;
  if (same) {
    const words = same.kind === "behind" ? "which was left out, and now counts" : "which is counted already";
    give(same, offer(() => `That is ${label(same.id)}, ${words}.`, "No, it is another", add));
  } else if (expected?.cost <= MAYBE_EXPECTED) {
    const words = ({ organ }) => `Added ${label(organ)} as ${stage}. Or is it ${label(expected.id)}, whose dashed box is beside it?`;
    add(offer(words, `It is ${label(expected.id)}`, () => give(expected)));
  } else {
    add();
  }
}
