"""Putting boxes, as a file gives them, on the upright photo."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from croptally.core.boxes import Array, Size, clip, sides
from croptally.datasets.records import Faults, WrittenLabels
from croptally.media.photos import PhotoSize

MIN_SIDE_PIXELS = 1
SLIVER_PIXELS = 3
# Labelling tools let a box overhang the edge a little. More than this share of the photo is a clue.
OVERHANG = 0.02
SAME_SHAPE = 0.02  # the change in aspect ratio that rounding explains

View = Literal["stored", "upright"]


def place_boxes(
    labels: Sequence[WrittenLabels], sizes: Sequence[PhotoSize], faults: Faults
) -> list[tuple[Array, Array]]:
    """For each photo, its usable boxes in upright pixels, and which of the written ones they are.

    A photo with an EXIF rotation was labelled either as stored or upright, and the size in the
    file does not settle it: LabelImg has written the stored size beside upright boxes. So the
    photos whose boxes fit only one view speak for the others, which one tool labelled too.
    """
    drawn = [_sorted_corners(each) for each in labels]
    proofs = [_proven_view(*each) for each in zip(labels, drawn, sizes, strict=True)]
    # What the files with the stored size prove is kept apart: another tool wrote the others.
    proven: dict[bool, set[View]] = {True: set(), False: set()}
    for written, size, view in zip(labels, sizes, proofs, strict=True):
        if view:
            proven[False].add(view)
            proven[_says_stored(written, size)].add(view)
    # Files that give the stored size, and prove nothing, may still have been drawn that way.
    if not proven[True] and any(
        _says_stored(*each) for each in zip(labels, sizes, strict=True) if each[0].boxes
    ):
        proven[False] |= {"stored", "upright"}
    placed = []
    for written, boxes, size, view in zip(labels, drawn, sizes, proofs, strict=True):
        if written.in_shares:
            boxes = boxes * (size.upright * 2)
        elif len(boxes):
            view = "upright" if written.upright else view
            view = view or _likely_view(written, size, proven[_says_stored(written, size)], faults)
            boxes = _rescale(boxes, written, getattr(size, view), size.orientation, faults)
            boxes = turn_upright(boxes, size) if view == "stored" else boxes
        placed.append(_tidy(boxes, written, size.upright, faults))
    return placed


def turn_upright(boxes: Array, size: PhotoSize) -> Array:
    """Boxes on the stored pixels, moved as the EXIF orientation moves those pixels."""
    boxes = boxes[:, [1, 0, 3, 2]] if size.orientation > 4 else boxes.copy()
    if size.orientation in (2, 3, 6, 7):
        boxes[:, [0, 2]] = size.upright[0] - boxes[:, [2, 0]]
    if size.orientation in (3, 4, 7, 8):
        boxes[:, [1, 3]] = size.upright[1] - boxes[:, [3, 1]]
    return boxes


def _sorted_corners(labels: WrittenLabels) -> Array:
    points = np.array([box.corners for box in labels.boxes], np.float64).reshape(-1, 2, 2)
    return np.sort(points, 1).reshape(-1, 4)


def _fits(boxes: Array, size: Size) -> bool:
    return bool((boxes[:, 2:] <= np.multiply(size, 1 + OVERHANG)).all())


def _same_shape(first: Size, second: Size) -> bool:
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) <= SAME_SHAPE


def _says_stored(labels: WrittenLabels, size: PhotoSize) -> bool:
    turned = not _same_shape(size.stored, size.upright)
    return turned and labels.size is not None and not _same_shape(labels.size, size.upright)


def _proven_view(labels: WrittenLabels, boxes: Array, size: PhotoSize) -> View | None:
    """The view that a photo turned by a quarter was labelled in, where its own file shows it."""
    if labels.in_shares or labels.upright or _same_shape(size.stored, size.upright):
        return None
    if labels.size and _same_shape(labels.size, size.upright):
        return "upright"
    stored = labels.size or size.stored
    as_stored, as_upright = _fits(boxes, stored), _fits(boxes, stored[::-1])
    return None if as_stored == as_upright else "stored" if as_stored else "upright"


def _likely_view(labels: WrittenLabels, size: PhotoSize, proven: set[View], faults: Faults) -> View:
    if size.orientation == 1:
        return "upright"
    if len(proven) == 1:
        return next(iter(proven))
    view: View = "stored" if _says_stored(labels, size) else "upright"
    faults.warn(
        "rotation",
        f"{labels.file}: {labels.photo.name} has an EXIF rotation, and its boxes fit it either "
        f"way; they are read as drawn on the {view} picture, so look at the contact sheet",
        labels.photo,
    )
    return view


def _rescale(
    boxes: Array, labels: WrittenLabels, actual: Size, orientation: int, faults: Faults
) -> Array:
    """Follow a photo that was resized after it was labelled."""
    said = labels.size
    if said and orientation > 4 and not _same_shape(said, actual):
        said = said[::-1]  # the size of the other view
    if said is None or said == actual:
        return boxes
    clash = (
        f"{labels.file}: gives {labels.photo.name} as {said[0]}×{said[1]}, "
        f"but it is {actual[0]}×{actual[1]}"
    )
    if said == actual[::-1] or (not _fits(boxes, said) and _fits(boxes, actual)):
        faults.warn("size", f"{clash}; the boxes are left as they are", labels.photo)
        return boxes
    faults.warn("size", f"{clash}; the boxes are scaled to fit", labels.photo)
    return boxes * np.tile(np.divide(actual, said), 2)


def _tidy(boxes: Array, labels: WrittenLabels, size: Size, faults: Faults) -> tuple[Array, Array]:
    inside = clip(boxes, size).astype(np.float32)
    empty = (sides(inside).min(1) < MIN_SIDE_PIXELS - 1e-3).tolist()
    slivers = (sides(inside).min(1) < SLIVER_PIXELS).tolist()
    overhangs = (np.abs(inside - boxes).max(1) > OVERHANG * max(size)).tolist()
    kept: dict[tuple[object, ...], int] = {}
    for row, (written, corners) in enumerate(zip(labels.boxes, inside.tolist(), strict=True)):
        if empty[row]:
            faults.warn(
                "box", f"{written.where}: the box has no area on the photo, and is left out"
            )
        elif kept.setdefault((written.stage, *corners), row) != row:
            faults.warn("box", f"{written.where}: the box repeats an earlier one, and is left out")
        elif overhangs[row]:
            faults.warn("box", f"{written.where}: the box reaches past the edge, and is cut there")
        elif slivers[row]:
            faults.warn(
                "box", f"{written.where}: the box is a sliver, under {SLIVER_PIXELS} pixels"
            )
    rows = np.array(list(kept.values()), np.int64)
    return inside[rows], rows
