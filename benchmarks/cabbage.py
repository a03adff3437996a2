"""The cabbage paper's whole pipeline on a simulated bed: photos, training, five videos, Table 6.

    python -m benchmarks.cabbage ../shared [--model MODEL]

Training needs a GPU, or hours. Its result is kept in the cache, and --model skips it.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import croptally
from benchmarks.harness import CACHE, organ_score, print_table
from croptally.api.ablation import ablate
from croptally.api.simulate import RowSettings, simulate, simulate_photos
from croptally.api.training import training_settings
from croptally.core.boxes import centres
from croptally.datasets.mot import read_mot
from croptally.metrics.counts import CountScores

PHOTOS, VIDEOS = 200, 5
# The paper's preset, at half its size: the simulator's frames have half the paper's side.
SMALLER = {"long_side": 640, "crop_side": 384, "validations": 10}


def trained_model():
    photos, out = CACHE / "cabbage-photos", CACHE / "cabbage-training"
    if not photos.exists():
        simulate_photos(photos, "cabbage", PHOTOS)
    ablation = ablate(photos, ["fpndyh-yolov5"], out, training_settings("cabbage-paper", SMALLER))
    header, *rows = ablation.table()
    print_table(header, rows)
    print(ablation.caption, end="\n\n")
    return out / "fpndyh-yolov5"


def passing_the_middle(truth, height):
    """By stage, the buds that the camera passed over. A counting rule is owed no others."""
    table = read_mot(truth)
    above = centres(table.boxes)[:, 1] < height / 2
    passed = np.intersect1d(table.ids[above], table.ids[~above])
    stages = [table.stage_names[table.stages[table.ids == bud][0]] for bud in passed]
    return {stage: stages.count(stage) for stage in table.stage_names}


def count_bed(shared, model, seed, folder):
    """(Method, truth) → the true and the counted buds by stage, and the organ error of each run."""
    settings = RowSettings("cabbage", seed=seed)
    bed = simulate(folder / "bed", settings)
    runs = {
        "cabbage-paper": croptally.count(
            bed.video, model, out=folder / "paper", preset="cabbage-paper"
        )
    }
    runs["map"] = croptally.count(bed.video, model, out=folder / "map")
    passed = passing_the_middle(bed.truth, settings.frame_size[1])
    counts = {
        ("cabbage-paper", "passed over"): (passed, runs["cabbage-paper"].stages),
        **{(name, "ever in view"): (bed.stages, run.stages) for name, run in runs.items()},
    }
    scores = {
        name: organ_score(shared, bed.truth, run.folder / "tracks.txt")
        for name, run in runs.items()
    }
    return counts, scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    model = arguments.model or trained_model()
    beds, organ_scores = {}, []
    for seed in range(1, VIDEOS + 1):
        with tempfile.TemporaryDirectory() as folder:
            beds[str(seed)], scores = count_bed(arguments.shared, model, seed, Path(folder))
        organ_scores.append(scores)

    rows = []
    for case, (stages, _) in beds["1"].items():
        scores = CountScores.of(
            {
                stage: {
                    name: tuple(side[stage] for side in bed[case]) for name, bed in beds.items()
                }
                for stage in stages
            }
        )
        pooled = (f"{own.pooled.counted} / {own.pooled.manual}" for own in scores.stages.values())
        means = scores.mean_pooled_accuracy, scores.mean_per_video_accuracy
        rows.append([*case, *pooled, *(f"{mean:.1%}" for mean in means)])
    print(f"Simulated: counted / true over {VIDEOS} beds, and accuracy as a mean over the stages")
    print_table(["method", "true buds", *stages, "pooled", "per video"], rows)

    print("\nSimulated: bud by bud, against those ever in view")
    faults = "missed", "duplicates", "false"
    print_table(
        ["method", *faults],
        [
            [name, *(sum(each[name][fault] for each in organ_scores) for fault in faults)]
            for name in organ_scores[0]
        ],
    )


if __name__ == "__main__":
    main()
