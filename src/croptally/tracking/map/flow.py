"""Following the picture, and each organ in it, from one keyframe to the next."""

import numpy as np

from croptally.core.boxes import Array
from croptally.tracking.map.landmarks import squared_distances
from croptally.tracking.map.pictures import (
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
# Over lost frames the camera may have stopped, and a guess this far off can settle on a like plant.
BLIND_TRAVEL = 0.12


class Flow:
    """Points on the scenery and on the organs, planted at a keyframe."""

    def __init__(self, picture: Picture, index: int, rate: Similarity) -> None:
        self.picture, self.index = picture, index  # the latest that was measured
        self.motion = Similarity()  # of the scenery, since the keyframe
        self.rate = rate  # the same for one frame
        self.speed = STEP_TRAVEL  # of the faster points, in long sides a frame
        self._corners = 0  # the first points are on the scenery, and the rest on organs
        self._start = self._points = self._velocities = np.zeros((0, 2))

    def plant(self, corners: Array, boxes: Array) -> None:
        """Start afresh on the latest picture, from corners and boxes in the source's pixels."""
        points = np.concatenate([corners * self.picture.scale, self.picture.points_on(boxes)])
        known = np.isfinite(self._points[:, 0])
        if known.any():
            # Near and far points move differently, so each starts at its nearest old one's pace.
            nearest = squared_distances(np.nan_to_num(points), self._points[known]).argmin(1)
            self._velocities = self._velocities[known][nearest]
        else:
            self._velocities = self._moved(points, self.rate) - points
        self._start = self._points = points
        self._corners, self.motion = len(corners), Similarity()

    def due(self, index: int) -> bool:
        frames = index - self.index
        return frames >= MAX_STRIDE or (frames + 1) * self.speed > STEP_TRAVEL

    def advance(self, picture: Picture, index: int) -> bool:
        """Move the points to a later picture. False where it cannot be tied to the one before."""
        before, frames = self.picture, max(index - self.index, 1)
        step, is_blind = None, frames > MAX_STRIDE and frames * self.speed > BLIND_TRAVEL
        if is_blind and (jump := recognise(before, picture)):
            found, step = follow_far(before, picture, self._points, jump)
        if step is None:
            guess = self._points + self._velocities * frames
            found = follow(before, picture, self._points, guess, levels=2)
            step = common_motion(before, self._points, guess, found)
        if step is None:
            found, step = follow_far(before, picture, self._points, self.rate.scaled(frames))
        if step is None and not is_blind and (jump := recognise(before, picture)):
            found, step = follow_far(before, picture, self._points, jump)
        if step is None:
            return False
        self.picture, self.index = picture, index
        self._velocities, self._points = (found - self._points) / frames, found
        self.motion, self.rate = self.motion.then(step), step.scaled(1 / frames)
        self.speed = _faster(np.hypot(*self._velocities.T)) / max(picture.size)
        return True

    @property
    def traces(self) -> list[Array]:
        """How far each corner, and each box, has moved, in frame lengths; NaN where it was lost."""
        return np.split((self._points - self._start) / max(self.picture.size), [self._corners])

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
