"""Bundle adjustment: the poses, the lens and the points that best explain what was seen.

Shapes: k poses, n points. Points are eliminated first (the Schur complement), so the work grows
with n and not with its square.
"""

from dataclasses import dataclass

import numpy as np

from croptally.core.boxes import Array
from croptally.tracking.map.geometry import (
    MAX_INVERSE_DEPTH,
    MIN_INVERSE_DEPTH,
    TERMS,
    by_point,
    by_pose,
    pose_of,
    project,
    terms_of,
)

PERSPECTIVES = 0.05, 6.0  # from a lens of 4.5 frame lengths to one of 0.4
_MEDIAN_ERROR = 1.39  # of a squared normal error in two dimensions


@dataclass(frozen=True, eq=False)
class Cameras:
    """A Gaussian belief in small changes to each pose's terms, and then to the perspective."""

    poses: Array  # (k, 4, 4)
    perspective: float
    precision: Array  # (k * TERMS + 1,) squared
    pull: Array | float = 0.0  # the precision times the change that is expected


@dataclass(frozen=True, eq=False)
class Adjusted:
    cameras: Cameras
    points: Array  # (n, 3)
    covariances: Array  # (n, 3, 3), given the cameras
    errors: Array  # (k, n), squared, in deviations
    misfit: float  # how many times the errors exceed their variances, or 1


def adjust(
    cameras: Cameras, points: Array, priors: Array, places: Array, variances: Array, rounds: int
) -> Adjusted:
    """Gauss-Newton steps, in which observations that disagree with the rest lose weight.

    `points` are believed with the covariances `priors`. They were seen at `places` (k, n, 2) with
    `variances` (k, n), which are infinite where they were not seen.
    """
    poses, perspective, start = cameras.poses, cameras.perspective, points
    k, n = variances.shape
    seen, point_precision = np.isfinite(variances), np.linalg.inv(priors)
    change = np.zeros(k * TERMS + 1)
    # Each pose is given its own perspective term, and this matrix ties those together.
    tied = np.eye(k * TERMS + 1)[np.c_[np.arange(k * TERMS).reshape(k, -1), [-1] * k].ravel()]
    for round_ in range(rounds + 1):
        moved, growth = project(poses, points)
        residuals = (places - moved[..., :2]) * seen[..., None]
        errors = (residuals * residuals).sum(2) / variances
        misfit = max(1.0, np.sort(errors[seen])[seen.sum() // 2] / _MEDIAN_ERROR)
        if round_ == rounds:
            break
        roots = (variances * (misfit + errors / 4)) ** -0.5
        by_lens = moved[..., :2] * (moved[..., :2] @ poses[:, :2, 2:3])
        of_camera = np.concatenate([by_pose(moved, perspective), by_lens[..., None]], 3)
        of_camera *= roots[..., None, None]
        of_point = by_point(poses, moved, growth)[..., :2, :] * roots[..., None, None]
        residuals *= roots[..., None]

        own = of_point.swapaxes(0, 1).reshape(n, 2 * k, 3)
        covariances = np.linalg.inv(point_precision + own.mT @ own)
        point_pull = own.mT @ residuals.swapaxes(0, 1).reshape(n, 2 * k, 1)
        point_pull += point_precision @ (start - points)[..., None]
        coupling = (of_point.mT @ of_camera).transpose(1, 2, 0, 3).reshape(n, 3, -1)
        carried = (covariances @ coupling).reshape(3 * n, -1)
        of_camera = of_camera.reshape(k, 2 * n, -1)
        precision = -coupling.reshape(3 * n, -1).T @ carried
        precision.reshape(k, TERMS + 1, k, -1)[range(k), :, range(k)] += of_camera.mT @ of_camera
        pull = (of_camera.mT @ residuals.reshape(k, -1, 1)).ravel() - point_pull.ravel() @ carried

        precision = cameras.precision + tied.T @ precision @ tied
        step = np.linalg.solve(precision, cameras.pull + pull @ tied - cameras.precision @ change)
        change += step
        points = (
            points + (covariances @ point_pull)[..., 0] - (carried @ (tied @ step)).reshape(n, 3)
        )
        points[:, 2] = points[:, 2].clip(MIN_INVERSE_DEPTH, MAX_INVERSE_DEPTH)
        poses, perspective = _stepped(poses, perspective, step)
    return Adjusted(Cameras(poses, perspective, precision), points, covariances, errors, misfit)


def _stepped(poses: Array, perspective: float, step: Array) -> tuple[Array, float]:
    poses = np.array([pose_of(own, perspective) for own in step[:-1].reshape(-1, TERMS)]) @ poses
    if abs(step[-1]) < 0.01:
        return poses, perspective
    changed = min(max(perspective + step[-1], PERSPECTIVES[0]), PERSPECTIVES[1])
    return np.array([pose_of(terms_of(pose, perspective), changed) for pose in poses]), changed
