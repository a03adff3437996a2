"""Following the picture, and each organ in it, from one keyframe to the next."""

from dataclasses import replace

import numpy as np

from croptally.core.boxes import Array, Size
from croptally.tracking.map.depth import Gauge
from croptally.tracking.map.motion import Anchors, dot, give, mahalanobis, squared_distances
from croptally.tracking.map.pictures import (
    CORNER_CELLS,
    MIN_POINTS,
    Picture,
    common_motion,
    follow,
    follow_far,
    recognise,
)
from croptally.tracking.map.pose import Similarity, transform

# Flow is measured when the picture should have moved by this share of its long side, and at least
# on every MAX_STRIDE-th frame.
STEP_TRAVEL = 0.04
MAX_STRIDE = 3
MAX_SCENERY = 90
UNKNOWN_INVERSE_DEPTH_VARIANCE = 0.4**2


class Flow:
    """Points on the scenery and on the organs, planted at a keyframe."""

    def __init__(self, picture: Picture, index: int, rate: Similarity) -> None:
        self.picture, self.index = picture, index  # the latest that was measured
        self.motion = Similarity()  # of the scenery, since the keyframe
        self.rate = rate  # the same for one frame
        self.speed = STEP_TRAVEL  # of the faster points, in long sides a frame
        self._corners = 0  # the first points are on the scenery, and the rest on organs
        self._start = self._points = self._velocities = np.zeros((0, 2))
        self._inverse_depth = self._inverse_depth_variance = np.zeros(0)  # of the scenery's points

    def plant(self, boxes: Array) -> None:
        """Start afresh on the latest picture, with a point on each box."""
        alive = np.flatnonzero(np.isfinite(self._points[: self._corners, 0]))[-MAX_SCENERY:]
        kept, fresh = self._points[alive], self.picture.corners
        inverse_depth: Array | float = 1.0
        if len(alive):
            gaps = squared_distances(fresh, kept)
            empty = gaps.min(1) > 0.5 * self.picture.luma.size / CORNER_CELLS
            fresh, inverse_depth = fresh[empty], self._inverse_depth[alive[gaps[empty].argmin(1)]]
        self._inverse_depth = np.concatenate(
            [self._inverse_depth[alive], np.ones(len(fresh)) * inverse_depth]
        )
        self._inverse_depth_variance = np.concatenate(
            [
                self._inverse_depth_variance[alive],
                np.full(len(fresh), UNKNOWN_INVERSE_DEPTH_VARIANCE),
            ]
        )
        points = np.concatenate([kept, fresh, self.picture.points_on(boxes)])
        known = np.isfinite(self._points[:, 0])
        if known.any():
            # Near and far points move differently, so each starts at its nearest old one's pace.
            nearest = squared_distances(np.nan_to_num(points), self._points[known]).argmin(1)
            self._velocities = self._velocities[known][nearest]
        else:
            self._velocities = self._moved(points, self.rate) - points
        self._start = self._points = points
        self._corners, self.motion = len(self._inverse_depth), Similarity()

    def scenery(self, size: Size) -> Anchors:
        """The scenery's points as they lay at the keyframe, and how they have moved."""
        start, end = (p[: self._corners] / self.picture.scale for p in (self._start, self._points))
        return Anchors.traced(
            start, end - start, self._inverse_depth, self._inverse_depth_variance, size
        )

    def learn(self, gauge: Gauge) -> Anchors:
        """Learn the scenery's depth from its motion. Returns it as it lies now."""
        motion, factor = gauge.motion, gauge.factor
        known = np.isfinite(self._points[: self._corners, 0])
        old = self.scenery(motion.size)
        moves, doubt = motion.predict(old.points, old.inverse_depth)
        parallax, residuals = motion.parallax(old.points), old.displacements - moves
        spread, variance = old.spread + doubt, old.inverse_depth_variance + 0.03**2
        # A point that surprises took over from one at another depth.
        variance += 0.25 * (mahalanobis(residuals, spread, parallax, variance) > 9)
        gain = give(spread, parallax, variance)
        inverse_depth = old.inverse_depth + gain * dot(parallax, residuals)
        inverse_depth = gauge.applied(old.points, inverse_depth * motion.nearing(inverse_depth))
        variance = np.minimum(variance * (1 - gain * dot(parallax, parallax)) / factor**2, 0.25)
        self._inverse_depth[known], self._inverse_depth_variance[known] = inverse_depth, variance
        return replace(
            old,
            points=old.points + old.displacements,
            inverse_depth=self._inverse_depth[known],
            inverse_depth_variance=variance,
        )

    def due(self, index: int) -> bool:
        frames = index - self.index
        return frames >= MAX_STRIDE or (frames + 1) * self.speed > STEP_TRAVEL

    def advance(self, picture: Picture, index: int) -> bool:
        """Move the points to a later picture. False where it cannot be tied to the one before."""
        before, frames = self.picture, max(index - self.index, 1)
        guess = self._points + self._velocities * frames
        found = follow(before, picture, self._points, guess, levels=2)
        step = common_motion(before, self._points, guess, found)
        if step is None:
            found, step = follow_far(before, picture, self._points, self.rate.scaled(frames))
        if step is None and (jump := recognise(before, picture)):
            found, step = follow_far(before, picture, self._points, jump)
        if step is None:
            return False
        self.picture, self.index = picture, index
        self._velocities, self._points = (found - self._points) / frames, found
        self.motion, self.rate = self.motion.then(step), step.scaled(1 / frames)
        self.speed = _faster(np.hypot(*self._velocities.T)) / max(picture.size)
        return True

    @property
    def traces(self) -> Array:
        """How far each box moved since the keyframe, in source pixels; NaN where it was lost."""
        return (self._points - self._start)[self._corners :] / self.picture.scale

    @property
    def row_motion(self) -> Similarity:
        """The scenery's motion, shifted to fit the organs, since it may be far behind them."""
        start, end = self._start[self._corners :], self._points[self._corners :]
        excess = (end - self._moved(start, self.motion))[np.isfinite(end[:, 0])]
        if len(excess) < MIN_POINTS:
            return self.motion
        middle = np.sort(excess, 0)[len(excess) // 2] / self.picture.scale
        return self.motion.then(Similarity(1, complex(*middle)))

    @property
    def travel(self) -> float:
        """Since the keyframe, as a share of the frame: of the near scenery, or of the organs."""
        shares = np.hypot(*((self._points - self._start) / self.picture.size).T)
        if np.count_nonzero(np.isfinite(shares)) < max(MIN_POINTS, 0.3 * self._corners):
            return np.inf
        return max(_faster(shares[: self._corners]), _faster(shares[self._corners :]))

    def _moved(self, points: Array, motion: Similarity) -> Array:
        return transform(points, motion.matrix(self.picture.size, self.picture.scale))


def _faster(distances: Array) -> float:
    known = np.sort(distances[np.isfinite(distances)])
    return float(known[int(0.8 * len(known))]) if len(known) else 0.0
