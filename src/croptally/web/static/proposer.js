// On frames to label: learning from the first frames, so that the others come with proposed boxes.
import { action, h, relabel } from "./dom.js";
import { jobs, startJob, statusOf } from "./jobs.js";

/** It learns anew whenever the number of marked frames doubles. `onProposed` follows each time. */
export function proposer(store, signal, onProposed) {
  const [words, again] = [h("p.note"), action("", "", () => learn())];
  const learn = () => startJob({ kind: "propose", run: store.run.id });
  const latest = () => jobs.all.findLast(({ request }) => request.kind === "propose" && request.run === store.run.id);
  const marked = () => store.run.totals.reviewed_frames.length;

  function update() {
    const job = latest();
    const isActive = job?.state === "waiting" || job?.state === "running";
    words.textContent = isActive ? `Learning from your boxes, while you carry on. ${statusOf(job)}`
      : job?.state === "failed" ? `No boxes can be proposed: ${job.error}`
      : store.run.totals.teaching_order.length ? "After each frame comes the one that will teach most."
      : "Box everything on one frame and mark it. Boxes are then proposed on the others.";
    relabel(again, !isActive && marked() > 0 && "Propose again");
  }

  store.addEventListener("saved", ({ detail }) => {
    const isDue = detail.action === "frame" && detail.reviewed && Number.isInteger(Math.log2(marked()));
    if (isDue && store.run.totals.total && marked() < store.run.frames.length && latest()?.state !== "failed") learn();
  }, { signal });
  for (const source of [store, jobs]) source.addEventListener("change", update, { signal });
  jobs.addEventListener("done", ({ detail: job }) => job.result === store.run.id && onProposed(), { signal });
  update();
  return { element: h("div.row.between", {}, words, again) };
}
