"""The camera's way along the row, and where that puts each organ."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from croptally.core.boxes import Array, Size, centres, sides
from croptally.tracking.map.confirmation import MAX_STREAK
from croptally.tracking.map.depth import MAX_DEPTH
from croptally.tracking.map.pose import Pose, Similarity, transform

MIN_REACH = 0.25  # a camera that went fewer frame lengths than this shows no direction
STRETCH_GAP = 1.3  # frame lengths left empty on the map where it was lost


class Route:
    def __init__(self, size: Size) -> None:
        self.size = size
        self.pose = Pose(max(size))
        self._farthest = np.zeros(3)  # from the start, as Pose.place
        self._stretches = 0
        # The latest keyframes' poses, and the weights of their looks.
        self._looks: deque[tuple[Pose, float]] = deque(maxlen=round(4 * MAX_STREAK))
        self._coasting_from: Pose | None = None

    @property
    def heading(self) -> Array:
        """The row's direction, in the terms of `Pose.place`. By default, the frame's long side."""
        reach = np.linalg.norm(self._farthest)
        if reach > MIN_REACH:
            return self._farthest / reach
        return np.eye(3)[int(self.size[1] > self.size[0])]

    def move(self, motion: Similarity, measured: bool) -> float:
        """Go on by a measured or a guessed motion. Returns the distance, in frame lengths."""
        before, self.pose = self.pose, self.pose.after(motion)
        travel = before.distance(self.pose)
        if not measured:
            self._coasting_from = self._coasting_from or before
        elif start := self._coasting_from:
            # Having turned with nothing in view, the camera comes back in where it went out.
            way_out, way_on = before.middle - start.middle, self.pose.middle - before.middle
            if abs(way_out) > MIN_REACH * start.length and (way_on / way_out).real < 0:
                self.pose = start
            self._coasting_from = None
        return travel

    def correct(self, pose: Pose) -> None:
        if pose != self.pose:
            self.pose, self._coasting_from = pose, None

    def start_stretch(self) -> None:
        """Begin a new piece of map beyond the end of the old."""
        self._stretches += 1
        x, y, z = self._farthest + STRETCH_GAP * self.heading
        length = self.pose.length
        self.pose = Pose(length, 1, complex(x, y) * length, 2 * z, self._stretches)
        self._coasting_from = None

    def note_look(self, organs: Array, weight: float) -> None:
        """Record a keyframe here, and place the organs that it saw."""
        pose, seen = self.pose, organs["sighting"] >= 0
        self._looks.append((pose, weight))
        if np.linalg.norm(pose.place) > np.linalg.norm(self._farthest):
            self._farthest = np.array(pose.place)
        # Parallax misplaces an organ least when it is nearest the frame's middle.
        points = centres(organs["box"])
        off_middle = np.abs(points - np.divide(self.size, 2)).sum(1)
        better = seen & (off_middle < organs["off_middle"])
        organs["off_middle"][better] = off_middle[better]
        organs["place"][better, :2] = (
            transform(points[better], pose.matrix(self.size)) / pose.length
        )
        ahead = 1 / np.maximum(organs["inverse_depth"][seen], 1 / MAX_DEPTH) - 1
        organs["place"][seen, 2] = pose.place[2] + ahead / 2

    def earlier_looks(self, boxes: Array, visit: Pose | None) -> Array:
        """The weight of the latest looks, and of an earlier visit, that had this ground in view."""
        looks = [look for look in reversed(self._looks) if look[0].stretch == self.pose.stretch]
        if not looks:
            return np.zeros(len(boxes))
        poses, weights = zip(*looks, strict=True)
        shares = np.diff(np.minimum(np.cumsum([0, *weights]), MAX_STREAK))
        missed = shares @ self._showed(poses, boxes)
        return missed + MAX_STREAK * self._showed([visit], boxes)[0] if visit else missed

    def _showed(self, poses: Sequence[Pose], boxes: Array) -> Array:
        """(poses, boxes): whether each was as much in view from there as it is now."""
        offsets = centres(boxes) - np.divide(self.size, 2)
        room = np.maximum((self.size - sides(boxes)) / 2, np.abs(offsets) + 0.003 * max(self.size))
        back = np.array([(each.turn, each.shift) for each in map(self.pose.motion_to, poses)])
        then = back[:, :1] * (offsets @ [1, 1j]) + back[:, 1:]
        return (abs(then.real) < room[:, 0]) & (abs(then.imag) < room[:, 1])
