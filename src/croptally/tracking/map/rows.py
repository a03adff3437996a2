"""Which row an organ hangs in. The unit of depth keeps the nearest row at 1."""

import numpy as np

from croptally.core.boxes import Array, areas
from croptally.tracking.map import parameters
from croptally.tracking.map.geometry import in_space
from croptally.tracking.map.motion import Motion

KNOWN_DEVIATION, DEPTH_CAMERA_DEVIATION = 0.2, 0.02  # of an inverse depth
LAYER = 0.7  # organs at least this near, as a share of the nearest ones, set the unit
# The unit settles at these rates a frame length: while the row is in view, and while only a
# farther one is, as through a gap between plants.
SETTLING, SETTLING_IN_A_GAP = 15.0, 0.1
SETTLED_COURSE = 0.4  # in row depths


class Unit:
    """Keeps the row at an inverse depth of 1, even through a gap that shows a farther one."""

    def __init__(self) -> None:
        self._side = 0.0  # of the row's usual organ when it was last in view, in pixels

    def change(self, organs: Array, travel: float) -> float:
        """The inverse depth that should become 1, given the organs now seen."""
        sure = organs[_measured(organs) & (organs["merit"] >= 1)]
        if not (front := _front(sure["point"][:, 2])):
            return 1.0
        side = float(np.median(areas(sure["box"][sure["point"][:, 2] > LAYER * front]))) ** 0.5
        # Parallax can lose its scale between two plants, but a farther row also looks smaller.
        in_a_gap = front < LAYER and side < self._side * front**0.5
        if not in_a_gap:
            self._side = side
        return _settled(front, travel, in_a_gap)


def _front(inverse_depth: Array) -> float | None:
    """The inverse depth of the nearest layer of these organs, if they are enough to tell."""
    if len(inverse_depth) < 3:
        return None
    inverse_depth = np.sort(inverse_depth)
    layer = inverse_depth[inverse_depth > LAYER * inverse_depth[-2 - len(inverse_depth) // 10]]
    return float(layer[len(layer) // 2])


def _settled(front: float, travel: float, in_a_gap: bool) -> float:
    rate = SETTLING_IN_A_GAP if in_a_gap else SETTLING
    return max(front ** min(1.0, rate * travel), LAYER)


def inverse_depth_by_size(organs: Array) -> Array:
    """Organs that look smaller than the usual one are probably farther."""
    sizes, inverse_depth = np.sqrt(areas(organs["box"])), organs["point"][:, 2]
    whole = ~organs["open"].any(1)
    if not (sure := whole & (organs["merit"] >= 1)).any():
        return inverse_depth
    usual = np.median((sizes / inverse_depth)[sure])
    return np.where(whole, (sizes / usual).clip(0.25, 1.5), inverse_depth)


class Depths:
    """Gathers two distances of each organ, in the row's: from the camera, and from its course.

    The second keeps the far end of the filmed row in it, where the camera looks down the row.
    """

    def __init__(self) -> None:
        self._course = np.zeros(3)  # the latest travel, on the camera's axes
        self._row_metres = np.nan  # by a depth camera

    def note(self, organs: Array, motion: Motion, metres: Array, travel: float) -> None:
        """`metres` are a depth camera's, by sighting and then NaN. They replace parallax."""
        lens = motion.perspective**0.5
        step = motion.pose[:3, 3] * [lens, lens, 1]
        self._course = self._course * np.exp(-np.linalg.norm(step)) + step
        points, metres = organs["point"].copy(), metres[organs["sighting"]]
        weights = _measured(organs) / (organs["covariance"][:, 2, 2] + 0.05**2)
        if nearest := _front(1 / metres[(metres > 0) & (organs["merit"] >= 1)]):
            row = self._row_metres if self._row_metres > 0 else 1 / nearest
            self._row_metres = row / _settled(nearest * row, travel, nearest * row < LAYER)
        told = (measured := self._row_metres / metres) > 0
        points[told, 2], weights[told] = measured[told], DEPTH_CAMERA_DEVIATION**-2
        inverse_depth = points[:, 2]
        organs["depths"][:, 0] += np.c_[weights, weights * inverse_depth]
        front = (weights > 0) & (inverse_depth > LAYER) & (organs["merit"] >= 1)
        if (length := np.linalg.norm(self._course)) > SETTLED_COURSE and front.any():
            places = in_space(points, motion.perspective)
            aside = np.linalg.norm(np.cross(places, self._course / length), axis=1) + 1e-9
            nearness = np.minimum(np.median(aside[front]) / aside, 2)
            organs["depths"][:, 1] += np.c_[weights, weights * nearness]


def depths(organs: Array) -> Array:
    """The lesser of the two distances. NaN where the camera has not moved enough to tell."""
    weights, sums = organs["depths"].transpose(2, 0, 1)
    nearness = (sums / np.maximum(weights, 1e-9)).max(1)
    return 1 / np.where(nearness > 0, nearness, np.nan)


def may_be_behind(organs: Array) -> Array:
    return depths(organs) > parameters.MIN_NEXT_ROW_DEPTH


def are_behind(organs: Array) -> Array:
    """Of all the real organs, those of farther rows. The thicker the row, the deeper they start."""
    logarithms = np.log(depths(organs))
    own = logarithms[logarithms < np.log(2)]
    thickness = np.quantile(np.abs(own), 0.75) if len(own) >= 5 else np.inf
    limit = min(parameters.ROW_THICKNESSES * thickness, np.log(parameters.MAX_NEXT_ROW_DEPTH))
    return may_be_behind(organs) & (logarithms > limit)


def _measured(organs: Array) -> Array:
    return (organs["sighting"] >= 0) & (organs["covariance"][:, 2, 2] < KNOWN_DEVIATION**2)
