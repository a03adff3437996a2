// The fields of a harvest rule, for one run or for the farm.
import { dot, field, fill, h } from "./dom.js";
import { decimalInput } from "./forms.js";

/** `show` takes the rule and what there is to choose from, and `read` gives it as the API takes it. */
export function ruleFields() {
  const [way, stages] = [h("select"), h("div.row")];
  const [ways, byStage] = [field("Pick", way), h("div", {}, h("p.note", {}, "Stages that are picked"), stages)];
  const share = decimalInput("%", 100, { required: true });
  way.onchange = () => { byStage.hidden = Boolean(way.value); };

  /** `cuts` is null where there is no ripeness. */
  function show({ all, ripeness, target, cuts }) {
    fill(stages, all.map(({ name, colour, ready }) => h("label.check", {}, h("input", { type: "checkbox", value: name, checked: ready }), h("span", {}, dot(colour), name))));
    const choices = cuts ? cuts.classes.slice(1) : [];
    const named = typeof ripeness === "number" ? choices.find((_, index) => Math.abs(cuts.values[index] - ripeness) < 0.0051) : ripeness;
    const option = (value, words) => h("option", { value: JSON.stringify(value), selected: value === (named ?? ripeness) }, words);
    fill(way, h("option", { value: "" }, "By stage"),
      choices.map((name, index) => option(name, `By colour: ${name}${index + 1 < choices.length ? " or riper" : ""}, from ${+cuts.values[index].toFixed(2)}`)),
      ripeness !== null && !choices.includes(named) && option(ripeness, `By colour: from ${ripeness}`));
    ways.hidden = way.length < 2;
    way.onchange();
    share.value = +(target * 100).toFixed(2);
  }

  function read() {
    const picked = [...stages.querySelectorAll(":checked")].map((box) => box.value);
    if (!picked.length && !way.value) throw new Error("Choose a stage to pick at.");
    return { stages: picked, share: +(share.decimal / 100).toFixed(6), ripeness: way.value ? JSON.parse(way.value) : null };
  }

  return { element: h("div.contents", {}, ways, byStage, field("A row is ready at this share of the count, in %", share)), show, read };
}
