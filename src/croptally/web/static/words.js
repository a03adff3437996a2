// A correction, in words.
import { number } from "./dom.js";

/** A box that has just been drawn has a negative id, until the server gives it one. */
export const label = (id) => (id > 0 ? `#${id}` : "the new one");

export function describe(correction, noun) {
  const { organs, organ, stage } = correction;
  const those = !organs ? `all ${noun} of farther rows`
    : organs.length > 3 ? `${number(organs.length)} ${noun}` : new Intl.ListFormat("en-GB").format(organs.map(label));
  switch (correction.action) {
    case "stage": return `Set ${those} to ${stage}`;
    case "confirm": return `Confirmed ${those}`;
    case "reject": return `Rejected ${those}`;
    case "restore": return `Restored ${those}`;
    case "merge": return `Merged ${those}`;
    case "add": return `Added ${label(organ)} as ${stage}`;
    case "cuts": return `Cut ripeness into ${new Intl.ListFormat("en-GB").format(correction.classes)}${correction.cuts.length ? ` at ${correction.cuts.map((cut) => +cut.toFixed(2)).join(", ")}` : ""}`;
    case "class": return `Put ${those} in ${correction.name}`;
    case "add_many": return `Added ${number(correction.boxes.length)} ${noun}`;
    case "box": return `${correction.box ? "Fitted" : "Removed"} the box of ${label(organ)}`;
    default: return `Marked a frame as ${correction.reviewed ? "" : "not "}reviewed`;
  }
}
