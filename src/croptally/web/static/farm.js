// The first page: the farm's week. Videos come in at the top, and the figures follow.
import { download, get, MAX_GIGABYTES, watch } from "./api.js";
import { action, h, list, plural } from "./dom.js";
import { forecastCard, picksCard } from "./farm-harvest.js";
import { addVideos, countWaiting, intakeCard, isFarmJob } from "./farm-intake.js";
import { plotsCard } from "./farm-plots.js";
import { rowsCard } from "./farm-rows.js";
import { calibrationDialog, rowsDialog, ruleDialog } from "./farm-setup.js";
import { doubtsCard, totalsCard, trendCard } from "./farm-totals.js";
import { firstLook } from "./first-look.js";
import { onDrop, VIDEO_TYPES } from "./home.js";
import { jobList, jobs } from "./jobs.js";

const REFRESH_MS = 3000; // while videos are being counted

/** The farm as the server last gave it. It sends "change". */
class FarmStore extends EventTarget {
  #asked = 0;

  async refresh(answer = get("/farm")) {
    const ticket = ++this.#asked;
    const state = await answer;
    if (ticket !== this.#asked) return;
    Object.assign(this, state);
    this.dispatchEvent(new Event("change"));
  }

  /** Call `draw` now, and whenever what `part` picks out has changed. */
  show(part, draw) {
    let shown;
    const update = () => { if (shown !== (shown = JSON.stringify(part(this)))) draw(); };
    this.addEventListener("change", update);
    update();
  }

  get stages() { return Object.entries(this.summary.colours).map(([name, colour]) => ({ name, colour })); }
}

export async function farmPage(signal) {
  const farm = new FarmStore();
  await farm.refresh(firstLook());
  if (signal.aborted) return {};
  if (!location.hash && farm.has_only_counts) location.replace("#/");
  document.title = `${farm.summary.name} · croptally`;
  const refresh = () => farm.refresh();
  const isCounting = () => jobs.all.some((job) => isFarmJob(job) && job.state === "running");
  jobs.addEventListener("done", refresh, { signal });
  jobs.addEventListener("filming", refresh, { signal });
  addEventListener("focus", refresh, { signal }); // the command line may have counted meanwhile
  watch(signal, () => !document.hidden && isCounting() && refresh(), REFRESH_MS);

  const dialogs = { rows: rowsDialog(farm), rule: ruleDialog(farm), calibration: calibrationDialog(farm) };
  const tools = h("div.row", {},
    action("Rows", "", dialogs.rows.ask), action("Calibrate", "", dialogs.calibration.ask),
    action("Excel", "", () => download("/farm/farm.xlsx", `${farm.summary.name}.xlsx`)));
  const warnings = h("div.contents");
  const figures = h("div.stack", {},
    totalsCard(farm, dialogs.rule.ask), doubtsCard(farm),
    h("div.halves", {}, forecastCard(farm), picksCard(farm)), trendCard(farm), rowsCard(farm), plotsCard(farm));
  const drop = dropZone();
  farm.show((now) => now.summary, () => {
    const { rows } = farm.summary;
    figures.hidden = !rows.length;
    drop.classList.toggle("slim", rows.length > 0);
    for (const tool of [...tools.children].slice(1)) tool.hidden = !farm.summary.date;
    list(warnings, farm.summary.warnings, (warning) => h("p.banner.warn", {}, warning));
  });

  const element = h("div.stack.farm", {},
    h("header.row.between", {}, h("a.brand", { href: "#/farm" }, "croptally"), h("a", { href: "#/" }, "Single counts and models")),
    h("div.row.between", {}, h("h1", {}, farm.summary.name), tools),
    drop, jobList(signal, (job) => isFarmJob(job) && job.state !== "done"), waitingLine(farm, signal),
    intakeCard(farm), warnings, figures, Object.values(dialogs));
  refresh();
  return { element, show: onDrop(signal, (waiting) => addVideos(waiting.splice(0))) };
}

function dropZone() {
  const picker = (label, properties) => {
    const input = h("input.unseen", { type: "file", multiple: true, ...properties });
    input.onchange = () => { addVideos([...input.files], properties.webkitdirectory); input.value = ""; };
    return h("label.button", {}, input, label);
  };
  return h("section.drop", {},
    h("div", {}, h("h2", {}, "Add this week's videos"),
      h("p.note", {}, `Drop them or their folder anywhere on this page: one video for each side of a row, of up to ${MAX_GIGABYTES} GB. They stay on this computer.`)),
    h("div.row", {}, picker("Choose videos", { id: "week", accept: VIDEO_TYPES }), picker("Choose a folder", { webkitdirectory: true })));
}

/** Shown where a count was cancelled, or has failed as a whole. */
function waitingLine(farm, signal) {
  const words = h("span");
  const line = h("p.banner.warn.row.between", {}, words, action("Count now", "", countWaiting));
  const update = () => {
    line.hidden = !farm.waiting || jobs.all.some((job) => isFarmJob(job) && ["waiting", "running"].includes(job.state));
    words.textContent = `${plural(farm.waiting, "video")} not counted yet.`;
  };
  for (const source of [farm, jobs]) source.addEventListener("change", update, { signal });
  update();
  return line;
}
