"""`check`, `detect` and `eval` on a set and on one ten times larger, beside their floors.

python -m benchmarks.photos ../shared [--model M] [--photos N] [--long-side PIXELS]

The floor of `check` is decoding every photo once, whole. That of the others adds the network.
Times are CPU milliseconds a photo, in one process. The sets are laboro-tomato's, enlarged.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks.harness import print_table
from croptally import Detector, check, detect, evaluate, load_datasets
from croptally.core.frames import ArrayFrame
from croptally.datasets.writing import NewPhoto, write_dataset
from croptally.media.photos import list_photos, read_photo


def enlarged(photos, long_side):
    for number, photo in enumerate(photos):
        scale = long_side / max(photo.size)
        pixels = cv2.resize(read_photo(photo.path), None, fx=scale, fy=scale)
        yield NewPhoto(f"IMG_{number}", pixels, photo.boxes * scale, photo.stages)


def cpu_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def costs(root, model):
    """Command → its time and its floor."""
    paths, detector = list_photos(root / "set", recursive=True), Detector(model, threads=1)
    decoding = cpu_seconds(lambda: [cv2.imread(str(path)).shape for path in paths])
    frames = [ArrayFrame.of(read_photo(path, detector.card.long_side)) for path in paths]
    both = decoding + cpu_seconds(lambda: [detector(frame) for frame in frames])
    scoring = {"split": "all", "any_stage": True}
    return {
        "check": (cpu_seconds(lambda: check(root / "set", root / "check")), decoding),
        "detect": (cpu_seconds(lambda: detect(root / "set", model, root / "detect")), both),
        "eval": (
            cpu_seconds(lambda: evaluate(root / "set", model, root / "eval", **scoring)),
            both,
        ),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shared", type=Path)
    parser.add_argument("--model", default="tomato")
    parser.add_argument("--photos", type=int, default=20)
    parser.add_argument("--long-side", type=int, default=1920)
    options = parser.parse_args()
    source, rows = load_datasets([options.shared / "data/photos/laboro-tomato"]), []
    for number in 2, options.photos, 10 * options.photos:  # the first pays for the imports
        with TemporaryDirectory() as root:
            chosen = [source.photos[n] for n in np.arange(number) % len(source.photos)]
            write_dataset(Path(root, "set"), source.stages, enlarged(chosen, options.long_side))
            for name, (cost, floor) in costs(Path(root), options.model).items():
                each = (f"{1000 * seconds / number:.1f}" for seconds in (cost, floor))
                rows.append((name, number, *each, f"{cost / floor:.2f}"))
    print_table(("command", "photos", "ms a photo", "floor", "ratio"), sorted(rows[3:]))


if __name__ == "__main__":
    main()
