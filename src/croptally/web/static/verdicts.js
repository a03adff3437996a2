// What can be said of the selection, with its buttons and keys. They are the same on both tabs.
import { action, dot, h, number, relabel } from "./dom.js";
import { label } from "./words.js";

/** `moveOn(ids)` follows a verdict at once, so that the next key is right however slow the answer. */
export function verdicts(store, { moveOn, onStage }) {
  const { selection } = store;
  const all = (review) => selection.ids.every((id) => store.organ(id)?.review === review);

  function judge(correction) {
    const organs = selection.ids;
    if (!organs.length || selection.twin !== null) return;
    store.correct({ ...correction, organs });
    selection.setMode({});
    moveOn?.(organs);
  }

  function setStage(stage) {
    onStage?.(stage);
    judge({ action: "stage", stage });
  }

  const confirm = () => (selection.twin === null ? judge({ action: all("behind") ? "restore" : "confirm" }) : merge());
  const reject = () => judge({ action: "reject" });

  function merge() {
    const organs = [...new Set([selection.twin, ...selection.ids])].filter((id) => id !== null);
    if (organs.length < 2) {
      selection.choose(...organs);
      return selection.setMode({ twin: selection.twin === null ? organs[0] : null });
    }
    store.correct({ action: "merge", organs });
    selection.setMode({});
    return selection.choose(organs[0]);
  }

  /** A click or a tap on one of them. */
  function pick(id, event) {
    if (selection.twin === null && (event.ctrlKey || event.metaKey || selection.several)) return selection.toggle(id);
    selection.choose(id);
    return selection.twin !== null && id !== selection.twin && merge();
  }

  function cancel() {
    selection.setMode({});
    selection.choose(...[selection.current].filter(Boolean));
  }

  const heading = h("h2");
  const stages = store.stages.map(({ name, colour }, index) =>
    action([dot(colour), name], index < 9 && String(index + 1), () => setStage(name), { value: name }));
  const buttons = { confirm: action("", "Enter", confirm), reject: action("", "X", reject), merge: action("", "M", merge) };
  const question = h("span");
  const asking = h("p.banner.good.asking", {}, question, action("Cancel", "Esc", cancel));

  /** Bring the heading and the buttons up to date. `pen` is the stage to show when none is chosen. */
  function update(pen = null) {
    const organs = selection.ids.map((id) => store.organ(id)).filter(Boolean);
    const [first] = organs;
    const isOut = (organ) => organ.review === "rejected" || organ.review === "behind";
    const state = first && ({ rejected: "rejected", behind: "left out" }[first.review] ?? first.stage);
    heading.textContent = organs.length > 1 ? `${number(organs.length)} ${store.run.noun}`
      : first ? `${first.id > 0 ? label(first.id) : "New"} · ${state}` : pen ? "The next box is" : "Nothing is chosen";
    for (const button of stages) {
      button.ariaPressed = first ? organs.every((organ) => organ.stage === button.value && !isOut(organ)) : button.value === pen;
      button.disabled = !first && !pen;
    }
    relabel(buttons.confirm, first && organs.every(isOut) ? "Restore" : "Confirm", { disabled: !first });
    relabel(buttons.reject, "Reject", { disabled: !first });
    relabel(buttons.merge, organs.length > 1 ? "Merge" : "Same as…", { disabled: !first || organs.some(isOut) });
    asking.hidden = selection.twin === null;
    question.textContent = `Choose the one that is the same as ${label(selection.twin)}.`;
  }

  const keys = {
    ...Object.fromEntries(store.stages.slice(0, 9).map(({ name }, index) => [index + 1, () => setStage(name)])),
    " ": () => selection.hold(),
    Enter: confirm,
    Escape: cancel,
    x: reject,
    m: merge,
  };
  return { heading, asking, stages: h("div.buttons.stages", {}, stages), buttons, keys, pick, update };
}
