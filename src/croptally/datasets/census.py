"""How many boxes a set has of each stage, and how large they are."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from croptally.core.boxes import areas
from croptally.core.labels import Dataset, Split

SPLITS: tuple[Split, ...] = get_args(Split)


@dataclass(frozen=True)
class StageCensus:
    boxes: dict[Split, int]
    difficult: int
    photos: int
    # The 5th, 50th and 95th percentile of the square root of a box's area, in source pixels.
    side_pixels: tuple[int, ...]


def take_census(dataset: Dataset) -> dict[str, StageCensus]:
    photos = dataset.photos
    if not photos:
        return {}
    owner = np.repeat(np.arange(len(photos)), [len(photo.boxes) for photo in photos])
    stages = np.concatenate([photo.stages for photo in photos])
    difficult = np.concatenate([photo.difficult for photo in photos])
    sides = np.sqrt(areas(np.concatenate([photo.boxes for photo in photos])))
    splits = np.array([SPLITS.index(photo.split) for photo in photos])[owner]
    census = {}
    for index, name in enumerate(dataset.stages):
        rows = np.flatnonzero(stages == index)
        counts = np.bincount(splits[rows], minlength=len(SPLITS)).tolist()
        spread = np.percentile(sides[rows], [5, 50, 95]) if len(rows) else ()
        census[name] = StageCensus(
            dict(zip(SPLITS, counts, strict=True)),
            int(difficult[rows].sum()),
            len(np.unique(owner[rows])),
            tuple(round(side) for side in spread),
        )
    return census
