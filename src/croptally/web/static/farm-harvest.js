// What was picked, and what will be.
import { call, get } from "./api.js";
import { action, field, fill, h, list, percent, plural, toast } from "./dom.js";
import { sheetButton } from "./farm-setup.js";
import { day, figure, isoDay, place, sentence, span, table } from "./farm-words.js";
import { decimalInput, form, kept } from "./forms.js";

const PICKS_SHOWN = 4;
const MOST_KG = 1e8;

export function forecastCard(farm) {
  const [body, which] = [h("div.stack"), h("select", { ariaLabel: "Forecast for", hidden: true })];
  let [outlook, asked] = [null, 0];

  function draw() {
    const { forecast, missing } = outlook;
    const places = forecast ? { ...forecast.groups, ...forecast.plots } : {};
    list(which, ["", ...Object.keys(places)], (name) => h("option", { value: name }, name || "Whole farm")).hidden = which.length < 3;
    if (!forecast) return fill(body, h("p.soft", {}, sentence(missing)));
    const weeks = which.value ? places[which.value] : forecast.weeks;
    const top = Math.max(...weeks.map((week) => week.high)) || 1;
    const tested = forecast.back_test.filter((test) => test.error !== null);
    return fill(body,
      h("div.weeks", {}, weeks.map(({ date, kg, low, high }) => h("div", {},
        h("div.bar", { style: { "--kg": kg / top, "--low": low / top, "--high": high / top } }),
        h("b", {}, `${figure(kg, 1)} kg`), h("span.range", {}, span(low, high, 1)), h("span.note", {}, `to ${day(date)}`)))),
      forecast.warnings.map((warning) => h("p.banner.warn", {}, sentence(warning))),
      tested.length ? h("details", {},
        h("summary.note", {}, `In your past weeks, next week's forecast was ${percent(tested[0].error)} off. Repeating the last pick was ${percent(tested[0].last_pick_error)} off.`),
        table([
          ["Ahead", (test) => plural(test.weeks_ahead, "week")], ["Forecast", (test) => percent(test.error)],
          ["Last pick", (test) => percent(test.last_pick_error)], ["In range", (test) => `${test.ranges_held} of ${test.forecasts}`],
        ], tested))
        : h("p.note", {}, "There are too few past weeks to say how far off it will be."));
  }

  which.onchange = draw;
  farm.show((now) => [now.picks, now.summary.weeks], async () => {
    const ticket = ++asked;
    const answer = await get("/farm/forecast");
    if (ticket === asked) draw(outlook = answer);
  });
  return h("section.card.stack", { ariaLabel: "Forecast" }, h("div.row.between", {}, h("h2", {}, "The next four weeks"), which), body);
}

export function picksCard(farm) {
  const date = h("input", { type: "date", required: true, value: isoDay(Date.now()), max: isoDay(Date.now()) });
  const [fields, earlier] = [h("div.contents"), h("div.stack")];
  let isOpen = false;
  const send = async (method, body) => { await call(method, "/farm/picks", body); await farm.refresh(); };

  async function save() {
    const typed = [...fields.children].filter(({ input }) => input.value.trim());
    if (!typed.length) throw new Error("Type the kg first.");
    const picks = typed.map(({ house, variety, input }) => ({ date: date.value, house, variety, kg: input.decimal }));
    const before = farm.picks.filter((old) => old.date === date.value
      && picks.some((pick) => ["house", "variety"].every((name) => old[name] === null || pick[name] === null || old[name] === pick[name])));
    await send("PUT", picks);
    for (const { input } of typed) Object.assign(input, { value: "" }).dispatchEvent(new Event("change"));
    const total = (some) => `${figure(some.reduce((sum, pick) => sum + pick.kg, 0), 2)} kg`;
    toast(`Saved ${total(picks)} for ${day(date.value)}${before.length ? `, in place of ${total(before)}` : ""}.`,
      { button: before.length > 0 && action("Undo", "", () => send("PUT", before)) });
  }

  async function remove(pick) {
    await send("DELETE", pick);
    toast(`Removed ${figure(pick.kg ?? 0, 2)} kg.`, { button: action("Undo", "", () => send("PUT", [pick])) });
  }

  function drawEarlier() {
    const { picks } = farm;
    fill(earlier, picks.length > 0 && table([
      ["Picked", (pick) => [day(pick.date), h("span.soft", {}, ` ${place(pick)}`)]], ["kg", (pick) => (pick.kg === null ? "not weighed" : figure(pick.kg, 2))],
      ["", (pick) => action("✕", "", () => remove(pick), { className: "quiet", ariaLabel: `Remove the pick of ${day(pick.date)}, ${place(pick)}` })],
    ], picks.slice(0, isOpen ? Infinity : PICKS_SHOWN)),
    !isOpen && picks.length > PICKS_SHOWN && action(`Show all ${picks.length}`, "", () => { isOpen = true; drawEarlier(); }, { className: "quiet" }));
  }

  farm.show((now) => now.picks, drawEarlier);
  farm.show((now) => now.summary.houses.map(place), () => list(fields, farm.summary.houses, ({ house, variety }) => {
    const input = kept(decimalInput("kg", MOST_KG, { placeholder: "kg" }, true), `pick/${house}/${variety}`);
    return Object.assign(field(`${place({ house, variety })}, kg`, input), { house, variety, input });
  }, place));
  return h("section.card.stack", { ariaLabel: "Picks" },
    h("div.row.between", {}, h("h2", {}, "What was picked"), sheetButton(farm, "picks", "Read a sheet")),
    form(save, h("div.inline", {}, field("Day", date), fields, h("button.primary", {}, "Save"))), earlier);
}
