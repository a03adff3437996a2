"""Reviewing a count, through a real `croptally serve` and its JSON API.

python -m benchmarks.review speed ../shared
    A walk's run, and the same run repeated to 5,000 organs. Needs chromium on PATH.
python -m benchmarks.review learning ../shared [--minutes N] [--seed N]
    Correct one walk from its truth, fine-tune the bundled tomato model, and count six other walks.
"""

import argparse
import itertools
import math
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.accuracy import score, show
from benchmarks.app import finished, serving
from benchmarks.harness import cached_walk, print_table, walks
from croptally import count
from croptally.core.boxes import as_boxes, iou
from croptally.review.session import rebuild
from croptally.runs import layout

ORGANS = 5000
CORRECTIONS, PAUSE_SECONDS = 100, 0.1  # a quick hand, while the report is written again
QUIET = "background-networking", "component-update", "sync", "quic", "gpu"
SAME_ORGAN_IOU, GOOD_BOX_IOU, MIN_VISIBLE = 0.4, 0.7, 0.3


def repeat(run, out, times):
    """The run of a row that holds the same plants `times` over, with every picture and box."""
    result, organs, views = run.result, [], []
    rows = np.loadtxt(run.folder / layout.DETECTIONS, delimiter=",")
    ids, frames = int(rows[:, 1].max()), result.footage.frames
    shift = np.subtract(run.views[-1].pose, run.views[0].pose) * [0, 0, 1, 0, 0, 1]
    for name in layout.PICTURES, layout.VIEWS:
        (out / name).mkdir(parents=True)
    for n in range(times):
        for organ in run.organs:
            moved = {
                "id": organ.id + n * ids,
                "tracks": tuple(track + n * ids for track in organ.tracks),
                "frame": organ.frame + n * frames,
                "position": (n + organ.position) / times,
                "map_point": tuple(organ.map_point + n * shift[[2, 5]]),
            }
            organs.append(organ.model_copy(update=moved))
            picture = layout.picture_path(run.folder, organ.id)
            shutil.copy(picture, layout.picture_path(out, moved["id"]))
        for view in run.views:
            moved = {
                "frame": view.frame + n * frames,
                "pose": tuple(view.pose + n * shift),
                "boxes": {id_ + n * ids: box for id_, box in view.boxes.items()},
            }
            views.append(view.model_copy(update=moved))
            shutil.copy(
                layout.view_path(run.folder, view.frame), layout.view_path(out, moved["frame"])
            )
    rows = rows[np.isin(rows[:, 0], [view.frame for view in run.views] + [*range(1, frames, 8)])]
    offset = np.r_[frames, ids, np.zeros(rows.shape[1] - 2)]
    table = np.concatenate([rows + n * offset for n in range(times)])
    np.savetxt(out / layout.DETECTIONS, table, "%g", ",")
    longer = result.model_copy(update={"organs": tuple(organs), "views": tuple(views)})
    (out / layout.RESULT).write_bytes(longer.model_dump_json().encode())


def seconds_to_open(browser, url, selector):
    """Until the page has loaded, shows `selector`, and has been painted."""
    with browser.new_page() as page:
        start = time.perf_counter()
        page.goto(url)
        page.wait_for_selector(selector)
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        return time.perf_counter() - start


def correction_seconds(api, run):
    state = api.get(run).json()
    ids, stage = (organ["id"] for organ in state["organs"]), state["totals"]["stages"][0]["name"]
    kinds = itertools.cycle(["stage", "reject", "add", "merge", "undo"])
    for kind in itertools.islice(kinds, CORRECTIONS):
        correction = {"action": kind}
        if kind == "add":
            correction |= {"frame": state["cover"], "box": [50, 50, 150, 150], "stage": stage}
        elif kind != "undo":
            correction["organs"] = list(itertools.islice(ids, 2 if kind == "merge" else 1))
            correction |= {"stage": stage} if kind == "stage" else {}
        start = time.perf_counter()
        api.post(f"{run}/corrections", json=correction)
        yield time.perf_counter() - start
        time.sleep(PAUSE_SECONDS)


def review_speed(browser, folder):
    start = time.perf_counter()
    organs = rebuild(folder).total
    writing, report = time.perf_counter() - start, folder / layout.REPORT
    row = [f"{organs:,}", f"{report.stat().st_size / 1e6:.1f} MB", f"{writing:.2f} s"]
    row.append(f"{seconds_to_open(browser, report.as_uri(), '#total'):.2f} s")
    with serving(folder) as api:
        run = f"/runs/{api.get('/runs').json()['runs'][0]['id']}"
        page = str(api.base_url.join(f"/#{run}"))
        row.append(f"{seconds_to_open(browser, page, '.closeup'):.2f} s")
        answers = np.percentile(list(correction_seconds(api, run)), (50, 95, 100))
    return [*row, *(f"{1000 * each:.0f} ms" for each in answers)]


def speed(options, scratch):
    from playwright.sync_api import sync_playwright

    walk = walks(options.shared, gaits=["steady"])["steady"]
    small = count(walk / "walk.mp4", detections=walk / "det.txt", out=scratch / "small")
    repeat(small, scratch / "large", math.ceil(ORGANS / small.total))
    with sync_playwright() as playwright:
        browser = open_chromium(playwright)
        rows = [review_speed(browser, scratch / name) for name in ("small", "large")]
    header = "organs", "report", "written", "opens", "app opens", "correction", "95%", "slowest"
    print_table(header, rows)


def open_chromium(playwright):
    flags = [f"--disable-{name}" for name in QUIET]
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


def correct_from_truth(api, run, walk):
    """Do as a careful reviewer would, frame by frame."""
    truth = np.loadtxt(walk / "gt.txt", delimiter=",")
    truth[:, 4:6] += truth[:, 2:4]
    names = (walk / "classes.txt").read_text().split()
    state = api.get(run).json()
    stages = {organ["id"]: organ["stage"] for organ in state["organs"]}
    counted_as = {}  # by true id

    def send(action, **fields):
        return api.post(f"{run}/corrections", json={"action": action, **fields}).json()

    for frame, _ in state["frames"]:
        shown = api.get(f"{run}/frames/{frame}").json()["boxes"]
        boxes = {int(id_): box for id_, box in shown.items()}
        for _, true_id, *box, _, index, visible in truth[truth[:, 0] == frame].tolist():
            stage = "green" if "green" in names[int(index)] else "red"
            overlaps = iou(as_boxes([box]), as_boxes(list(boxes.values())))[0]
            overlap, organ = overlaps.max(initial=0), counted_as.get(true_id)
            found = list(boxes)[overlaps.argmax()] if overlap >= SAME_ORGAN_IOU else None
            if found in counted_as.values() and found != organ:  # a neighbour's id has slipped
                found, overlap = None, 0
            boxes.pop(found or organ, None)
            if found and organ and found != organ:
                send("merge", organs=[organ, found])
            elif found and not organ:
                organ = counted_as[true_id] = found
                if stages[organ] != stage:
                    send("stage", organs=[organ], stage=stage)
            if organ and overlap < GOOD_BOX_IOU and (found or visible >= MIN_VISIBLE):
                send("box", organ=organ, frame=frame, box=box)
            elif not organ and visible >= MIN_VISIBLE:
                added = send("add", frame=frame, box=box, stage=stage)
                counted_as[true_id] = added["organs"][0]["id"]
        for organ in boxes.keys() & {organ["id"] for organ in api.get(run).json()["organs"]}:
            send("box", organ=organ, frame=frame, box=None)
        send("frame", frame=frame)
    false = [o["id"] for o in api.get(run).json()["organs"] if o["id"] not in counted_as.values()]
    totals = (send("reject", organs=false) if false else api.get(run).json())["totals"]
    print(
        f"Counted {len(stages)}; {totals['total']} after {totals['corrections']} corrections on "
        f"{len(state['frames'])} frames; true {len(set(truth[:, 1]))}."
    )


def learning(options, scratch):
    taught = cached_walk(options.shared, "steady", 0, "train")  # shares no plant with the others
    with serving(scratch) as api:
        video = api.post(
            "/videos", params={"name": "walk.mp4"}, content=(taught / "walk.mp4").read_bytes()
        )
        run = finished(api, kind="count", model="tomato", **video.json())
        correct_from_truth(api, f"/runs/{run}", taught)
        tuned = finished(api, kind="train", runs=[run], name="tuned", minutes=options.minutes)
    others = walks(options.shared, options.seed)
    for name, model in ("bundled", "tomato"), ("fine-tuned", scratch / tuned):
        show(name, {g: score(w / "gt.txt", w / "walk.mp4", model=model) for g, w in others.items()})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "learning"])
    parser.add_argument("shared")
    parser.add_argument("--minutes", type=float, default=3)
    parser.add_argument("--seed", type=int, default=41, help="of the first scored walk")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        {"speed": speed, "learning": learning}[options.what](options, Path(scratch))


if __name__ == "__main__":
    main()
