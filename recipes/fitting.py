"""Training one network for a time, in a way that survives being stopped."""

import time
from typing import NamedTuple

import torch
from accelerate import Accelerator
from torch.utils import data

from croptally.core.cores import usable_cores
from croptally.core.files import replacing
from croptally.training.learner import Learner
from croptally.training.losses.swift import SwiftLoss
from croptally.training.losses.targets import Targets
from recipes.views import Views

CHECKPOINT_SECONDS = 60


class Trained(NamedTuple):
    net: torch.nn.Module  # the moving average
    steps: int
    seconds: float


def fit(net, composer, recipe, settings, checkpoint):
    """Train until `settings.minutes` are spent, with the checkpoint's. Yields after each save."""
    learner = Learner(net, SwiftLoss(net), settings, True, Accelerator(mixed_precision="no"))
    # A batch is too small, and its lights too unlike, for its statistics to be of use.
    for layer in net.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.eval()
    step, seconds, budget = 0, 0.0, 60 * settings.minutes
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu")
        learner.restore(saved["parts"])
        step, seconds = saved["step"], saved["seconds"]
    if seconds >= budget:
        yield Trained(learner.average.module, step, seconds)
    # On a CPU, loader processes would take cores from the network.
    workers = 0 if learner.device.type == "cpu" else usable_cores() - 1
    views = Views(composer, recipe, (settings.seed, step))
    batches = iter(data.DataLoader(views, batch_size=None, num_workers=workers))
    while seconds < budget:
        started, until = time.monotonic() - seconds, min(budget, seconds + CHECKPOINT_SECONDS)
        while seconds < until:
            images, targets = next(batches)
            targets = Targets(*(each.to(learner.device) for each in targets))
            learner.learn((images.to(learner.device), targets), step, seconds / budget)
            step, seconds = step + 1, time.monotonic() - started
        with replacing(checkpoint) as draft:
            torch.save({"parts": learner.state(), "step": step, "seconds": seconds}, draft)
        yield Trained(learner.average.module, step, seconds)
