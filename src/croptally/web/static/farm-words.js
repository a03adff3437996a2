// A farm's figures, dates and places, in words.
import { h } from "./dom.js";

/** With as many digits as a grower would write, and rounded as the overview is. */
export const figure = (value, digits = 0) => value.toLocaleString("en", { maximumFractionDigits: value < 100 ? digits : 0, roundingMode: "halfEven" });
export const span = (low, high, digits) => `${figure(low, digits)}–${figure(high, digits)}`;
const DAY = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });
export const day = (date) => DAY.format(new Date(`${date}T12:00`));
export const isoDay = (moment) => new Date(moment - new Date(moment).getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
export const place = ({ house, variety }) => [house, variety].filter(Boolean).join(", ") || "All rows";
export const rowName = (name) => (/^\d/.test(name) && name.length < 6 ? `Row ${name}` : name);
export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

/** [value, low, high], with the range below the value. */
export const amount = (found, digits = 0) => (found
  ? [figure(found[0], digits), found[1] !== null && h("span.range", {}, span(found[1], found[2], digits))] : "–");

/** Columns are [heading, cell of a line, whether a phone leaves it out]. One that is false is not shown. */
export function table(columns, lines) {
  const shown = columns.filter(Boolean);
  const cells = (tag, content) => shown.map((column) => h(column[2] ? `${tag}.roomy` : tag, {}, content(column)));
  return h("div.scroll", {}, h("table", {},
    h("thead", {}, h("tr", {}, cells("th", ([heading]) => heading))),
    h("tbody", {}, lines.map((line) => h("tr", {}, cells("td", ([, cell]) => cell(line)))))));
}
