"""A picture built in layers, which knows what still shows of each organ."""

import math
from contextlib import contextmanager

import cv2
import numpy as np
from scipy import ndimage

from croptally.core.boxes import as_boxes
from recipes.sources import DOUBTFUL, draw_organ

EMPTY = np.iinfo(np.uint16).max
# An organ with less in view is doubtful.
LEAST_SHARE_SHOWING, LEAST_PIXELS_SHOWING = 0.15, 36
# So is a smaller one once it is enlarged: it would teach that any smudge is an organ.
LEAST_SIDE_TO_ENLARGE = 19


def turn(across, down, radians):
    """The 2×2 matrix that scales each axis and then turns."""
    cos, sin = math.cos(radians), math.sin(radians)
    return np.array([[cos, -sin], [sin, cos]]) * (across, down)


def warp(image, linear, shift, size):
    """An affine map that shrinks without aliasing."""
    zoom = math.sqrt(abs(np.linalg.det(linear)))
    while zoom < 0.62:
        image, linear, zoom = cv2.pyrDown(image), 2 * linear, 2 * zoom
    return cv2.warpAffine(
        image, np.column_stack([linear, shift]), size, borderMode=cv2.BORDER_REPLICATE
    )


def reshape(cutout, linear):
    """A cutout through a 2×2 matrix, in a picture that just holds it."""
    whole = np.array(cutout.shape[1::-1])
    size = np.maximum(np.abs(linear) @ whole, 4).astype(int)
    framed = cutout.copy()
    framed[[0, -1], :, 3] = framed[:, [0, -1], 3] = 0
    return warp(framed, linear, size / 2 - linear @ whole / 2, size.tolist())


class Canvas:
    def __init__(self, side):
        self.side = side
        self.image = np.zeros((side, side, 3), np.uint8)
        self.owners = np.full((side, side), EMPTY, np.uint16)  # an organ's number from 1, or 0
        self.stages, self.whole_areas = [], []

    def fill(self, image, organs, linear, shift):
        """Put a photo wherever the canvas is still empty."""
        owners = np.zeros(image.shape[:2], np.uint16)
        zoom = math.sqrt(abs(np.linalg.det(linear)))
        # Small organs go last, as large ones' outlines may run over them.
        for organ in sorted(organs, key=lambda each: -np.prod(each.box[2:] - each.box[:2])):
            side = math.sqrt(np.prod(organ.box[2:] - organ.box[:2]))
            smudge = side < LEAST_SIDE_TO_ENLARGE and side * zoom > LEAST_SIDE_TO_ENLARGE
            draw_organ(owners, organ, self._add(DOUBTFUL if smudge else organ.stage, 0))
        size, empty = (self.side, self.side), (self.owners == EMPTY).view(np.uint8)
        matrix = np.column_stack([linear, shift])
        owners = cv2.warpAffine(owners, matrix, size, flags=cv2.INTER_NEAREST, borderValue=EMPTY)
        cv2.copyTo(warp(image, linear, shift, size), empty, self.image)
        cv2.copyTo(owners, empty, self.owners)

    def paste(self, cutout, middle, stage=None, shadow=0.0):
        """Lay a cutout on top. Without a stage it is foliage. It darkens what lies just behind."""
        pad = max(cutout.shape[:2]) // 6 if shadow else 0
        cutout = cv2.copyMakeBorder(cutout, pad, pad, pad, pad, cv2.BORDER_CONSTANT)
        left, top = (np.asarray(middle) - np.array(cutout.shape[1::-1]) / 2).astype(int)
        whole_area = np.count_nonzero(cutout[..., 3] > 127)
        rows = slice(max(top, 0), min(top + cutout.shape[0], self.side))
        columns = slice(max(left, 0), min(left + cutout.shape[1], self.side))
        if rows.start >= rows.stop or columns.start >= columns.stop:
            return
        part = cutout[
            rows.start - top : rows.stop - top, columns.start - left : columns.stop - left
        ]
        alpha, under = part[..., 3] * np.float32(1 / 255), self.image[rows, columns]
        if pad:
            light = 1 - shadow * cv2.blur(alpha, (2 * pad + 1, 2 * pad + 1))
            under = cv2.multiply(under, cv2.merge([light] * 3), dtype=cv2.CV_8U)
        self.image[rows, columns] = cv2.blendLinear(part[..., :3], under, alpha, 1 - alpha)
        self.owners[rows, columns][alpha > 0.5] = self._add(stage, whole_area) if stage else 0

    @contextmanager
    def behind(self, front):
        """What is drawn meanwhile goes behind the pixels that `front` marks with 1."""
        before, alpha = self.image.copy(), cv2.blur(front.astype(np.float32), (3, 3))
        yield
        self.image = cv2.blendLinear(before, self.image, alpha, 1 - alpha)
        self.owners[front > 0] = 0

    def stem(self, points, width, colour):
        """A stalk through three points, lit from one side."""
        along = np.linspace(0, 1, 16)[:, None]
        start, bend, end = points
        curve = (1 - along) ** 2 * start + 2 * along * (1 - along) * bend + along**2 * end
        for share, light in (1, 0.6), (0.7, 0.9), (0.35, 1.2):
            line = (curve - width * (1 - share) / 4).astype(np.int32)
            thickness = max(1, round(width * share))
            cv2.polylines(
                self.image, [line], False, (colour * light).tolist(), thickness, cv2.LINE_AA
            )
        cv2.polylines(self.owners, [curve.astype(np.int32)], False, 0, max(1, round(width)))

    def regions(self):
        """Each organ in view: its index, and the rows and columns that it spans."""
        spans = ndimage.find_objects(self.owners, len(self.stages)) if self.stages else []
        return [(index, span) for index, span in enumerate(spans) if span]

    def labels(self):
        """The box around what shows of each organ, and its stage."""
        boxes, stages = [], []
        for index, (rows, columns) in self.regions():
            shown = np.count_nonzero(self.owners[rows, columns] == index + 1)
            least = max(LEAST_PIXELS_SHOWING, LEAST_SHARE_SHOWING * self.whole_areas[index])
            boxes.append((columns.start, rows.start, columns.stop, rows.stop))
            stages.append(self.stages[index] if shown >= least else DOUBTFUL)
        return as_boxes(boxes), stages

    def _add(self, stage, whole_area):
        self.stages.append(stage)
        self.whole_areas.append(whole_area)
        return len(self.stages)
