// The farm is asked for while the other scripts load, since a long season takes the server as long.
import { get } from "./api.js";

const early = (location.hash.split("/")[1] ?? "farm") === "farm" ? [get("/farm")] : [];
early[0]?.catch(() => {}); // whoever takes it hears of a failure

export const getFarm = () => early.pop() ?? get("/farm");
