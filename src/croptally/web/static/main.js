// Routes: #/farm is the farm, where the app opens, #/ is the list, and #/runs/ID/TAB/PLACE is a run. A page lives until its signal aborts.
import { server } from "./api.js";
import { action, fill, h, plural, toast } from "./dom.js";
import { farmPage } from "./farm.js";
import { homePage } from "./home.js";
import { oneClickOneAction } from "./input.js";
import { Outbox, outboxes } from "./outbox.js";
import { runPage } from "./run.js";
import { RunStore } from "./store.js";

const page = document.getElementById("page");
let current = { id: null, leaving: new AbortController(), ready: null };
let scrolled = null; // the name under which the page's scroll position is kept

async function route() {
  const [, kind = "farm", run, tab, place] = location.hash.split("/");
  const id = run || kind;
  if (!run) sessionStorage.start = `#/${kind}`;
  keepScroll();
  scrolled = null;
  if (id !== current.id) {
    current.leaving.abort();
    const leaving = new AbortController();
    current = { id, leaving, ready: run ? runPage(id, leaving.signal) : (kind ? farmPage : homePage)(leaving.signal) };
  }
  const { ready, leaving } = current;
  try {
    const { element, show } = await ready;
    if (leaving.signal.aborted) return;
    const isNew = !element.isConnected;
    if (isNew) fill(page, element);
    const shown = await show?.(tab, place);
    scrolled = `scroll:${id}/${shown?.name ?? ""}`;
    scrollTo(0, sessionStorage.getItem(scrolled) ?? (isNew ? 0 : scrollY));
    shown?.arrive?.();
  } catch (error) {
    if (!leaving.signal.aborted) fill(page, h("p.banner.bad", {}, `${error.message} `, h("a", { href: "/" }, "Back to the farm")));
  }
}

function keepScroll() {
  if (scrolled) sessionStorage.setItem(scrolled, scrollY);
}

/** A line that stays for as long as the page and the server differ. */
function showTrouble() {
  const waiting = outboxes.all.reduce((sum, outbox) => sum + outbox.entries.length, 0);
  const failing = outboxes.all.find((outbox) => outbox.problem);
  const line = document.getElementById("trouble");
  line.hidden = server.answers && !failing;
  const cause = server.answers ? `croptally cannot save: ${failing?.problem}` : "croptally does not answer. Start it again, and this page carries on.";
  const words = `${cause}${waiting ? ` This browser keeps ${plural(waiting, "unsaved change")}.` : ""}`;
  if (line.firstChild?.textContent !== words) {
    fill(line, h("span", {}, words), server.answers && failing && action("Drop the first", "", () => failing.skip()));
  }
  document.documentElement.style.setProperty("--trouble", `${line.offsetHeight}px`);
}

function loadMissingPictures() {
  for (const image of document.images) if (image.complete && !image.naturalWidth) image.setAttribute("src", image.getAttribute("src"));
}

history.scrollRestoration = "manual";
addEventListener("hashchange", route);
addEventListener("pagehide", keepScroll);
addEventListener("unhandledrejection", (event) => toast(event.reason.message, { bad: true }));
addEventListener("error", (event) => event.error && toast(event.error.message, { bad: true }));
for (const source of [server, outboxes]) source.addEventListener("change", showTrouble);
server.addEventListener("change", () => server.answers && loadMissingPictures());
oneClickOneAction();
// Opening a run sends what an earlier visit could not. One that is not served here keeps waiting.
for (const id of Outbox.runsWaiting()) RunStore.open(id).catch(() => {});
route();
