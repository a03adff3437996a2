// The farm's figures: totals by house, what deserves a second look, and the trend.
import { action, dot, exactPercent, fill, h, number, plural, sharesBar } from "./dom.js";
import { amount, day, figure, place, rowName, span, table } from "./farm-words.js";
import { classColour } from "./ripeness.js";

const DOUBTS_SHOWN = 4;

export function totalsCard(farm, askRule) {
  const card = h("section.card.stack", { ariaLabel: "Totals" });
  farm.show((now) => now.summary, () => {
    const { farm: all, houses, rows, noun, date, calibrated, ready_words: ready, ready_target: target } = farm.summary;
    card.hidden = !all.total;
    if (card.hidden) return;
    const ranged = ([, low, high], digits) => (low === null ? "Film two rows of each house for a range" : `likely ${span(low, high, digits)}`);
    const tile = (value, label, note) => h("div", {}, h("p", {}, h("b.big", {}, value), h("span.soft", {}, ` ${label}`)), h("p.note", {}, note));
    const stages = farm.stages.map((stage) => ({ ...stage, count: all.stages[stage.name]?.[0] ?? 0 }));
    const classes = farm.summary.cuts?.[0] ?? [];
    const has = (name) => houses.some((house) => house[name]);
    const readyRows = rows.filter((row) => row.verdict && row.in_totals).length;
    fill(card,
      h("div.row.between", {}, h("div", {}, h("h2", {}, `On the plants, ${day(date)}`),
        h("p.note", {}, farm.summary.has_rows ? `${number(all.filmed)} of ${plural(all.rows, "row")} filmed${all.filmed < all.rows ? ", and the others estimated from them" : ""}` : plural(all.filmed, "video"))),
      action("Harvest rule", "", askRule)),
      h("div.headline", {},
        all.kg ? tile(figure(all.kg[0], 1), "kg ready", ranged(all.kg, 1))
          : all.ready && tile(figure(all.ready[0]), ready, h("a", { href: "#/farm", onclick: (event) => { event.preventDefault(); askRule(); } }, "Give a fruit's weight, to see kg")),
        all.ready_share !== null && tile(exactPercent(all.ready_share), "ready", `${plural(readyRows, "row")} at the target of ${exactPercent(target)}`),
        tile(figure(all.total[0]), noun, ranged(all.total))),
      sharesBar(stages),
      h("p.row", {}, stages.map((stage) => h("span", {}, dot(stage.colour), `${stage.name} `, h("b", {}, figure(stage.count))))),
      classes.length > 0 && h("p.row", {}, h("span.soft", {}, "By colour"), classes.map((name, index) =>
        h("span", {}, dot(classColour(index, classes)), `${name} `, h("b", {}, figure(all.classes[name] ?? 0))))),
      (houses.length > 1 || has("per_stem") || has("per_m2")) && table([
        ["House", (house) => [h("b", {}, place(house)), h("span.range", {}, `${house.filmed} of ${plural(house.rows, "row")} filmed`)]],
        ["Ready", (house) => (house.ready_share === null ? "–" : exactPercent(house.ready_share))],
        has("kg") && ["kg ready", (house) => amount(house.kg, 1)],
        has("kg_per_m2") && ["kg per m²", (house) => amount(house.kg_per_m2, 2), true],
        ["Total", (house) => amount(house.total), has("kg")],
        has("per_stem") && ["Per stem", (house) => amount(house.per_stem, 1), true],
        has("per_m2") && ["Per m²", (house) => amount(house.per_m2, 1), true],
      ], houses),
      h("p.note", {}, calibrated.length ? `Calibrated by hand: ${calibrated.join(", ")}.`
        : "As the camera sees a row from one side. Calibrate to add what leaves and the other side hide.", " Ranges are 90%."));
  });
  return card;
}

export function doubtsCard(farm) {
  const card = h("section.card.stack", { ariaLabel: "To review" });
  let isOpen = false;
  function draw() {
    const doubt = (each) => (each.complete ? 0 : 2) + (each.warnings.length ? 1 : 0) + each.doubtful / (each.total || 1);
    const doubts = farm.summary.rows.flatMap((row) => row.filmings).filter((each) => !each.reviewed && doubt(each)).sort((a, b) => doubt(b) - doubt(a));
    card.hidden = !doubts.length;
    fill(card,
      h("div.row.between", {}, h("h2", {}, "Worth a look"),
        !isOpen && doubts.length > DOUBTS_SHOWN && action(`Show all ${doubts.length}`, "", () => { isOpen = true; draw(); })),
      h("div.doubts", {}, doubts.slice(0, isOpen ? Infinity : DOUBTS_SHOWN).map((each) => h("a", { href: `#/runs/${farm.runs[each.name]}` },
        h("b", {}, [each.house, rowName(each.row || each.name), each.side].filter(Boolean).join(" · ")),
        h(each.warnings.length ? "span.error" : "span.note", {}, each.warnings[0] ?? `${number(each.doubtful)} of ${number(each.total)} are doubtful`)))));
  }
  farm.show((now) => now.summary.rows, draw);
  return card;
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, ...children);
}

export function trendCard(farm) {
  const card = h("section.card.stack", { ariaLabel: "Trend" });
  const at = (share) => `${share * 100}%`;
  const short = new Intl.NumberFormat("en", { notation: "compact" });
  farm.show((now) => now.summary.weeks, () => {
    const { chart, weeks } = farm.summary;
    card.hidden = !chart;
    if (!chart) return;
    const line = ({ name, colour }) => {
      const points = chart.lines[name];
      const group = svg("g", {},
        points.slice(1).map(([x, y], n) => svg("line", { class: "trend", x1: at(points[n][0]), y1: at(points[n][1]), x2: at(x), y2: at(y) })),
        points.map(([x, y], n) => svg("circle", { cx: at(x), cy: at(y), r: 3 }, svg("title", {}, `${day(weeks[n].date)}: ${figure(weeks[n].stages[name])} ${name}`))));
      group.style.setProperty("--c", colour);
      return group;
    };
    fill(card,
      h("div.row.between", {}, h("div", {}, h("h2", {}, "Stages over the weeks"), h("p.note", {}, "As counted, for all rows")),
        h("p.row.note", {}, farm.stages.map((stage) => h("span", {}, dot(stage.colour), stage.name)))),
      svg("svg", { class: "plot", role: "img", "aria-label": "Counts by stage over the weeks. The Excel file has the figures." },
        chart.levels.map(([y, level]) => [svg("line", { class: "level", x2: "100%", y1: at(y), y2: at(y) }),
          svg("text", { x: -10, y: at(y), dy: 4, "text-anchor": "end" }, short.format(level))]),
        chart.dates.map(([x, date]) => svg("text", { x: at(x), y: "100%", dy: 22, "text-anchor": "middle" }, day(date))),
        farm.stages.map(line)));
  });
  return card;
}
