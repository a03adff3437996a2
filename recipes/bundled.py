"""Train the bundled detectors further: first the base, then each crop's model from it.

    python -m recipes.bundled PHOTOS WORK --hours 8

PHOTOS holds the sets that recipes/sources.py names. WORK takes the checkpoints and the models.
After a stop, the same command goes on from the last minute. See docs/models.md.
"""

import argparse
from pathlib import Path

from croptally.detection.catalogue import BASE, find_model
from croptally.nets.swift import Swift
from croptally.training.settings import TrainSettings
from croptally.training.weights import inherit, load_net
from recipes.crops import RECIPES
from recipes.fitting import fit
from recipes.publishing import publish
from recipes.scenes import Composer
from recipes.sources import read_sources

SETTINGS = TrainSettings(frozen_stride=0).changed(
    {"optimiser.warmup_share": 0.01, "optimiser.backbone_rate_share": 0.25}
)
BASE_RATES = {"optimiser.learning_rate": 0.0012, "optimiser.final_rate_share": 0.05}
CROP_RATES = {"optimiser.learning_rate": 0.0006}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path, help="the folder that holds the sets")
    parser.add_argument("work", type=Path, help="the folder for checkpoints and models")
    parser.add_argument("--hours", type=float, default=8, help="of training, for all the models")
    parser.add_argument("--from", dest="start", default=BASE, help="the model to go on from")
    parser.add_argument("--seed", type=int, default=1, help="another one gives other scenes")
    asked = parser.parse_args(arguments)
    asked.work.mkdir(parents=True, exist_ok=True)
    photos = read_sources(asked.photos)
    composer = Composer([photo for photo in photos if not photo.held_out])
    for name, recipe in RECIPES.items():
        start = asked.start if name == BASE else asked.work / f"{BASE}.onnx"
        parent, card = load_net(find_model(start))
        net = Swift(len(recipe.stages))
        inherit(net, recipe.stages, parent, card.stages)
        budget = {"minutes": 60 * asked.hours * recipe.time_share, "seed": asked.seed}
        settings = SETTINGS.changed(budget | (BASE_RATES if name == BASE else CROP_RATES))
        for trained in fit(net, composer, recipe, settings, asked.work / f"{name}.pt"):
            print(
                f"{name}: {trained.steps} steps in {trained.seconds / 60:.0f} minutes", flush=True
            )
        card = publish(trained.net, name, photos, composer, asked.work / f"{name}.onnx")
        print(f"{name}: {card.scores}", flush=True)


if __name__ == "__main__":
    main()
