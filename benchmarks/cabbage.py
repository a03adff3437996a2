"""The cabbage paper's whole pipeline on a simulated bed: photos, training, five videos, Table 6.

    python -m benchmarks.cabbage [--model MODEL]

Training takes some minutes. Its result is kept in the cache, and --model skips it.
"""

import argparse
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import croptally
from benchmarks.harness import CACHE, print_table
from benchmarks.scoring import score_count
from croptally.experiments.ablation import ablate
from croptally.farm.agreement import CountScores
from croptally.simulation.writing import RowSettings, simulate, simulate_photos
from croptally.training.train import training_settings

PHOTOS, VIDEOS = 50, 5
# As in the paper, a bed is 2 m long. Every bud passes the middle of the frame.
BED = RowSettings("cabbage", whole_row=True, metres_per_second=0.2, seconds=11)
METHODS = {"cabbage-paper": {"preset": "cabbage-paper"}, "map": {}}
FAULTS = "missed", "duplicates", "false", "wrong_stage"
# The paper's preset, shrunk to fit a CPU. Its 100 epochs are then too few steps for SGD.
SMALLER = {
    "long_side": 384,
    "crop_side": 128,
    "optimiser.kind": "adamw",
    "optimiser.learning_rate": 0.003,
    "optimiser.warmup_bias_rate": 0,
    "validations": 5,
}


def trained_model():
    photos, out = CACHE / "cabbage-photos", CACHE / "cabbage-training"
    if not photos.exists():
        simulate_photos(photos, "cabbage", PHOTOS)
    ablation = ablate(photos, ["fpndyh-yolov5"], out, training_settings("cabbage-paper", SMALLER))
    header, *rows = ablation.table()
    print_table(header, rows)
    print(ablation.caption, end="\n\n")
    return out / "fpndyh-yolov5"


def count_beds(model):
    """By method, then by bed: the true counts, the counts found, and the verdict bud by bud."""
    results = {method: {} for method in METHODS}
    for seed in range(1, VIDEOS + 1):
        with tempfile.TemporaryDirectory() as folder:
            bed = simulate(Path(folder, "bed"), replace(BED, seed=seed))
            for method, choices in METHODS.items():
                run = croptally.count(bed.video, model, out=Path(folder, method), **choices)
                verdict = score_count(bed.truth, run.folder / "tracks.txt")
                results[method][f"bed {seed}"] = bed.stages, run.stages, verdict
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    rows = []
    for method, beds in count_beds(arguments.model or trained_model()).items():
        counts = defaultdict(dict)
        for name, (true, counted, _) in beds.items():
            for stage in true:
                counts[stage][name] = true[stage], counted[stage]
        scores = CountScores.of(counts)
        pooled = (f"{own.pooled.counted} / {own.pooled.manual}" for own in scores.stages.values())
        means = scores.mean_pooled_accuracy, scores.mean_per_video_accuracy
        faults = (sum(verdict[fault] for *_, verdict in beds.values()) for fault in FAULTS)
        rows.append([method, *pooled, *(f"{mean:.1%}" for mean in means), *faults])
    print(f"Simulated: counted / true over {VIDEOS} beds, and accuracy as a mean over the stages")
    print_table(["method", *counts, "pooled", "per video", *FAULTS], rows)


if __name__ == "__main__":
    main()
