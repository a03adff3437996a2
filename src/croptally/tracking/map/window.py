"""The latest keyframes, adjusted together with the landmarks that they saw."""

import math

import numpy as np

from croptally.core.boxes import Array
from croptally.tracking.map import parameters
from croptally.tracking.map.bundle import Cameras, adjust
from croptally.tracking.map.geometry import (
    PAN,
    PHONE_PERSPECTIVE,
    RETREAT,
    ROLL,
    SLIDE,
    TERMS,
    ZOOM,
    by_point,
    in_space,
    project,
    rigid,
    terms_of,
)
from croptally.tracking.map.landmarks import UNKNOWN_DEPTH_DEVIATION, WINDOW

FOLDED_WEIGHT = 0.25  # of an observation whose pose is no longer adjusted
_UNIT = np.eye(TERMS)
# A pose may change little in how it shows the row, and much in how that divides into travel and
# turning. These rows measure a change in units of what is allowed at each adjustment.
_LEEWAY = np.vstack(
    [
        (_UNIT[SLIDE] + _UNIT[PAN]) / 0.005,
        (_UNIT[ZOOM] - _UNIT[RETREAT]) / 0.01,
        _UNIT[ROLL] / 0.01,
        _UNIT[PAN] / 0.1,
        _UNIT[ZOOM] / 0.05,
    ]
)
PERSPECTIVE_LEEWAY, PERSPECTIVE_DEVIATION = 0.2, 1.5
PAN_SHAKE, ZOOM_SHAKE = 0.01, 0.003  # between neighbours in the window


class Window:
    def __init__(self) -> None:
        self.poses = np.eye(4)[None]  # from the latest keyframe to each, newest first
        self.perspective = PHONE_PERSPECTIVE
        # The map's axes are those of the first keyframe, and its unit that keyframe's row depth.
        self._cameras = np.eye(4)[None]  # from each keyframe's axes to the map's
        self._unit = 1.0  # the row's present depth on the map
        self._unadjusted = 0.0  # in viewpoints

    @property
    def camera(self) -> Array:
        """The 4×4 rigid motion from the latest keyframe's axes to the map's."""
        return self._cameras[0].copy()

    def on_map(self, points: Array) -> Array:
        camera = self._cameras[0]
        return in_space(points, self.perspective) * self._unit @ camera[:3, :3].T + camera[:3, 3]

    def restart(self) -> None:
        """Forget the earlier keyframes, to which the latest cannot be tied."""
        self.poses, self._cameras = self.poses[:1], self._cameras[:1]

    def relocate(self, camera: Array, pose: Array) -> None:
        """Undo drift: the latest keyframe is at this pose from an earlier camera."""
        latest = camera @ np.linalg.inv(rigid(pose, self.perspective, self._unit))
        self._cameras = latest @ np.linalg.inv(self._cameras[0]) @ self._cameras

    def make_room(self, *groups: Array) -> None:
        """Free the landmarks' first observation for the next keyframe.

        The latest keyframe stays only if it is a new viewpoint, so a pause loses no parallax.
        """
        novelty = min(1.0, _novelty(self.poses[1])) if len(self.poses) > 1 else 1.0
        leaving = 0 if novelty < 1 else WINDOW - 1
        for landmarks in groups:
            if leaving < len(self.poses):
                _fold(landmarks, self.poses[leaving], leaving, novelty * FOLDED_WEIGHT)
            if leaving:
                for field in "places", "variances":
                    landmarks[field] = np.roll(landmarks[field], 1, 1)
            landmarks["variances"][:, 0] = np.inf
        if leaving:
            self.poses = np.concatenate([self.poses[:1], self.poses[:leaving]])
            self._cameras = np.concatenate([self._cameras[:1], self._cameras[:leaving]])

    def move(self, pose: Array) -> None:
        """Go on to the next keyframe, to which the landmarks have been carried."""
        self.poses[1:] = self.poses[1:] @ np.linalg.inv(pose)
        self._cameras[0] = self._cameras[1] @ rigid(self.poses[1], self.perspective, self._unit)
        self._unadjusted += _novelty(pose)

    def rescale(self, factor: float) -> None:
        self.poses[:, :3, 3] *= factor
        self._unit /= factor

    @property
    def due(self) -> bool:
        """Whether the camera has moved enough for an adjustment to learn anything."""
        return self._unadjusted >= 0.5

    def adjust(self, groups: list[Array], expected: Array) -> None:
        """Refine the poses, the lens and the landmarks. Where parallax is too slight to tell an
        inverse depth, it tends to the `expected` one."""
        self._unadjusted = 0.0
        points, priors, covariances, places, variances = (
            np.concatenate([landmarks[field] for landmarks in groups])
            for field in ("point", "prior", "covariance", "places", "variances")
        )
        k = len(self.poses)
        if k < 2 or not np.isfinite(variances[:, 1:k]).any():
            return
        unknown = np.minimum(covariances[:, 2, 2] / UNKNOWN_DEPTH_DEVIATION**2, 0.5)
        unknown *= np.isfinite(variances[:, 0])
        points[:, 2] += (expected - points[:, 2]) * unknown
        places, variances = places[:, :k].swapaxes(0, 1), variances[:, :k].T
        fit = adjust(self._belief(), points, priors, places, variances, rounds=2)
        self.poses, self.perspective = fit.cameras.poses, fit.cameras.perspective
        self._place_cameras()
        start = 0
        for landmarks in groups:
            own = slice(start, start := start + len(landmarks))
            landmarks["point"], landmarks["covariance"] = fit.points[own], fit.covariances[own]

    def _place_cameras(self) -> None:
        """The oldest stays where it is on the map."""
        poses = np.array([rigid(pose, self.perspective, self._unit) for pose in self.poses])
        self._cameras = self._cameras[-1] @ poses[-1] @ np.linalg.inv(poses)

    def _belief(self) -> Cameras:
        """Poses stay near where they were, and a camera seldom keeps turning or zooming."""
        k = len(self.poses)
        steps = np.diff([terms_of(pose, self.perspective) for pose in self.poses], axis=0)
        shifts = np.hypot(*(steps[:, SLIDE] + steps[:, PAN]).T)
        usual = np.full_like(steps, np.inf)
        usual[:, PAN] = PAN_SHAKE + parameters.PAN_SHARE * shifts[:, None]
        usual[:, ZOOM] = ZOOM_SHAKE
        weights = 1 / (usual**2 + steps**2 / 4).ravel()
        differences = np.kron(np.diff(np.eye(k), axis=0), _UNIT)
        precision, pull = np.zeros((k * TERMS + 1,) * 2), np.zeros(k * TERMS + 1)
        fixed = np.diag([1e6] + [1.0] * (k - 1))  # the latest keyframe is the frame of reference
        precision[:-1, :-1] = np.kron(fixed, _LEEWAY.T @ _LEEWAY)
        precision[:-1, :-1] += differences.T * weights @ differences
        pull[:-1] = -(weights * steps.ravel()) @ differences
        precision[-1, -1] = PERSPECTIVE_LEEWAY**-2
        pull[-1] = (PHONE_PERSPECTIVE - self.perspective) / PERSPECTIVE_DEVIATION**2
        return Cameras(self.poses, self.perspective, precision, pull)


def _novelty(pose: Array) -> float:
    """How many viewpoints apart a pose's two pictures are, by travel or by what they show."""
    travel = pose[:3, 3]
    shown = travel + np.append(pose[:2, 2], 0)
    return max(math.hypot(*travel), math.hypot(*shown)) / parameters.VIEWPOINT_SPACING


def _fold(landmarks: Array, pose: Array, slot: int, weight: float) -> None:
    """Keep some of the certainty that a leaving keyframe gave."""
    slopes = by_point(pose, *project(pose, landmarks["point"]))[:, :2]
    gained = slopes.mT @ slopes * (weight / landmarks["variances"][:, slot, None, None])
    landmarks["prior"] = np.linalg.inv(np.linalg.inv(landmarks["prior"]) + gained)
