// The farm is asked for while the other scripts load, since a long season takes the server as long.
import { get } from "./api.js";

const early = (location.hash.split("/")[1] ?? "farm") === "farm" ? [get("/farm?quick=true")] : [];
early[0]?.catch(() => {}); // whoever takes it hears of a failure

/** The farm with only its latest runs checked, so a whole look must follow. */
export const firstLook = () => early.pop() ?? get("/farm?quick=true");
