"""Errors of each organ's place and size, and what measuring costs a count.

python -m benchmarks.sizes ../shared walks [--model tomato]  six walks: det.txt, or a detector
python -m benchmarks.sizes ../shared long                    one walk of 64 photos, for drift
python -m benchmarks.sizes ../shared depth [--model tomato]  simulated rows with a depth camera
python -m benchmarks.sizes ../shared halves                  real clips, each organ measured twice
python -m benchmarks.sizes ../shared cost                    the share of a count's CPU time
"""

import argparse
import json
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from benchmarks.clips import CLIPS, clip_path
from benchmarks.harness import CACHE, print_table, walks
from benchmarks.scoring import pair
from benchmarks.walks import make_walk
from croptally import Counter, count
from croptally.core.frames import Frame
from croptally.core.tracks import CountedTrack
from croptally.measuring.gauge import Gauge, Measures
from croptally.runs.layout import VIEW_LONG_SIDE
from croptally.simulation.noise import noisy_detections
from croptally.simulation.row import Row
from croptally.simulation.settings import RowSettings
from croptally.simulation.writing import simulate

DEPTH_ROWS = {
    "steady": {},
    "rough, far row": {"shake": 4, "far_row": True},
    "out and back": {"gait": "out-and-back"},
    "down the row": {"gait": "forward"},
    "cabbage bed": {"crop": "cabbage"},
}
SECOND_HALF = 10**9  # added to a track's id
HEADER = "organs", "sized", "width", "its bias", "its 90%", "height", "place", "its 90%"


def errors(truth_folder, run):
    """For each true organ that was counted: its width's, height's and place's signed errors."""
    truth = json.loads((truth_folder / "places.json").read_text())
    organs = {organ.id: organ for organ in run.organs}
    found = pair(truth_folder / "gt.txt", run.folder / "tracks.txt")
    pairs = [
        (truth["organs"][str(a)], organs[b]) for a, b in found.pairs.items() if a in found.required
    ]
    names = "width_mm", "height_mm", "metres"
    true = np.array([[organ[name] for name in names] for organ, _ in pairs])
    told = np.array([[getattr(organ, name) for name in names] for _, organ in pairs], float)
    return (told - true) / np.c_[true[:, :2], np.full(len(true), truth["length"])]


def show(title, groups):
    def row(name, table):
        width, height, place = np.nanquantile(abs(table), (0.5, 0.9), 0).T
        bias = np.nanmedian(table[:, 0])
        shares = f"{width[0]:.1%}", f"{bias:+.1%}", f"{width[1]:.1%}", f"{height[0]:.1%}"
        sized = np.isfinite(table[:, 0]).sum()
        return name, len(table), sized, *shares, *(f"{share:.2%}" for share in place)

    groups = groups | {"all": np.concatenate(list(groups.values()))}
    print_table((title, *HEADER), [row(*group) for group in groups.items()])


def walk_errors(walk, model):
    length = json.loads((walk / "places.json").read_text())["length"]
    boxes = {"model": model} if model else {"detections": walk / "det.txt"}
    with TemporaryDirectory() as out:
        return errors(walk, count(walk / "walk.mp4", out=out, row_length=length, **boxes))


def on_walks(options):
    folders = walks(options.shared, options.seed)
    show("walk", {gait: walk_errors(walk, options.model) for gait, walk in folders.items()})


def on_a_long_walk(options):
    photos, walk = Path(options.shared, "data/photos/laboro-tomato"), CACHE / f"long-{options.seed}"
    if not (walk / "classes.txt").exists():
        make_walk(
            photos / "annotations/valid.json", photos / "valid", walk, "fast", 64, options.seed
        )
    show("walk", {"64 photos": walk_errors(walk, options.model)})


def depth_errors(settings, model):
    """Counted with no row length. Also gives the error of the length that depth measured."""
    row = Row(replace(settings, depth=True))
    with TemporaryDirectory() as scratch:
        truth = simulate(Path(scratch, "row"), settings).truth.parent
        shots = list(row)
        boxes = noisy_detections(
            [shot.truth for shot in shots], row.size, len(row.stages), settings.seed
        )
        counter = Counter(
            model, out=Path(scratch, "run"), stages=row.stages, intrinsics=row.intrinsics
        )
        for shot, given in zip(shots, boxes, strict=True):
            counter.update(shot.pixels, depth=shot.depth, detections=None if model else given)
        run = counter.finish()
        return errors(truth, run), run.result.row_metres / row.length - 1


def with_depth(options):
    found = {
        name: depth_errors(RowSettings(seed=seed, seconds=8, **changes), options.model)
        for seed, (name, changes) in enumerate(DEPTH_ROWS.items(), options.seed)
        if not (options.model and "crop" in changes)
    }
    show("row", {name: table for name, (table, _) in found.items()})
    print("Length of the row:", ", ".join(f"{error:+.1%}" for _, error in found.values()))


def halves(footage, model):
    """Each organ's two widths. Its halves get two ids, so each has its own parallax too."""
    steps, record = [], Gauge.record

    def recorded(gauge, frame, step):
        steps.append((Frame(frame.index, frame.seconds, frame.size), step))
        record(gauge, frame, step)

    with patch.object(Gauge, "record", recorded):
        organs = count(footage, model).organs
    owners = {track: organ for organ in organs for track in organ.tracks}
    gauge, seen = Gauge(VIEW_LONG_SIDE), defaultdict(int)
    for frame, step in steps:
        ids = step.ids.copy()
        for row, track in enumerate(step.ids.tolist()):
            if organ := owners.get(track):
                seen[organ.id] += 1
                ids[row] += SECOND_HALF * (seen[organ.id] > organ.sightings / 2)
        gauge.record(frame, replace(step, ids=ids))
    measures = gauge.measures()

    def width(organ, added):
        extent = measures.read(CountedTrack(tuple(t + added for t in organ.tracks), 1)).extent
        return extent[0] if extent else np.nan

    widths = np.reshape([(width(organ, 0), width(organ, SECOND_HALF)) for organ in organs], (-1, 2))
    sized = [organ.extent is not None for organ in organs]
    return np.c_[abs(widths[:, 0] - widths[:, 1]) / widths.mean(1), sized]


def on_real_clips(options):
    found = {
        name: halves(clip_path(options.shared, clip.footage), clip.model)
        for name, clip in CLIPS.items()
    }
    rows = [
        (name, len(gaps), int(sized.sum()), np.isfinite(gaps).sum(), f"{np.nanmedian(gaps):.1%}")
        for name, table in (found | {"all": np.concatenate(list(found.values()))}).items()
        for gaps, sized in [table.T]
    ]
    print_table(("clip", "organs", "sized", "sized twice", "median difference"), rows)


@contextmanager
def timed(*methods):
    """The CPU seconds spent in these methods. A busy machine would blur two runs' difference."""
    spent = [0.0]

    def timing(method):
        def run(*arguments):
            start = time.thread_time()
            result = method(*arguments)
            spent[0] += time.thread_time() - start
            return result

        return run

    with ExitStack() as stack:
        for owner, name in methods:
            stack.enter_context(patch.object(owner, name, timing(getattr(owner, name))))
        yield spent


def cost(options):
    """Of a count that writes its run, as the command's does. Start-up is left out."""
    folders = walks(options.shared, options.seed, ["steady", "fast"])
    clips = {f"{gait} walk": (walk / "walk.mp4", "tomato") for gait, walk in folders.items()}
    clips |= {name: (clip_path(options.shared, c.footage), c.model) for name, c in CLIPS.items()}
    rows = []
    for name, (footage, model) in clips.items():
        methods = (Gauge, "record"), (Gauge, "measures"), (Measures, "read")
        with TemporaryDirectory() as out, timed(*methods) as spent:
            start = time.process_time()
            count(footage, model, out=out, row_length=10)
            whole = time.process_time() - start
        rows.append(
            (name, f"{whole:.2f}", f"{spent[0]:.3f}", f"{spent[0] / (whole - spent[0]):.1%}")
        )
    print_table(("footage", "CPU seconds", "measuring", "added"), rows)


def main():
    tests = {
        "walks": on_walks,
        "long": on_a_long_walk,
        "depth": with_depth,
        "halves": on_real_clips,
        "cost": cost,
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("shared")
    parser.add_argument("test", choices=tests)
    parser.add_argument("--seed", type=int, default=1, help="of the first walk or row")
    parser.add_argument("--model", help="a detector, in place of spoiled true boxes")
    options = parser.parse_args()
    tests[options.test](options)


if __name__ == "__main__":
    main()
