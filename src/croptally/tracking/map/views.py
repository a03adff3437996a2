"""Stored keyframes, and choosing those that the camera has come back to."""

import itertools
import math
from collections import defaultdict, deque
from dataclasses import dataclass

import cv2
import numpy as np

from croptally.core.boxes import Array, Size, centres
from croptally.tracking.map.pictures import Picture
from croptally.tracking.map.pose import Pose, transform

SPACING = 0.06  # distances are in frame lengths
NEAR = 0.25  # parallax makes a view farther away a worse guide than dead reckoning
REACH = 0.8  # views farther apart share too little
MAX_AT_A_SPOT = 5
# The views that a run keeps are this far apart: in widths and heights of the frame, or in zoom.
COVER_SPACING, COVER_ZOOM = 0.3, 1.5
MAX_PICTURES = 1500  # about 25 MB. Older views keep their organs' boxes alone.
MILESTONE, MAX_SEARCHED = 0.3, 40  # the spacing and number of views searched when the map is lost


@dataclass(eq=False)
class View:
    pose: Pose
    camera: Array  # as `Window.camera`
    odometer: float  # the camera's path up to here
    ids: Array  # the organs in view
    points: Array
    covariances: Array
    boxes: Array
    seen: Array  # whether each was detected here
    jpeg: Array | None = None
    scale: float = 1.0
    covers: bool = False  # whether it is one of those that together cover the row

    def has_organs_at(self, pose: Pose, size: Size) -> bool:
        """Whether any of its organs should be in view from another pose."""
        points = transform(centres(self.boxes), self.pose.motion_to(pose).matrix(size))
        return bool((np.abs(points / size - 0.5) < 0.55).all(1).any())

    def picture(self) -> Picture | None:
        luma = None if self.jpeg is None else cv2.imdecode(self.jpeg, cv2.IMREAD_GRAYSCALE)
        return None if luma is None else Picture(luma, self.scale)


class Views:
    """A spot keeps its first view, its latest, and a few that alone show some organ."""

    def __init__(self) -> None:
        self._cells: dict[tuple[int, ...], list[View]] = defaultdict(list)
        self._pictured: dict[View, None] = {}  # in order of age
        self._ends: deque[View] = deque(maxlen=4)  # of the latest stretches
        self._milestones: deque[View] = deque(maxlen=MAX_SEARCHED)
        self._latest: View | None = None

    def due(self, pose: Pose, ids: Array) -> bool:
        """Whether the latest view is too far away, or lacks one of these organs."""
        latest = self._latest
        if latest is None or latest.pose.stretch != pose.stretch:
            return True
        return latest.pose.distance(pose) >= SPACING or not np.isin(ids, latest.ids).all()

    def novelty(self, pose: Pose, size: Size) -> float:
        """How far the nearest covering view is, in their spacings, and at most 1."""
        units = np.append(np.divide(size, pose.length) * COVER_SPACING, math.log(COVER_ZOOM) / 2)
        near = [view.pose.place for _, view in self._near(pose, math.hypot(*units)) if view.covers]
        return (np.abs(np.reshape(near, (-1, 3)) - pose.place) / units).max(1).min(initial=1.0)

    def odometer(self, pose: Pose) -> float:
        """The length of the path through the stored views, which leaves out the shake."""
        latest = self._latest
        return latest.odometer + min(latest.pose.distance(pose), 1.0) if latest else 0.0

    def add(self, view: View, picture: Picture | None) -> None:
        near = (old for _, old in self._near(view.pose, 0.7 * SPACING))
        same_spot = sorted(near, key=lambda old: old.odometer)
        for age, old in enumerate(same_spot[1:], 2):
            kept = np.concatenate([same_spot[0].ids, view.ids])
            if not old.covers and (age >= MAX_AT_A_SPOT or np.isin(old.ids[old.seen], kept).all()):
                self._forget(old)
        if picture or len(view.ids):
            self._cells[_cell(view.pose)].append(view)
        if not self._milestones or view.odometer - self._milestones[-1].odometer > MILESTONE:
            self._milestones.append(view)
        self._latest = view
        if picture:
            view.jpeg = cv2.imencode(".jpg", picture.luma, [cv2.IMWRITE_JPEG_QUALITY, 60])[1]
            view.scale, self._pictured[view] = picture.scale, None
            if len(self._pictured) > MAX_PICTURES:
                oldest = next(iter(self._pictured))
                oldest.jpeg = None
                del self._pictured[oldest]
                if not len(oldest.ids):
                    self._forget(oldest)

    def revisited(self, pose: Pose, size: Size) -> list[View]:
        """The nearest view of each earlier visit, nearest first.

        Views on the way here are no visit: the path from them is about as long as the distance.
        """
        odometer, chosen = self.odometer(pose), list[View]()
        for distance, view in sorted(self._near(pose, REACH), key=lambda pair: pair[0]):
            returned = odometer - view.odometer > 1.4 * distance + 2 * SPACING
            another = returned and all(
                abs(view.odometer - other.odometer) > 1.4 * view.pose.distance(other.pose) + 0.3
                for other in chosen
            )
            if another and (distance < NEAR or view.has_organs_at(pose, size)):
                chosen.append(view)
        return chosen

    def end_stretch(self) -> list[View]:
        """Where to search for a camera that is lost: where it was last, then ever farther back."""
        if self._latest and self._latest not in self._ends:
            self._ends.append(self._latest)
        return [*reversed(self._ends), *reversed(self._milestones)]

    def _forget(self, view: View) -> None:
        self._pictured.pop(view, None)
        cell = _cell(view.pose)
        self._cells[cell].remove(view)
        if not self._cells[cell]:
            del self._cells[cell]

    def _near(self, pose: Pose, reach: float) -> list[tuple[float, View]]:
        place = pose.place
        spans = [range(math.floor(at - reach), math.floor(at + reach) + 1) for at in place]
        return [
            (distance, view)
            for cell in itertools.product([pose.stretch], *spans)
            for view in self._cells.get(cell, ())
            if (distance := math.dist(place, view.pose.place)) < reach
        ]


def _cell(pose: Pose) -> tuple[int, ...]:
    return pose.stretch, *np.floor(pose.place).astype(int).tolist()
