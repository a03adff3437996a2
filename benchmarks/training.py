"""What `train` gives with its defaults: python -m benchmarks.training ../shared PART...

accuracy  15 minutes on each of --sets; trained models are kept in the cache and used again
latency   the laboro-tomato model, or --model, against --peer, an ONNX export of YOLO26n at 384×640
memory    the peak of training on laboro-tomato, and on ten copies of it
"""

import argparse
import json
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.harness import CACHE, CROPTALLY, measure, print_table
from croptally.detection.detector import Detector
from croptally.detection.runtime import open_session
from croptally.training.export import to_onnx
from croptally.training.record import MODEL, RECORD, Record
from croptally.training.weights import load_net

SETS = "laboro-tomato", "strawberry", "field-tomato"
HEIGHT, WIDTH = 384, 640


def trained(options, name):
    out = CACHE / f"trained-{name}-{options.minutes:g}"
    if not (out / MODEL).exists():
        photos = options.shared / "data/photos" / name
        cost = measure(
            [*CROPTALLY, "train", photos, "--out", out, "--minutes", options.minutes, "--resume"]
        )
        print(f"{name}: {cost.seconds / 60:.2f} minutes, {cost.megabytes:.0f} MB")
    return out


def accuracy(options):
    rows = []
    for name in options.sets:
        record = Record.model_validate_json((trained(options, name) / RECORD).read_bytes())
        card, last = record.card, record.history[-1]
        scores = card.scores["map50"], card.scores["map50_95"], last.map50
        rows.append(
            [
                name,
                card.architecture,
                card.long_side,
                round(last.epoch),
                *(f"{x:.3f}" for x in scores),
            ]
        )
    print_table(
        ["valid", "network", "long side", "epochs", "mAP50", "mAP50-95", "last mAP50"], rows
    )


def latency(options):
    model = Detector(options.model or trained(options, SETS[0])).path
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


PARTS = {"accuracy": accuracy, "latency": latency, "memory": memory}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("shared", type=Path)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--peer", type=Path)
    options = parser.parse_args()
    for part in options.parts:
        PARTS[part](options)
