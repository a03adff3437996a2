"""Which row an organ hangs in. The unit of depth keeps the nearest row at 1."""

from typing import NamedTuple

import numpy as np

from croptally.core.boxes import Array, areas
from croptally.tracking.map import parameters
from croptally.tracking.map.geometry import in_space
from croptally.tracking.map.motion import Motion

KNOWN_DEVIATION, DEPTH_CAMERA_DEVIATION = 0.2, 0.02  # of an inverse depth
LAYER = 0.7  # organs at least this near, as a share of the nearest ones, set the unit
SETTLING = 15.0  # of the unit, for each frame length of travel
SETTLED_COURSE = 0.4  # in row depths


class Change(NamedTuple):
    factor: float = 1.0  # the inverse depth that becomes 1
    since: int | None = None  # the keyframe from which the row was mistaken for a farther one


class Unit:
    """Keeps the row at an inverse depth of 1, even through a gap that shows a farther one.

    A gap is shorter than the row before it. A longer one was the row itself, after a close-up.
    """

    def __init__(self) -> None:
        self._side = 0.0  # of the row's usual organ when it was last in view, in pixels
        self._row_travel = self._gap_travel = 0.0
        self._last_in_view = 0  # the keyframe

    def change(self, organs: Array, inverse_depth: Array, travel: float, keyframe: int) -> Change:
        """Follow the organs now seen. An inverse depth that is not known is NaN."""
        if not (layer := _nearest_layer(organs, inverse_depth)):
            return Change()
        front, side = layer
        # Parallax can lose its scale between two plants, but a farther row also looks smaller.
        if front >= LAYER or side >= self._side * front**0.5:
            self._row_travel += travel
            change = Change(max(front ** min(1.0, SETTLING * travel), LAYER))
        elif self._gap_travel + travel > min(self._row_travel, parameters.LONGEST_GAP):
            change = Change(front, self._last_in_view + 1)
        else:
            self._gap_travel += travel
            return Change()
        self._side, self._gap_travel, self._last_in_view = side, 0.0, keyframe
        return change


def _nearest_layer(organs: Array, inverse_depth: Array) -> tuple[float, float] | None:
    """Its inverse depth and its usual organ's side, if the sure organs are enough to tell."""
    sure = np.flatnonzero((inverse_depth > 0) & (organs["merit"] >= 1))
    if len(sure) < 3:
        return None
    nearest = np.sort(inverse_depth[sure])[-2 - len(sure) // 10]
    layer = sure[inverse_depth[sure] > LAYER * nearest]
    front = np.sort(inverse_depth[layer])[len(layer) // 2]
    return float(front), float(np.median(areas(organs["box"][layer]))) ** 0.5


def by_parallax(organs: Array) -> Array:
    """The inverse depth of each organ now seen; NaN where the camera has not moved enough."""
    known = (organs["sighting"] >= 0) & (organs["covariance"][:, 2, 2] < KNOWN_DEVIATION**2)
    return np.where(known, organs["point"][:, 2], np.nan)


def bring_forward(organs: Array, change: Change) -> None:
    """Put right the depths that were gathered while the row was taken for a farther one."""
    organs["depths"][organs["last_seen"] >= change.since, :, 1] /= change.factor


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
        self._row_metres, self._unit = np.nan, Unit()  # by a depth camera

    def change(self, organs: Array, metres: Array, travel: float, keyframe: int) -> Change | None:
        """Follow the row by a depth camera's `metres`, one for each organ. None without one."""
        if not self._row_metres > 0:
            if not (layer := _nearest_layer(organs, 1 / metres)):
                return None
            self._row_metres = 1 / layer[0]
        change = self._unit.change(organs, self._row_metres / metres, travel, keyframe)
        self._row_metres /= change.factor
        return change

    def note(self, organs: Array, motion: Motion, metres: Array) -> None:
        """A depth camera's `metres` replace parallax, where they are not NaN."""
        lens = motion.perspective**0.5
        step = motion.pose[:3, 3] * [lens, lens, 1]
        self._course = self._course * np.exp(-np.linalg.norm(step)) + step
        points = organs["point"].copy()
        weights = np.isfinite(by_parallax(organs)) / (organs["covariance"][:, 2, 2] + 0.05**2)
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
