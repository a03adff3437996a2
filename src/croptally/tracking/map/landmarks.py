"""Still points in space, on organs or on the scenery, as rows of a structured array.

Each is kept as the latest keyframe sees it, so a long row adds no error to those in view.
"""

import numpy as np

from croptally.core.boxes import Array
from croptally.tracking.map import parameters
from croptally.tracking.map.geometry import MAX_INVERSE_DEPTH, MIN_INVERSE_DEPTH

WINDOW = 7  # keyframes that are adjusted together
FIELDS = [
    ("point", float, 3),
    ("covariance", float, (3, 3)),
    ("prior", float, (3, 3)),  # the covariance, but for the observations in the window
    ("places", float, (WINDOW, 2)),  # where each of the window's keyframes saw it, newest first
    ("variances", float, WINDOW),  # of those places; infinite where it was not seen
]
LANDMARK = np.dtype(FIELDS)
PIXEL_NOISE = 0.001  # in frame lengths
NEW_DEPTH_DEVIATION, UNKNOWN_DEPTH_DEVIATION = 0.25, 0.6
NEIGHBOURHOOD = 0.08
MAX_NEIGHBOURS = 300


def plant(new: Array, places: Array, variances: Array | float, *known: Array) -> None:
    """Start landmarks at these places, each about as near as the `known` points around it."""
    known = tuple(group[:: len(group) // MAX_NEIGHBOURS + 1] for group in known)
    points = np.concatenate([group["point"] for group in known])
    variance = np.concatenate([group["covariance"][:, 2, 2] for group in known])
    inverse_depth = points[:, 2]
    weights = (1 + squared_distances(places, points) / NEIGHBOURHOOD**2) ** -2
    total = weights.sum(1) + 0.01
    mean = (weights @ inverse_depth + 0.01) / total
    squares = (weights @ (inverse_depth**2 + variance) + 0.01 * 1.3) / total
    new["point"] = np.c_[places, mean]
    new["covariance"][:, 0, 0] = new["covariance"][:, 1, 1] = variances
    new["covariance"][:, 2, 2] = np.minimum(
        squares - mean**2 + NEW_DEPTH_DEVIATION**2,
        (UNKNOWN_DEPTH_DEVIATION * np.maximum(mean, 1)) ** 2,
    )
    new["prior"] = new["covariance"] * np.diag([9, 9, 1])
    new["variances"] = np.inf
    new["places"][:, 0], new["variances"][:, 0] = places, variances


def observe(landmarks: Array, places: Array, variances: Array | float) -> None:
    """Record where the latest keyframe saw them, and correct them as a Kalman filter would."""
    covariance, residuals = landmarks["covariance"], places - landmarks["point"][:, :2]
    # A place far from its prediction shows that the landmark had strayed more than was thought.
    excess = variances * np.maximum(surprise(covariance, residuals, variances) / 6 - 1, 0)
    covariance[:, 0, 0] += excess
    covariance[:, 1, 1] += excess
    gain = covariance[:, :, :2] @ np.linalg.inv(_innovation(covariance, variances))
    landmarks["point"] += (gain @ residuals[..., None])[..., 0]
    landmarks["point"][:, 2] = landmarks["point"][:, 2].clip(MIN_INVERSE_DEPTH, MAX_INVERSE_DEPTH)
    covariance -= gain @ covariance[:, :2]
    landmarks["places"][:, 0], landmarks["variances"][:, 0] = places, variances


def detach(landmarks: Array) -> None:
    """Make them stand without the window, as they must once it has moved on."""
    landmarks["prior"], landmarks["variances"] = landmarks["covariance"], np.inf


def carry(landmarks: Array, moved: Array, slopes: Array, doubt: Array) -> None:
    """Move them to another picture. `doubt` is the variance that the motion adds to a place."""
    steps = moved[:, :2] - landmarks["point"][:, :2]
    travel = np.minimum(np.hypot(*steps.T), 1)
    noise = np.zeros((len(moved), 3, 3))
    strayed = doubt + parameters.DRIFT**2 * travel + (PIXEL_NOISE / 3) ** 2
    noise[:, 0, 0] = noise[:, 1, 1] = strayed
    noise[:, 2, 2] = (parameters.DEPTH_DRIFT * moved[:, 2]) ** 2 * travel
    for field in "covariance", "prior":
        landmarks[field] = slopes @ landmarks[field] @ slopes.mT + noise
    landmarks["variances"] += strayed[:, None]
    landmarks["point"] = moved


def rescale(landmarks: Array, factor: float) -> None:
    """Change the unit of depth, so that what had the inverse depth `factor` has 1."""
    scales = np.array([1, 1, 1 / factor])
    landmarks["point"] *= scales
    for field in "covariance", "prior":
        landmarks[field] *= np.outer(scales, scales)


def surprise(covariance: Array, residuals: Array, variances: Array | float) -> Array:
    """The squared Mahalanobis length of each residual, where measuring adds these variances."""
    xx, yy, xy = (
        covariance[:, 0, 0] + variances,
        covariance[:, 1, 1] + variances,
        covariance[:, 0, 1],
    )
    x, y = residuals.T
    return (yy * x * x - 2 * xy * x * y + xx * y * y) / (xx * yy - xy * xy)


def search_area(covariance: Array, variances: Array | float) -> Array:
    """One over the density at the predicted place."""
    xx, yy, xy = (
        covariance[:, 0, 0] + variances,
        covariance[:, 1, 1] + variances,
        covariance[:, 0, 1],
    )
    return 2 * np.pi * np.sqrt(xx * yy - xy * xy)


def place_variance(landmarks: Array) -> Array:
    return landmarks["covariance"][:, 0, 0] + landmarks["covariance"][:, 1, 1]


def squared_distances(first: Array, second: Array) -> Array:
    first, second = first[:, :2], second[:, :2]
    return (first * first).sum(1)[:, None] + (second * second).sum(1) - 2 * first @ second.T


def _innovation(covariance: Array, variances: Array | float) -> Array:
    return covariance[:, :2, :2] + np.multiply.outer(variances, np.eye(2))
