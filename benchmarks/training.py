"""What `train` gives with its defaults: python -m benchmarks.training ../shared PART...

accuracy  15 minutes on each of --sets, scored on photos that did not choose the checkpoint
few       2 minutes on 10 photos of each of --sets, drawn --draws times, scored on the same photos
latency   the laboro-tomato model, or --model, against --peer, an ONNX export of YOLO26n at 384×640
memory    the peak of training on laboro-tomato, and on ten copies of it

Trained models are kept in the cache and used again.
"""

import argparse
import json
import random
import shutil
import tempfile
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.harness import CACHE, CROPTALLY, measure, print_table
from croptally.datasets.combine import load_datasets
from croptally.datasets.fingerprints import seen_warnings
from croptally.datasets.writing import NewPhoto, write_dataset
from croptally.detection.detector import Detector
from croptally.detection.runtime import open_session
from croptally.media.photos import read_photo
from croptally.metrics.evaluation import score_detector, scoring_detector
from croptally.training.export import to_onnx
from croptally.training.record import MODEL, RECORD, Record
from croptally.training.train import train, training_settings
from croptally.training.weights import load_net

SETS = "laboro-tomato", "strawberry", "field-tomato"
HEIGHT, WIDTH = 384, 640
FEW_PHOTOS, FEW_MINUTES = 10, 2
SCORE_COLUMNS = "set", "network", "long side", "steps", "mAP50", "mAP50-95", "seen in training"


def parted(options, name):
    """The set without its photos to score, and those: its test split, or else its `valid`."""
    dataset = load_datasets(options.shared / "data/photos" / name)
    if scored := dataset.split("test"):
        return replace(dataset, photos=dataset.split("train") + dataset.split("valid")), scored
    photos = dataset.split("train")
    choosing = {*photos[::8]}  # the checkpoint, in place of `valid`
    photos = tuple(replace(p, split="valid") if p in choosing else p for p in photos)
    return replace(dataset, photos=photos), dataset.split("valid")


def trained(name, labels, minutes):
    out = CACHE / f"trained-{name}-{minutes:g}"
    if not (out / MODEL).exists():
        train(labels, out, training_settings(changes={"minutes": minutes}), resume=True)
    return out


def score(name, out, dataset, scored):
    detector, record = (
        scoring_detector(out),
        Record.model_validate_json((out / RECORD).read_bytes()),
    )
    scores = score_detector(detector, scored, dataset.stages)
    seen = "yes" if seen_warnings(detector.path, detector.card, scored) else "no"
    figures = (f"{value:.3f}" for value in (scores.map50, scores.map50_95))
    return [name, record.card.architecture, record.card.long_side, record.step, *figures, seen]


def accuracy(options):
    rows = []
    for name in options.sets:
        dataset, scored = parted(options, name)
        rows.append(score(name, trained(name, dataset, options.minutes), dataset, scored))
    print_table(SCORE_COLUMNS, rows)


def few(options):
    """The photos go into a folder of their own, which `train` splits as it would a user's."""
    rows = []
    for name, draw in product(options.sets, range(options.draws)):
        dataset, scored = parted(options, name)
        chosen = random.Random(draw).sample(dataset.photos, FEW_PHOTOS)
        photos = (
            NewPhoto(f"photo {n}", read_photo(p.path), p.boxes, p.stages, p.difficult)
            for n, p in enumerate(chosen)
        )
        with tempfile.TemporaryDirectory() as scratch:
            write_dataset(Path(scratch), dataset.stages, photos, "voc")
            out = trained(f"{name}-few-{draw}", scratch, FEW_MINUTES)
        rows.append(score(f"{name}, draw {draw}", out, dataset, scored))
    print_table(SCORE_COLUMNS, rows)


def latency(options):
    model = options.model or trained(SETS[0], parted(options, SETS[0])[0], options.minutes)
    model = Detector(model).path
    image = np.random.default_rng(0).integers(256, size=(1, HEIGHT, WIDTH, 3), dtype=np.uint8)
    with tempfile.TemporaryDirectory() as scratch:
        exact = Path(scratch, "float32.onnx")
        exact.write_bytes(to_onnx(load_net(model)[0]).SerializeToString())
        runs = {"as saved": (open_session(model), image), "float32": (open_session(exact), image)}
    if options.peer:
        planes = np.ascontiguousarray(image.transpose(0, 3, 1, 2), np.float32) / 255
        runs["peer"] = open_session(options.peer), planes
    seconds = {name: [] for name in runs}
    for _ in range(100):
        for name, (session, pixels) in runs.items():
            start = time.perf_counter()
            session.run(None, {session.get_inputs()[0].name: pixels})
            seconds[name].append(time.perf_counter() - start)
    medians = {name: np.median(values) for name, values in seconds.items()}
    *_, last = medians
    print_table(
        [f"{HEIGHT}×{WIDTH}", "ms", f"of {last}"],
        [
            [name, f"{1000 * own:.1f}", f"{own / medians[last]:.2f}"]
            for name, own in medians.items()
        ],
    )


def memory(options):
    """Two epochs draw nearly every photo."""
    source, rows = options.shared / "data/photos" / SETS[0], []
    for copies in 1, 10:
        with tempfile.TemporaryDirectory() as scratch:
            sets = [
                shutil.copytree(source, Path(scratch, f"set{number}")) for number in range(copies)
            ]
            out = Path(scratch, "out")
            cost = measure(
                [*CROPTALLY, "train", *sets, "--out", out, "--epochs", 2, "--set", "validations=1"]
            )
            credits = json.loads((out / RECORD).read_bytes())["card"]["training_data"]
            rows.append([sum(credit["photos"] for credit in credits), f"{cost.megabytes:.0f}"])
    print_table(["training photos", "peak MB"], rows)


PARTS = {"accuracy": accuracy, "few": few, "latency": latency, "memory": memory}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("shared", type=Path)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--peer", type=Path)
    options = parser.parse_args()
    for part in options.parts:
        PARTS[part](options)
