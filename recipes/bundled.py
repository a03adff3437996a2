"""Rebuild the bundled detectors.

    python -m recipes.bundled PHOTOS [--crop tomato]

PHOTOS holds the sets that recipes/sources.py names. See docs/models.md.
"""

import argparse
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from croptally.api.training import train
from croptally.core.card import Credit
from croptally.core.cores import usable_cores
from croptally.training.settings import TrainSettings
from recipes import training_set
from recipes.scenes import Mix
from recipes.sources import SOURCES, read_sources

MODELS = Path(__file__).parents[1] / "src/croptally/models"
LICENCE = "Apache-2.0; keep the credits of the training data"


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
            "greenhouse-tomato": "stages, and boxes for fruit that had none, are model-labelled",
            "plant-factory-tomato": "flowers are model-labelled",
            "field-tomato": "half-ripe fruit is red",
            "apple": "apples stand in for tomatoes; their stages are model-labelled",
            "strawberry": "foliage and ground only",
        },
        notes=(
            "Half-ripe fruit is red once orange covers about half of it, and green before. Trained "
            "on scenes composed from the photos, with fruit repainted and pasted by model-labelled "
            "outlines, and on a few simulated frames. Thresholds and scores come from held-out "
            "photos and scenes composed from them, so expect less on another farm. Flowers were "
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
            "outlines. Thresholds and scores come from held-out photos and scenes composed from "
            "them, so expect less on another farm. Flowers are not a stage."
        ),
    ),
}

# The scenes already vary in scale, light and clutter, so the trainer adds little.
SETTINGS = TrainSettings().changed(
    {
        "long_side": 640,
        "stride_4": False,
        "validations": 1,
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
    return {"name": name, "licence": LICENCE, "notes": crop.notes, "training_data": credits}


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
            print(shutil.copy(Path(work, name, "model.onnx"), asked.out / f"{name}.onnx"))


if __name__ == "__main__":
    main()
