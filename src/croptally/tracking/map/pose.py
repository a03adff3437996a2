"""Where the camera is on the map.

A point is a complex number x + iy, in pixels from the middle of the frame, so that one
multiplication both rolls and zooms it.
"""

import math
from dataclasses import dataclass

import numpy as np

from croptally.core.boxes import Array, Size

# Small errors of roll and zoom would curl a long row up. Rows are straight, so both fade at this
# rate for each frame length travelled.
STRAIGHTENING = 0.5


@dataclass(frozen=True)
class Similarity:
    """How the picture moved: a point p went to turn * p + shift."""

    turn: complex = 1
    shift: complex = 0

    def then(self, later: Similarity) -> Similarity:
        return Similarity(later.turn * self.turn, later.turn * self.shift + later.shift)

    def scaled(self, share: float) -> Similarity:
        """The same motion kept up for a share of the time, to first order."""
        return Similarity(1 + (self.turn - 1) * share, self.shift * share)

    def matrix(self, size: Size, scale: float = 1.0) -> Array:
        """The 2×3 affine for a picture of this size, whose pixels are `scale` of the source's."""
        middle = complex(*size) / 2
        turn, shift = self.turn, self.shift * scale + middle - self.turn * middle
        return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])

    @classmethod
    def of(cls, matrix: Array, size: Size, scale: float = 1.0) -> Similarity:
        """The inverse of `matrix`."""
        turn, middle = complex(*matrix[:, 0]), complex(*size) / 2
        return cls(turn, (complex(*matrix[:, 2]) - middle + turn * middle) / scale)


@dataclass(frozen=True)
class Pose:
    length: float  # the frame's long side in pixels, which is the unit of distance
    turn: complex = 1  # a frame's point p lies at turn * p + middle on the map
    middle: complex = 0
    advance: float = 0.0  # towards the scene, as the logarithm of the zoom
    stretch: int = 0  # poses can be compared only within one unbroken stretch of the map

    def after(self, motion: Similarity) -> Pose:
        zoom = min(max(abs(motion.turn), 0.1), 10)
        turn = self.turn / motion.turn if zoom == abs(motion.turn) else self.turn
        travel = abs(motion.shift) / self.length + abs(math.log(zoom))
        middle, advance = self.middle - turn * motion.shift, self.advance + math.log(zoom)
        turn **= math.exp(-STRAIGHTENING * travel)
        return Pose(self.length, turn, middle, advance, self.stretch)

    def motion_to(self, other: Pose) -> Similarity:
        """How the picture moves from this pose to another."""
        roll = self.turn / other.turn
        turn = roll / abs(roll) * math.exp(other.advance - self.advance)
        return Similarity(turn, (self.middle - other.middle) / other.turn)

    @property
    def place(self) -> tuple[float, float, float]:
        """In frame lengths. A zoom moves the edges by half as much as its logarithm."""
        return self.middle.real / self.length, self.middle.imag / self.length, self.advance / 2

    def distance(self, other: Pose) -> float:
        return math.dist(self.place, other.place)

    def matrix(self, size: Size) -> Array:
        """The 2×3 affine from the frame's pixels to the map's."""
        return Similarity(self.turn, self.middle).matrix(size)


def transform(points: Array, matrix: Array) -> Array:
    return points @ matrix[:, :2].T + matrix[:, 2]
