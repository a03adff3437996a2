"""The camera's way along the row, and where that puts each organ."""

import itertools
from collections import deque
from collections.abc import Sequence

import numpy as np

from croptally.core.boxes import Array, Size, centres, sides
from croptally.tracking.map import parameters
from croptally.tracking.map.pose import Pose, Similarity, transform

EARLIER_VIEWPOINTS = 8  # from which a new organ is taken to have been missed
SWAY_VIEWPOINTS = 3  # among which a hovering camera moves without showing anything new
MIN_REACH = 0.25  # a camera that went fewer frame lengths than this shows no direction
STRETCH_GAP = 1.3  # frame lengths left empty on the map where it was lost


class Route:
    def __init__(self, size: Size) -> None:
        self.size = size
        self.pose = Pose(max(size))
        self._farthest = np.zeros(3)  # from the start, as Pose.place
        self._stretches = 0
        self._viewpoints: deque[Pose] = deque(maxlen=EARLIER_VIEWPOINTS + 1)  # the latest first
        self.viewpoint = self.looks = 0  # the latest one's number, and the looks from it so far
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

    def enter_viewpoint(self) -> bool:
        """Whether the camera has come to a new viewpoint."""
        pose, spacing = self.pose, parameters.VIEWPOINT_SPACING
        recent = itertools.islice(self._viewpoints, SWAY_VIEWPOINTS)
        if any(old.stretch == pose.stretch and old.distance(pose) < spacing for old in recent):
            return False
        self._viewpoints.appendleft(pose)
        self.viewpoint, self.looks = self.viewpoint + 1, 0
        return True

    def note_look(self, organs: Array, xyz: Array) -> None:
        """Record a keyframe here, and place the organs that it saw."""
        pose, seen = self.pose, organs["sighting"] >= 0
        self.looks += 1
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
        organs["xyz"][seen] = xyz[seen]
        ahead = 1 / organs["point"][seen, 2] - 1
        organs["place"][seen, 2] = pose.place[2] + ahead / 2

    def earlier_looks(self, boxes: Array, visit: Pose | None) -> tuple[Array, Array]:
        """How many earlier viewpoints had this ground in view, and how many looks from this one."""
        poses = [pose for pose in self._viewpoints if pose.stretch == self.pose.stretch]
        showed = self._showed(poses or [self.pose], boxes)
        on_visit = EARLIER_VIEWPOINTS * self._showed([visit], boxes)[0] if visit else 0
        return showed[1:].sum(0) + on_visit, showed[0] * self.looks

    def _showed(self, poses: Sequence[Pose], boxes: Array) -> Array:
        """(poses, boxes): whether each was as much in view from there as it is now."""
        offsets = centres(boxes) - np.divide(self.size, 2)
        room = np.maximum((self.size - sides(boxes)) / 2, np.abs(offsets) + 0.003 * max(self.size))
        back = np.array([(each.turn, each.shift) for each in map(self.pose.motion_to, poses)])
        then = back[:, :1] * (offsets @ [1, 1j]) + back[:, 1:]
        return (abs(then.real) < room[:, 0]) & (abs(then.imag) < room[:, 1])
