"""Rebuild the bundled detectors.

    python -m recipes.bundled PHOTOS [--crop tomato]

PHOTOS holds the sets that recipes/sources.py names. See docs/models.md.
"""

import argparse
import tempfile
from dataclasses import dataclass
from pathlib import Path

import onnx

from croptally.core.card import CARD_KEY, Credit
from croptally.core.cores import usable_cores
from croptally.detection.detector import Detector
from croptally.detection.inference import SCORING_MIN_SCORE
from croptally.detection.photos import photo_frame
from croptally.metrics.detection import score_detections
from croptally.training.settings import TrainSettings
from croptally.training.train import train
from recipes import training_set
from recipes.scenes import Mix
from recipes.sources import SOURCES, read_sources

MODELS = Path(__file__).parents[1] / "src/croptally/models"
LICENCE = "Apache-2.0; keep the credits of the training data"
MOST_THRESHOLD = 0.4  # organs score lower on another farm than on the held-out photos


@dataclass(frozen=True)
class Crop:
    stages: tuple[str, ...]
    mix: Mix
    scenes: int
    epochs: int
    start_from: str | None  # another crop's model
    simulated: float  # frames for each scene
    scored_on: tuple[str, ...]  # the sets whose held-out photos choose the thresholds
    uses: dict[str, str]  # by set, for the card
    notes: str


CROPS = {
    "tomato": Crop(
        stages=("flower", "green", "red"),
        mix=Mix(
            backgrounds={
                "greenhouse-tomato": 50,
                "plant-factory-tomato": 17,
                "field-tomato": 6,
                "apple": 14,
                "strawberry": 13,
            },
            fruit={"tomato": 1},
            flowering=0.2,
        ),
        scenes=6000,
        epochs=14,
        start_from=None,
        simulated=0.02,
        scored_on=("greenhouse-tomato", "plant-factory-tomato"),
        uses={
            "greenhouse-tomato": "stages are model-labelled",
            "plant-factory-tomato": "flowers are model-labelled",
            "field-tomato": "half-ripe fruit is red",
            "apple": "apples stand in for tomatoes; their stages are model-labelled",
            "strawberry": "foliage and ground only",
        },
        notes=(
            "Half-ripe fruit is red once orange covers about half of it, and green before. Trained "
            "on scenes composed from the photos, with fruit repainted and pasted by model-labelled "
            "outlines, and on a few simulated frames. Flowers were "
            "learnt from under a hundred examples of one dwarf variety."
        ),
    ),
    "strawberry": Crop(
        stages=("unripe", "ripe"),
        mix=Mix(
            backgrounds={"strawberry": 76, "greenhouse-tomato": 12, "apple": 6, "field-tomato": 6},
            fruit={"ripe": 3, "unripe": 2},
            pasted=0.55,
            leafy=0.1,
        ),
        scenes=2500,
        epochs=6,
        start_from="tomato",
        simulated=0,
        scored_on=("strawberry",),
        uses={
            "strawberry": "peduncles are dropped",
            "greenhouse-tomato": "backgrounds and leaves only",
            "apple": "backgrounds only",
            "field-tomato": "backgrounds only",
        },
        notes=(
            "Trained on scenes composed from the photos, with berries pasted by model-labelled "
            "outlines. Flowers are not a stage."
        ),
    ),
}

# The scenes already vary in scale, light and clutter, so the trainer adds little.
SETTINGS = TrainSettings().changed(
    {
        "start_weights": "imagenet",
        "long_side": 640,
        "stride_4": False,
        "validations": 1,
        "augment.motion_blur": 0.15,
        "augment.zoom": (0.5, 1.5),
        "augment.mosaic": 0,
        "augment.on_organ": 0.4,
    }
)


def card(name, photos):
    crop = CROPS[name]
    credits = [
        Credit(name=source, photos=count, credit=SOURCES[source].credit, note=crop.uses[source])
        for source, count in training_set.photos_used(crop, photos).items()
    ]
    return {"name": name, "licence": LICENCE, "training_data": credits}


def publish(model, crop, held_out, path):
    """Save a trained model, with the thresholds of best F1 on the held-out photos.

    These sets label organs too small or hidden to be found. Training's own thresholds make up for
    those with false boxes, which doubles the error on other farms.
    """
    detector = Detector(model, min_score=SCORING_MIN_SCORE)
    side = detector.card.long_side
    found = [detector(photo_frame(photo.path, side), every_stage=True) for photo in held_out]
    scores = score_detections(held_out, found, crop.stages)
    by_stage = scores.by_stage.items()
    measured = {
        "thresholds": {
            name: round(min(own.best_f1_threshold, MOST_THRESHOLD), 3) for name, own in by_stage
        },
        "scores": {"map50": round(scores.map50, 4), "map50_95": round(scores.map50_95, 4)}
        | {f"ap50_{name}": round(own.ap50, 4) for name, own in by_stage},
        "notes": f"{crop.notes} Scores, and thresholds of best F1 up to {MOST_THRESHOLD}, are "
        f"from {len(held_out)} held-out photos of the same sets, so expect less on another farm.",
    }
    graph = onnx.load(detector.path)
    final = detector.card.model_copy(update=measured)
    onnx.helper.set_model_props(graph, {CARD_KEY: final.model_dump_json()})
    onnx.save(graph, path)
    print(path, final.scores)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path, help="the folder that holds the sets")
    parser.add_argument("--crop", choices=CROPS, action="append", help="by default, all")
    parser.add_argument("--scale", type=float, default=1, help="times the scenes, and the time")
    parser.add_argument("--out", type=Path, default=MODELS)
    asked = parser.parse_args()
    photos = read_sources(asked.photos)
    asked.out.mkdir(parents=True, exist_ok=True)
    for name in asked.crop or CROPS:
        crop = CROPS[name]
        with tempfile.TemporaryDirectory() as work:
            scenes = round(asked.scale * crop.scenes)
            dataset = training_set.build(crop, photos, Path(work, "scenes"), scenes, usable_cores())
            settings = SETTINGS.changed({"epochs": crop.epochs})
            parent = crop.start_from and asked.out / f"{crop.start_from}.onnx"
            train(dataset, Path(work, name), settings, start_from=parent, card=card(name, photos))
            publish(Path(work, name), crop, dataset.split("valid"), asked.out / f"{name}.onnx")


if __name__ == "__main__":
    main()
