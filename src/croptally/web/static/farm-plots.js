// A trial's plots, in their rows' latest filmings.
import { action, exactPercent, fill, h, plural } from "./dom.js";
import { figure, rowName, table } from "./farm-words.js";

const PLOTS_SHOWN = 12;

export function plotsCard(farm) {
  const card = h("section.card.stack", { ariaLabel: "Plots" });
  let isOpen = false;
  function draw() {
    const { plots } = farm.summary;
    const has = (name) => plots.some((plot) => plot[name] !== null);
    card.hidden = !plots.length;
    fill(card,
      h("div", {}, h("h2", {}, "Plots"), h("p.note", {}, "As counted in each row's latest filming. Sizes and ripeness are medians. Excel has every week.")),
      table([
        ["Plot", (plot) => [h("b", {}, plot.plot), h("span.range", {}, [plot.house, rowName(plot.row)].filter(Boolean).join(" · "))]],
        ["Total", (plot) => figure(plot.total, 1)],
        ["Per metre", (plot) => figure(plot.per_metre, 1), true],
        has("ready_share") && ["Ready", (plot) => (plot.ready_share === null ? "–" : exactPercent(plot.ready_share))],
        has("width_mm") && ["Width, mm", (plot) => (plot.width_mm ? figure(plot.width_mm) : "–")],
        has("height_mm") && ["Height, mm", (plot) => (plot.height_mm ? figure(plot.height_mm) : "–"), true],
        has("ripeness") && ["Ripeness", (plot) => plot.ripeness?.toFixed(2) ?? "–", true],
      ], plots.slice(0, isOpen ? Infinity : PLOTS_SHOWN)),
      !isOpen && plots.length > PLOTS_SHOWN && action(`Show all ${plural(plots.length, "plot")}`, "", () => { isOpen = true; draw(); }));
  }
  farm.show((now) => now.summary.plots, draw);
  return card;
}
