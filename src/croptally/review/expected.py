"""Finding, by its looks, a counted organ on a stored frame where the detector missed it.

The map says roughly where it is. The picture of it on the nearest frame that has its box says
where exactly.
"""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from croptally.core.boxes import Array, centres, clip, sides
from croptally.core.errors import CroptallyError
from croptally.media.photos import read_photo
from croptally.runs import layout
from croptally.runs.carry import expected_boxes
from croptally.runs.pictures import MARGIN
from croptally.runs.records import Box, View
from croptally.runs.run import Run

BOX_PIXELS = 24  # the side at which boxes are compared
REACH = 2.0  # of the search around the map's place, in box sides
COST_PER_SIDE = 0.2  # correlation that a match must gain for each box side that it strays


def found_boxes(run: Run, target: View) -> dict[int, Box]:
    """`expected_boxes`, each moved to where its organ is seen."""
    size, boxes = run.result.footage.size, expected_boxes(run, target)
    pixels = cache(lambda frame: _read(layout.view_path(run.folder, frame)))
    waiting = set(boxes)
    for view in sorted(run.views, key=lambda view: abs(view.frame - target.frame)):
        shown = waiting & view.boxes.keys()
        if (
            not shown
            or (there := pixels(view.frame)) is None
            or (here := pixels(target.frame)) is None
        ):
            continue
        waiting -= shown
        scale = here.shape[1] / size[0]
        for id_ in shown:
            box, seen = np.array(boxes[id_]), np.array(view.boxes[id_])
            moved = clip(
                box + np.tile(_shift(there, seen * scale, here, box * scale) / scale, 2), size
            )
            if (sides(moved) > sides(box) / 2).all():
                boxes[id_] = tuple(moved.round(1).tolist())
    return boxes


def _read(path: Path) -> Array | None:
    """Without the picture, the map's place must do."""
    try:
        return read_photo(path)
    except CroptallyError, OSError:
        return None


def _shift(source: Array, seen: Array, target: Array, expected: Array) -> Array:
    look = _patch(source, seen, MARGIN)
    likeness = cv2.matchTemplate(
        _patch(target, expected, MARGIN + 2 * REACH), look, cv2.TM_CCOEFF_NORMED
    )
    steps = np.arange(len(likeness)) - len(likeness) // 2
    shifts = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2) / BOX_PIXELS
    best = (likeness.ravel() - COST_PER_SIDE * np.hypot(*shifts.T)).argmax()
    return shifts[best] * sides(expected).max()


def _patch(image: Array, box: Array, box_sides: float) -> Array:
    """A square around a box, scaled so that the box is BOX_PIXELS long."""
    zoom, side = BOX_PIXELS / max(sides(box).max(), 1), round(BOX_PIXELS * box_sides)
    affine = np.c_[np.eye(2) * zoom, side / 2 - centres(box) * zoom]
    return cv2.warpAffine(image, affine, (side, side), borderMode=cv2.BORDER_REPLICATE)
