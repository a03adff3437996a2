"""The camera's motion between two pictures, as a Gaussian belief."""

import cmath
from dataclasses import dataclass, replace

import numpy as np

from croptally.core.boxes import Array, Size
from croptally.tracking.map import parameters
from croptally.tracking.map.bundle import Cameras, adjust
from croptally.tracking.map.geometry import (
    PAN,
    RETREAT,
    ROLL,
    SLIDE,
    TERMS,
    ZOOM,
    by_point,
    by_pose,
    pose_of,
    project,
)
from croptally.tracking.map.landmarks import PIXEL_NOISE, carry
from croptally.tracking.map.pose import Similarity

FLOW_NOISE = 0.02  # of the distance that optical flow has followed a point
_ROW = np.array([[0, 0, 1], [1e-3, 0, 1], [0, 1e-3, 1]])  # at the middle of the picture


@dataclass(frozen=True, eq=False)
class Anchors:
    """Points of the first picture, and where they were measured in the second."""

    points: Array  # (n, 3)
    covariances: Array  # (n, 3, 3)
    places: Array  # (n, 2)
    variances: Array  # (n,)

    @classmethod
    def traced(cls, landmarks: Array, traces: Array) -> Anchors:
        """From optical flow, leaving out the points that it lost."""
        known = np.isfinite(traces[:, 0])
        points, traces = landmarks["point"][known], traces[known]
        # Flow measures how far a point moved, however unsure its place was.
        covariances = landmarks["covariance"][known] * np.diag([0, 0, 1])
        covariances += np.diag([1e-9, 1e-9, 0])
        return cls(points, covariances, points[:, :2] + traces, trace_variance(traces))

    def __add__(self, other: Anchors) -> Anchors:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Anchors(*map(np.concatenate, pairs))

    def __len__(self) -> int:
        return len(self.points)


@dataclass(frozen=True, eq=False)
class Motion:
    size: Size
    perspective: float
    pose: Array  # from the first picture to the second
    covariance: Array  # of a small further motion's terms
    misfit: float = 0.0  # the variance that the anchors show and no rigid motion explains

    @classmethod
    def about(
        cls,
        size: Size,
        perspective: float,
        guess: Similarity,
        doubt: float,
        slide_doubt: float,
        retreat_doubt: float = 0.0,
    ) -> Motion:
        """A belief around a guess of the row's motion. The first doubt is of every term."""
        growth, roll = cmath.polar(guess.turn)
        shift = guess.shift / max(size) / growth
        terms = np.array([shift.real, shift.imag, 1 / growth - 1, 0, 0, roll, 0])
        sideways, forwards = abs(shift), abs(terms[RETREAT])
        deviations = np.zeros(TERMS)
        deviations[SLIDE] = slide_doubt + 0.1 * forwards
        deviations[RETREAT] = retreat_doubt + doubt + 0.1 * sideways + 0.4 * forwards
        deviations[PAN] = 0.7 * doubt + 0.05 * forwards
        deviations[ROLL] = 1.5 * doubt + 0.05 * (sideways + forwards)
        deviations[ZOOM] = 0.5 * doubt + 0.05 * forwards
        # A pan in place of some of the travel leaves the middle of the row where it was expected.
        exchange = (np.eye(TERMS)[PAN] - np.eye(TERMS)[SLIDE]) * parameters.PAN_SHARE * sideways
        covariance = np.diag(deviations**2) + exchange.T @ exchange
        return cls(size, perspective, pose_of(terms, perspective), covariance)

    @property
    def similarity(self) -> Similarity:
        """The motion of the row itself, at the frame's middle."""
        moved, growth = project(self.pose, _ROW)
        middle, right, down = (complex(u, v) for u, v, _ in moved.tolist())
        roll = cmath.phase(right - middle + (down - middle) / 1j)
        zoom = abs(np.linalg.det(self.pose[:3, :3])) ** 0.5
        return Similarity(cmath.rect(growth[0] * zoom, roll), middle * max(self.size))

    @property
    def shift_variance(self) -> float:
        """Of the row's shift, in frame lengths."""
        covariance = self.covariance
        return max(float(covariance[0, 0] + covariance[3, 3] + 2 * covariance[0, 3]), 1e-9)

    def rescaled(self, factor: float) -> Motion:
        """The same motion, where what had the inverse depth `factor` has 1."""
        pose = self.pose.copy()
        pose[:3, 3] *= factor
        return replace(self, pose=pose)

    def shifted(self, shift: Array) -> Motion:
        """The belief after a jolt, which leaves the slide less sure."""
        pose, covariance = self.pose.copy(), self.covariance.copy()
        pose[:2, 3] += shift
        covariance[SLIDE, SLIDE] += np.eye(2) * (0.1**2 * shift @ shift)
        return replace(self, pose=pose, covariance=covariance)

    def carry(self, landmarks: Array) -> Array:
        """Move landmarks to the second picture. Returns how much larger each looks there."""
        moved, growth = project(self.pose, landmarks["point"])
        slopes = by_pose(moved.clip([-0.8, -0.8, 0], [0.8, 0.8, np.inf]), self.perspective)
        doubt = ((slopes @ self.covariance) * slopes).sum((1, 2)) / 2 + self.misfit
        carry(landmarks, moved, by_point(self.pose, moved, growth), doubt)
        return growth * abs(np.linalg.det(self.pose[:3, :3])) ** 0.5

    def fitted(self, anchors: Anchors) -> Motion:
        """The belief after seeing the anchors."""
        if not len(anchors):
            return self
        precision = np.eye(TERMS + 1) * 1e12  # the lens is left to the window
        precision[:TERMS, :TERMS] = np.linalg.inv(self.covariance)
        fit = adjust(
            Cameras(self.pose[None], self.perspective, precision),
            anchors.points,
            anchors.covariances,
            anchors.places[None],
            anchors.variances[None],
            rounds=3,
        )
        return replace(
            self,
            pose=fit.cameras.poses[0],
            covariance=np.linalg.inv(fit.cameras.precision[:TERMS, :TERMS]),
            misfit=(fit.misfit - 1) * float(np.median(anchors.variances)),
        )


def trace_variance(traces: Array) -> Array:
    return FLOW_NOISE**2 * (traces * traces).sum(1) + PIXEL_NOISE**2
