"""Train the bundled detectors further: first the base, then each crop's model from it.

    python -m recipes.bundled PHOTOS WORK --hours 8

PHOTOS holds the sets that recipes/sources.py names. WORK takes the checkpoints and the models.
After a stop, the same command goes on from the last minute. See docs/models.md.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import torch

from croptally.detection.catalogue import BASE, find_model
from croptally.nets.swift import Swift
from croptally.training.settings import TrainSettings
from croptally.training.weights import inherit, load_net
from recipes.crops import RECIPES
from recipes.distillation import Pupil
from recipes.fitting import fit
from recipes.publishing import publish
from recipes.scenes import Composer
from recipes.sources import read_sources


class Plan(NamedTuple):
    network: type[Swift]
    batch_scale: int
    base_rate: float  # a crop's is half of it
    backbone_rate_share: float

    def settings(self, name, minutes, seed):
        small = self.batch_scale == 1
        return TrainSettings(frozen_stride=0, frozen_depthwise=small).changed(
            {
                "minutes": minutes,
                "seed": seed,
                "optimiser.learning_rate": self.base_rate * (1 if name == BASE else 0.5),
                "optimiser.backbone_rate_share": self.backbone_rate_share,
                "optimiser.warmup_share": 0.01,
                "optimiser.final_rate_share": 0.05,
            }
        )


# DINOv2 costs many times what swift does, so only a GPU can afford it.
PLANS = {"cpu": Plan(Swift, 1, 0.0012, 0.25), "gpu": Plan(Pupil, 10, 0.002, 0.7)}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path, help="the folder that holds the sets")
    parser.add_argument("work", type=Path, help="the folder for checkpoints and models")
    parser.add_argument("--hours", type=float, default=8, help="of training, for all the models")
    parser.add_argument("--from", dest="start", default=BASE, help="the model to go on from")
    parser.add_argument("--seed", type=int, default=1, help="another one gives other scenes")
    asked = parser.parse_args(arguments)
    plan = PLANS["gpu" if torch.cuda.is_available() else "cpu"]
    asked.work.mkdir(parents=True, exist_ok=True)
    photos = read_sources(asked.photos)
    composer = Composer([photo for photo in photos if not photo.held_out])
    parent, card = load_net(find_model(asked.start))
    parent_stages = card.stages
    for name, recipe in RECIPES.items():
        net = plan.network(len(recipe.stages))
        inherit(net, recipe.stages, parent, parent_stages)
        settings = plan.settings(name, 60 * asked.hours * recipe.time_share, asked.seed)
        checkpoint = asked.work / f"{name}.pt"
        for trained in fit(net, composer, recipe, settings, checkpoint, plan.batch_scale):
            print(
                f"{name}: {trained.steps} steps in {trained.seconds / 60:.0f} minutes", flush=True
            )
        if name == BASE:
            parent, parent_stages = trained.net.cpu(), recipe.stages
        plain = Swift(len(recipe.stages))
        inherit(plain, recipe.stages, trained.net.cpu(), recipe.stages)
        card = publish(plain, name, photos, composer, asked.work / f"{name}.onnx")
        print(f"{name}: {card.scores}", flush=True)


if __name__ == "__main__":
    main()
