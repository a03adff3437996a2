"""Training crops: random views of the photos, with their boxes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from croptally.core import boxes as geometry
from croptally.core.boxes import Array, Size
from croptally.core.labels import LabelledPhoto
from croptally.training.augmentation.photometric import apply_effects
from croptally.training.losses.targets import IGNORED
from croptally.training.photo_cache import LEVELS, PhotoCache
from croptally.training.settings import Augment

GREY = (114, 114, 114)
LEAST_SHOWING = 0.35  # of an organ's box; with less in view it is ignored
LEAST_SIDE_PIXELS = 3
LEAST_UNALIASED_ZOOM = 0.6  # below this, sample the next smaller copy of the photo
MOST_PASTED = 4


@dataclass(frozen=True, eq=False)
class Crop:
    image: Array
    boxes: Array
    stages: Array  # IGNORED for a box that is ignored in training
    labelled: frozenset[int]


class Cropper:
    def __init__(
        self,
        photos: Sequence[LabelledPhoto],
        cache: PhotoCache,
        side: int,
        augment: Augment,
        set_weights: Mapping[str, float],
    ) -> None:
        self.photos, self.cache, self.side, self.augment = photos, cache, side, augment
        weights = np.array([set_weights.get(photo.source, 1.0) for photo in photos])
        self.everyone = np.arange(len(photos)), weights.cumsum()
        # Photos share a crop only if their sets label the same stages, so that one mask is true.
        self.peers = {}
        for labelled in {photo.labelled for photo in photos}:
            members = np.flatnonzero([photo.labelled == labelled for photo in photos])
            self.peers[labelled] = members, weights[members].cumsum()

    def draw(self, rng: Generator, plain: bool = False) -> Crop:
        """A random crop. A plain one comes from a single photo."""
        augment, square = self.augment, (self.side, self.side)
        index = self._pick(rng)
        if plain:
            crop = self._view(index, square, rng)
        else:
            crop = self._scene(index, rng)
            if rng.random() < augment.mixup:
                crop = _blend(crop, self._scene(self._pick(rng, crop.labelled), rng), rng)
            if rng.random() < augment.copy_paste:
                crop = _paste(self._view(self._pick(rng, crop.labelled), square, rng), crop, rng)
        image = apply_effects(crop.image, crop.boxes, augment, rng)
        return Crop(image, crop.boxes, crop.stages, crop.labelled)

    def _pick(self, rng: Generator, labelled: frozenset[int] | None = None) -> int:
        members, totals = self.everyone if labelled is None else self.peers[labelled]
        return int(members[totals.searchsorted(rng.random() * totals[-1])])

    def _scene(self, index: int, rng: Generator) -> Crop:
        side, labelled = self.side, self.photos[index].labelled
        if rng.random() >= self.augment.mosaic:
            return self._view(index, (side, side), rng)
        x, y = (int(side * share) for share in rng.uniform(0.25, 0.75, 2))
        image, boxes, stages = np.empty((side, side, 3), np.uint8), [], []
        for top, bottom in (0, y), (y, side):
            for left, right in (0, x), (x, side):
                part = self._view(index, (right - left, bottom - top), rng)
                image[top:bottom, left:right] = part.image
                boxes.append(part.boxes + np.array([left, top, left, top], np.float32))
                stages.append(part.stages)
                index = self._pick(rng, labelled)
        return Crop(image, np.concatenate(boxes), np.concatenate(stages), labelled)

    def _view(self, index: int, size: Size, rng: Generator) -> Crop:
        """One photo through a random affine map, in a single resampling."""
        photo, whole = self.photos[index], np.array(self.cache.sizes[index])
        to_card_scale = whole / photo.size
        centres = geometry.centres(photo.boxes) * to_card_scale
        sides = geometry.sides(photo.boxes) * to_card_scale
        zoom, linear = _random_map(self.augment, rng)

        reach = np.array(size) / (2 * zoom)
        # Stay inside the photo, or hold all of it where it is the smaller.
        low, high = np.minimum(reach, whole - reach), np.maximum(reach, whole - reach)
        if len(centres) and rng.random() < self.augment.on_organ:
            aim = centres[rng.integers(len(centres))] + reach * rng.uniform(-0.8, 0.8, 2)
        else:
            aim = whole * rng.random(2)
        aim = np.minimum(np.maximum(aim, low), high)
        shift = np.array(size) / 2 - linear @ aim

        # Organs are round: a turned box is bounded by its ellipse, not by its corners.
        boxes = geometry.from_centres(centres @ linear.T + shift, np.sqrt(sides**2 @ (linear**2).T))
        shown = geometry.clip(boxes, size)
        least_side = geometry.sides(shown).min(-1)
        cut = geometry.areas(shown) < LEAST_SHOWING * geometry.areas(boxes)
        stages = np.where(
            photo.difficult | cut | (least_side < LEAST_SIDE_PIXELS), IGNORED, photo.stages
        )
        keep = least_side > 0
        image = self._resample(index, zoom, linear, shift, size)
        return Crop(image, shown[keep].astype(np.float32), stages[keep], photo.labelled)

    def _resample(self, index: int, zoom: float, linear: Array, shift: Array, size: Size) -> Array:
        level = min(max(0, math.ceil(math.log2(LEAST_UNALIASED_ZOOM / zoom))), LEVELS - 1)
        stored = self.cache.size(index, level)
        linear = linear * (np.array(self.cache.sizes[index]) / stored)
        (a, b), (c, d) = linear
        down = np.array([-c, a]) / (a * d - b * c)  # from the crop's pixels to the photo's row
        middle, reach = down @ (np.array(size) / 2 - shift), np.abs(down) @ size / 2 + 2
        top = min(max(0, int(middle - reach)), stored[1] - 1)
        bottom = min(max(top + 1, int(middle + reach)), stored[1])
        # Boxes measure from a pixel's corner, and OpenCV from its centre.
        offset = shift + linear @ (0.5, top + 0.5) - 0.5
        rows = self.cache.rows(index, level, top, bottom)
        return cv2.warpAffine(rows, np.column_stack([linear, offset]), size, borderValue=GREY)


def _random_map(augment: Augment, rng: Generator) -> tuple[float, Array]:
    """A zoom, and a 2×2 matrix that applies it with a stretch, a shear, a turn and flips."""
    least, most = augment.zoom or (1.0, 1.0)
    zoom = least * (most / least) ** rng.random()
    stretch, shear, angle = rng.uniform(-1, 1, 3).tolist()
    stretch = augment.stretch ** (stretch / 2)
    shear = math.tan(math.radians(augment.shear_degrees * shear))
    angle = math.radians(augment.rotate_degrees * angle)
    turned, mirrored, upended = rng.random(3)
    angle += math.pi / 2 * (turned < augment.quarter_turn)
    across = -1 if mirrored < augment.flip_horizontal else 1
    down = -1 if upended < augment.flip_vertical else 1
    cos, sin = math.cos(angle), math.sin(angle)
    turn = np.array([[across * cos, -across * sin], [down * sin, down * cos]])
    return zoom, zoom * turn @ np.array([[stretch, shear], [0, 1 / stretch]])


def _blend(first: Crop, second: Crop, rng: Generator) -> Crop:
    """MixUp, near half and half so that both crops' organs stay plain to see."""
    share = rng.beta(32, 32)
    return Crop(
        cv2.addWeighted(first.image, share, second.image, 1 - share, 0),
        np.concatenate([first.boxes, second.boxes]),
        np.concatenate([first.stages, second.stages]),
        first.labelled,
    )


def _paste(source: Crop, target: Crop, rng: Generator) -> Crop:
    """Lay organs over the target, each cut out as the ellipse in its box, with a soft edge."""
    image, boxes, stages = target.image.copy(), target.boxes, target.stages
    side = len(image)
    whole = (source.boxes[:, :2] > 0).all(1) & (source.boxes[:, 2:] < side).all(1)
    for organ in rng.permutation(np.flatnonzero(whole & (source.stages >= 0)))[:MOST_PASTED]:
        left, top, right, bottom = source.boxes[organ].round().astype(int)
        width, height = right - left, bottom - top
        x, y = rng.integers(side - width + 1), rng.integers(side - height + 1)
        box = geometry.as_boxes([x, y, x + width, y + height])
        if (geometry.intersections(box, boxes)[0] > 0.3 * geometry.areas(boxes)).any():
            continue
        radius = np.hypot(np.linspace(-1, 1, width), np.linspace(-1, 1, height)[:, None])
        opacity = (8 * (1.05 - radius)).clip(0, 1).astype(np.float32)
        under = image[y : y + height, x : x + width]
        under[:] = cv2.blendLinear(
            source.image[top:bottom, left:right], under, opacity, 1 - opacity
        )
        boxes, stages = np.concatenate([boxes, box]), np.append(stages, source.stages[organ])
    return Crop(image, boxes, stages, target.labelled)
