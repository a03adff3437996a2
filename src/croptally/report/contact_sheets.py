"""Many photos or organs on one picture, for judging labels and detections by eye."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from croptally.core.boxes import Array, centres, from_centres, sides
from croptally.core.frames import cut_out, shrink
from croptally.core.labels import Dataset, LabelledPhoto
from croptally.media.photos import read_photo
from croptally.report.drawing import Colour, draw_boxes

PAPER = (32, 32, 32)
CAPTION = (235, 235, 235)
GAP = 4
MAX_CAPTION_LETTERS = 44
CROP_SIDE = 96
CROPS_PER_STAGE = 16
CROP_PHOTO_SIDE = 1600
MAX_CROP_ROWS = 24


class Mark(NamedTuple):
    box: Array  # in source pixels
    colour: Colour
    label: str = ""


def marked_photo(photo: LabelledPhoto, marks: Sequence[Mark], side: int, caption: str) -> Array:
    """A photo with its marks, shrunk or enlarged to a long side."""
    scale = side / max(photo.size)
    size = max(1, round(photo.size[0] * scale)), max(1, round(photo.size[1] * scale))
    image = shrink(read_photo(photo.path, side), size).copy()
    boxes = np.array([mark.box for mark in marks]).reshape(-1, 4) * scale
    outlines = [mark.colour for mark in marks]
    outwards = np.array([-1, -1, 1, 1])
    draw_boxes(image, boxes + 2 * outwards, [PAPER] * len(marks))  # or green is lost on leaves
    draw_boxes(image, boxes + outwards, outlines)
    draw_boxes(image, boxes, outlines, [mark.label for mark in marks])
    _caption(image, caption, CAPTION)
    return image


def grid(images: Sequence[Array], columns: int) -> Array:
    """Pictures in columns of equal width. A row is as tall as its tallest picture."""
    width = max(image.shape[1] for image in images) + GAP
    rows = []
    for start in range(0, len(images), columns):
        members = images[start : start + columns]
        height = max(image.shape[0] for image in members) + GAP
        row = np.full((height, min(columns, len(images)) * width, 3), PAPER, np.uint8)
        for place, image in enumerate(members):
            row[: image.shape[0], place * width : place * width + image.shape[1]] = image
        rows.append(row)
    return np.vstack(rows)


def stage_sheet(dataset: Dataset, colours: dict[str, Colour]) -> Array | None:
    """A row of organs for each stage, from all through the set. A swapped name stands out."""
    rows = []
    for index, stage in enumerate(dataset.stages[:MAX_CROP_ROWS]):
        organs = [(p, box) for p in dataset.photos for box in p.boxes[p.stages == index]]
        if organs:
            places = spread(len(organs), CROPS_PER_STAGE)
            row = np.full((CROP_SIDE, CROPS_PER_STAGE * CROP_SIDE, 3), PAPER, np.uint8)
            row[:, : len(places) * CROP_SIDE] = np.hstack(
                [_crop(*organs[place], colours[stage]) for place in places]
            )
            _caption(row, stage, colours[stage])
            rows.append(row)
    return grid(rows, 1) if rows else None


def spread(total: int, wanted: int) -> list[int]:
    """Up to `wanted` different places among `total`, evenly apart."""
    return np.linspace(0, total - 1, min(total, wanted)).round().astype(int).tolist()


def _crop(photo: LabelledPhoto, box: Array, colour: Colour) -> Array:
    extent = min(1.4 * float(sides(box).max()), *photo.size)
    # Decode no more pixels than the crop will show.
    long_side = min(CROP_PHOTO_SIDE, round(max(photo.size) * CROP_SIDE / extent))
    image = read_photo(photo.path, long_side)
    middle = centres(box).clip(extent / 2, np.subtract(photo.size, extent / 2))
    window = from_centres(middle, np.full(2, extent))
    crop = cut_out(image, window * image.shape[1] / photo.size[0], (CROP_SIDE, CROP_SIDE))
    draw_boxes(crop, ((box - np.tile(window[:2], 2)) * CROP_SIDE / extent)[None], [colour])
    return cv2.rectangle(crop, (0, 0), (CROP_SIDE, CROP_SIDE), PAPER, 2)


def _caption(image: Array, text: str, colour: Colour) -> None:
    if len(text) > MAX_CAPTION_LETTERS:
        text = f"{text[: MAX_CAPTION_LETTERS - 3]}..."
    draw_boxes(image, np.zeros((1, 4)), [colour], [text])
