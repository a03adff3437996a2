"""Organ error of the map method, with its defaults.

python -m benchmarks.accuracy ../shared walks                 the six walks, with their det.txt
python -m benchmarks.accuracy ../shared walks --model M.onnx  with a detector
python -m benchmarks.accuracy ../shared grapes                a drone's tracks, from boxes alone
"""

import argparse
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import encoded_once, print_table, walks
from benchmarks.noise import spoil, write_rows
from benchmarks.scoring import score_count
from croptally import count

FAULTS = "missed", "duplicates", "false"
# Under half as bright, with glare in the shadows, out of focus, and with a sensor's noise.
DIM = "lutyuv=y=28+(val-16)*0.4:u=128+(val-128)*0.4:v=128+(val-128)*0.4,gblur=2.5,noise=c0s=4:c0f=t"


def score(truth, footage, **options):
    with TemporaryDirectory() as out:
        seen = count(footage, out=out, **options).result.footage
        found = score_count(truth, Path(out, "tracks.txt"))
    return {**found, "keyframes": seen.keyframes, "frames": seen.frames}


def dimmed(video):
    words = "-i", video, "-vf", DIM, "-preset", "veryfast", "-crf", 23
    return encoded_once(video.with_name("dim.mp4"), *words)


def grape_score(truth, seed):
    with TemporaryDirectory() as folder:
        spoiled = Path(folder, "det.txt")
        write_rows(spoiled, spoil(truth, np.random.default_rng(seed)))
        return score(truth, None, detections=spoiled, frame_size=(3840, 2160), fps=15)


def show(title, scores):
    def row(name, group):
        total = {key: sum(each[key] for each in group) for key in group[0]}
        return (
            name,
            *(str(total[key]) for key in ("organs", *FAULTS)),
            f"{sum(total[fault] for fault in FAULTS) / total['organs']:.1%}",
            f"{mean(each['stage_accuracy'] for each in group):.1%}",
            f"{total['keyframes'] / total['frames']:.0%}",
        )

    rows = [row(name, [each]) for name, each in scores.items()]
    columns = title, "organs", *FAULTS, "organ error", "stage accuracy", "frames searched"
    print_table(columns, [*rows, row("all", list(scores.values()))])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("shared")
    parser.add_argument("data", choices=("walks", "grapes"))
    parser.add_argument("--seed", type=int, default=1, help="of the first walk, or of the noise")
    parser.add_argument("--model", help="stage accuracy needs one trained on laboro-tomato")
    parser.add_argument("--every-frame", action="store_true", help="as count's option")
    parser.add_argument("--dim", action="store_true", help="as if filmed in a dim greenhouse")
    arguments = parser.parse_args()
    shared, seed = arguments.shared, arguments.seed
    if arguments.data == "grapes":
        truths = sorted(Path(shared, "data/tracks").glob("grape-*/gt.txt"))
        show("boxes alone", {gt.parent.name: grape_score(gt, seed) for gt in truths})
        return
    scores, model = {}, arguments.model
    for gait, walk in walks(shared, seed).items():
        boxes = {"model": model} if model else {"detections": walk / "det.txt"}
        video = dimmed(walk / "walk.mp4") if arguments.dim else walk / "walk.mp4"
        scores[gait] = score(walk / "gt.txt", video, every_frame=arguments.every_frame, **boxes)
    show("walk", scores)


if __name__ == "__main__":
    main()
