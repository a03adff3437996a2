"""Training one network for a time, in a way that survives being stopped."""

import time
from typing import NamedTuple

import torch
from accelerate import Accelerator
from torch.utils import data

from croptally.core.cores import usable_cores
from croptally.core.files import replacing
from croptally.training.export import as_input
from croptally.training.learner import Learner
from croptally.training.losses.swift import SwiftLoss
from croptally.training.losses.targets import Targets
from recipes.distillation import Lesson, Pupil, PupilLoss, Teacher
from recipes.views import Views

CHECKPOINT_SECONDS = 60
LEAST_SCALE_FOR_NORMS = 4  # a smaller batch's lights are too unlike for its statistics to be of use


class Trained(NamedTuple):
    net: torch.nn.Module  # the moving average
    steps: int
    seconds: float


def fit(net, composer, recipe, settings, checkpoint, batch_scale=1):
    """Train until `settings.minutes` are spent, with the checkpoint's. Yields after each save.

    A `Pupil` learns from DINOv2 too.
    """
    taught = isinstance(net, Pupil)
    loss = PupilLoss(net) if taught else SwiftLoss(net)
    learner = Learner(net, loss, settings, True, Accelerator(mixed_precision="no"))
    device, half = learner.device, learner.precision == torch.bfloat16
    teacher = Teacher().to(device) if taught else None
    for layer in net.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.train(batch_scale >= LEAST_SCALE_FOR_NORMS)
    step, seconds, budget = 0, 0.0, 60 * settings.minutes
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu")
        learner.restore(saved["parts"])
        step, seconds = saved["step"], saved["seconds"]
    if seconds >= budget:
        yield Trained(learner.average.module, step, seconds)
    # On a CPU, loader processes would take cores from the network.
    workers = 0 if device.type == "cpu" else usable_cores() - 1
    views = Views(composer, recipe, (settings.seed, step), batch_scale)
    batches = iter(data.DataLoader(views, batch_size=None, num_workers=workers))
    while seconds < budget:
        started, until = time.monotonic() - seconds, min(budget, seconds + CHECKPOINT_SECONDS)
        while seconds < until:
            images, targets = next(batches)
            images, targets = images.to(device), Targets(*(each.to(device) for each in targets))
            if teacher:
                with torch.autocast(device.type, torch.bfloat16, half):
                    targets = Lesson(targets, teacher(as_input(images)))
            learner.learn((images, targets), step, seconds / budget)
            step, seconds = step + 1, time.monotonic() - started
        with replacing(checkpoint) as draft:
            torch.save({"parts": learner.state(), "step": step, "seconds": seconds}, draft)
        yield Trained(learner.average.module, step, seconds)
