"""Choosing the scale at which a detector looks, from the size of the labelled organs."""

import math
from collections.abc import Sequence

import numpy as np

from croptally.core.boxes import Array, sides
from croptally.core.card import SIDE_MULTIPLE
from croptally.core.labels import LabelledPhoto
from croptally.detection.pyramid import FINEST_LONG_SIDE
from croptally.training.settings import TrainSettings

USUAL_LONG_SIDE, MOST_LONG_SIDE = 640, 4096
MOST_UNTILED_SIDE, TILE_SIDE = 1600, 1024
# For the organ at the first quartile of size: the side that a scale aims for, and the side
# below which cells of 8 pixels are too coarse.
WANTED_PIXELS, STRIDE_4_PIXELS = 16, 12
# Zoom goes down to where the median organ has this side, within these bounds.
ZOOMED_OUT_PIXELS, LEAST_ZOOM_RANGE = 22, (0.33, 0.7)
MOST_ZOOM_RANGE = 1.2, 1.6  # and up towards the finest size of search, within these


def box_sides(photos: Sequence[LabelledPhoto], long_side: int) -> Array:
    """Every organ's width and height, in photos shrunk to a long side."""
    return np.concatenate(
        [
            sides(photo.boxes[~photo.difficult]) * min(1, long_side / max(photo.size))
            for photo in photos
        ]
    )


def organ_pixels(photos: Sequence[LabelledPhoto], long_side: int) -> Array:
    return np.sqrt(box_sides(photos, long_side).prod(1, dtype=float))


def choose_scale(
    settings: TrainSettings, photos: Sequence[LabelledPhoto], usual_side: int = USUAL_LONG_SIDE
) -> TrainSettings:
    """The settings with the scale, the tiling, the stride and the zoom filled in."""
    long_side = settings.long_side or _long_side(photos, usual_side)
    small, median = np.percentile(organ_pixels(photos, long_side), (25, 50))
    least_zoom = round(float(np.clip(ZOOMED_OUT_PIXELS / median, *LEAST_ZOOM_RANGE)), 2)
    most_zoom = round(float(np.clip(FINEST_LONG_SIDE / long_side, *MOST_ZOOM_RANGE)), 2)
    stride_4 = bool(small < STRIDE_4_PIXELS) if settings.stride_4 is None else settings.stride_4
    finer = stride_4 and settings.architecture == "swift"
    return settings.changed(
        {
            "architecture": "swift-p2" if finer else settings.architecture,
            "long_side": long_side,
            "crop_side": min(settings.crop_side, long_side),
            "tile_side": settings.tile_side
            or (TILE_SIDE if long_side > MOST_UNTILED_SIDE else None),
            "augment.zoom": settings.augment.zoom or (least_zoom, most_zoom),
        }
    )


def _long_side(photos: Sequence[LabelledPhoto], usual_side: int) -> int:
    """The usual side, or more for small organs, but no more than the photos have."""
    own = min(np.percentile([max(photo.size) for photo in photos], 90), MOST_LONG_SIDE)
    side = max(2, math.ceil(min(usual_side, own) / SIDE_MULTIPLE)) * SIDE_MULTIPLE
    while side < own and np.percentile(organ_pixels(photos, side), 25) < WANTED_PIXELS:
        side += SIDE_MULTIPLE
    return side
