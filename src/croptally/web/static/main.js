// Routes: #/ is the list, and #/runs/ID/TAB/PLACE is a run. A page lives until its signal aborts.
import { fill, h, toast } from "./dom.js";
import { homePage } from "./home.js";
import { runPage } from "./run.js";

const page = document.getElementById("page");
let current = { id: null, leaving: new AbortController(), ready: null };

async function route() {
  const [, , id = "", tab, place] = location.hash.split("/");
  if (id !== current.id) {
    current.leaving.abort();
    const leaving = new AbortController();
    current = { id, leaving, ready: id ? runPage(id, leaving.signal) : homePage(leaving.signal) };
  }
  const { ready, leaving } = current;
  try {
    const { element, show } = await ready;
    if (leaving.signal.aborted) return;
    if (!element.isConnected) {
      fill(page, element);
      scrollTo(0, 0);
    }
    show?.(tab, place);
  } catch (error) {
    fill(page, h("p.banner.bad", {}, `${error.message} `, h("a", { href: "/" }, "Back to the list")));
  }
}

addEventListener("hashchange", route);
addEventListener("unhandledrejection", (event) => toast(event.reason.message, { bad: true }));
// A video dropped beside the target would otherwise replace the page.
for (const name of ["dragover", "drop"]) addEventListener(name, (event) => event.preventDefault());
route();
