"""Discs on a grey ground: a set that a network learns in seconds."""

import cv2
import numpy as np

from croptally.core.labels import LabelledPhoto
from croptally.datasets.writing import NewPhoto, write_dataset
from croptally.training.settings import TrainSettings

COLOURS = {"green": (30, 200, 30), "red": (220, 30, 30)}
QUICK = TrainSettings().changed(
    {
        "start_weights": "random",
        "crop_side": 64,
        "batch": 8,
        "epochs": 1,
        "validations": 1,
        "int8": False,
        "device": "cpu",
        "augment.zoom": (0.8, 1.2),
        "augment.mosaic": 0,
    }
)


def discs(rng, size=(96, 64)):
    """A picture with a disc in each half, and their boxes and stages."""
    width, height = size
    image = rng.integers(90, 130, (height, width, 3), np.uint8)
    boxes, stages = [], rng.integers(2, size=2)
    for half, stage in enumerate(stages):
        radius = int(rng.integers(height // 8, height // 5))
        x = int(rng.integers(radius, width // 2 - radius)) + half * width // 2
        y = int(rng.integers(radius, height - radius))
        cv2.circle(image, (x, y), radius, [*COLOURS.values()][stage], -1)
        boxes.append([x - radius, y - radius, x + radius + 1, y + radius + 1])
    return image, np.float32(boxes), stages


def write_discs(folder, count=40, seed=0):
    rng = np.random.default_rng(seed)
    names = ("".join(rng.choice([*"abcdefgh"], 8)) for _ in range(count))
    write_dataset(folder, [*COLOURS], [NewPhoto(name, *discs(rng)) for name in names])
    return folder


def labelled(boxes, size, stages=None, path=None, labelled=(0, 1), source="set", difficult=False):
    boxes = np.float32(boxes).reshape(-1, 4)
    stages = np.zeros(len(boxes), int) if stages is None else np.array(stages)
    difficult = np.full(len(boxes), difficult)
    return LabelledPhoto(path, size, boxes, stages, difficult, frozenset(labelled), "train", source)
