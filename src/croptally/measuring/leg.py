"""Adjusting one leg of the walk: a few frame lengths of cameras, with all that they saw.

The map's own window is too short to tell a slow pan from travel, and a size needs that. Shapes:
k cameras, n points.
"""

from dataclasses import dataclass

import numpy as np

from croptally.core.boxes import Array
from croptally.tracking.map.bundle import Cameras, adjust
from croptally.tracking.map.geometry import (
    MAX_INVERSE_DEPTH,
    MIN_INVERSE_DEPTH,
    PAN,
    ROLL,
    TERMS,
    TRAVEL,
    ZOOM,
    pose_of,
    project,
    terms_of,
)
from croptally.tracking.map.rows import DEPTH_CAMERA_DEVIATION

ROUNDS = 3
MOST_POINTS, LEAST_STATIONS = 35, 3  # of organs and of corners each; that saw an adjusted point
# How far a camera is expected to turn from the leg's axes.
PAN_DEVIATION, ROLL_DEVIATION, ZOOM_DEVIATION = 0.05, 0.3, 0.002
STEP_DEVIATION = 0.03  # of the travel between two stations, as the map found it
INVERSE_DEPTH_DEVIATION = 1.0  # around the row's, before parallax
_HELD = 1e10  # the precision of what may not change
_UNKNOWNS = [0, 1, 3]  # the columns of a pose that a point's three terms meet


@dataclass(frozen=True, eq=False)
class Leg:
    poses: Array  # (k, 4, 4)
    depths: Array  # of each sighting, from its camera
    doubts: Array  # of each of those, as a share of it


def adjust_leg(
    poses: Array, held: int, perspective: float, cameras: Array, sightings: Array, unit: float
) -> Leg:
    """The first `held` poses stay. `cameras` gives each sighting's, and `unit` is in metres."""
    poses = _centred(poses, held, perspective)
    tracks, columns = np.unique(sightings["track"], return_inverse=True)
    places, variances, depths = _by_camera(len(poses), len(tracks), cameras, columns, sightings)
    depths /= unit
    stations = np.isfinite(variances).sum(0)
    chosen = np.concatenate([_longest(stations * kind) for kind in (tracks < 0, tracks > 0)])
    if len(chosen):
        seen = places[:, chosen], variances[:, chosen]
        expected, sureness = _expected(poses, seen[0], depths[:, chosen])
        # The adjustment believes where a point starts, so a measured one starts at its depth.
        measured = (depths[:, chosen] > 0).any(0)
        points, _ = _triangulated(poses, *seen, expected, np.where(measured, _HELD, sureness))
        priors = np.tile(np.eye(3), (len(chosen), 1, 1))
        priors[:, 2, 2] = 1 / sureness
        fit = adjust(_belief(poses, held, perspective), points, priors, *seen, ROUNDS)
        poses = fit.cameras.poses
    points, deviations = _triangulated(poses, places, variances, *_expected(poses, places, depths))
    inverse_depths = project(poses, points)[0][cameras, columns, 2]
    return Leg(poses, 1 / inverse_depths, (deviations / points[:, 2])[columns])


def centres_of(poses: Array) -> Array:
    return np.linalg.inv(poses)[..., :3, 3]


def _centred(poses: Array, held: int, perspective: float) -> Array:
    """From axes that face as the held cameras do, and that have every camera before them."""
    turns = np.array([terms_of(pose, perspective) for pose in poses])
    turns[:, TRAVEL] = 0
    rigid = np.array([pose_of(turn, perspective) for turn in turns])
    facing = pose_of(turns[:held].mean(0), perspective)
    rigid = rigid @ np.linalg.inv(facing)
    centres = centres_of(poses) @ facing[:3, :3].T
    centres -= [*centres[:, :2].mean(0), centres[:, 2].min()]
    rigid[:, :3, 3:] = -rigid[:, :3, :3] @ centres[..., None]
    return rigid


def _by_camera(k: int, n: int, cameras: Array, columns: Array, sightings: Array) -> list[Array]:
    """(k, n) places, their variances and depths in metres. A station's looks are averaged."""

    def total(values: Array) -> Array:
        return np.bincount(cameras * n + columns, values, k * n).reshape(k, n)

    weights, measured = 1 / sightings["variance"], sightings["metres"] > 0
    with np.errstate(divide="ignore", invalid="ignore"):
        variances = 1 / total(weights)
        places = np.stack([total(weights * axis) for axis in sightings["place"].T], 2)
        depths = total(np.nan_to_num(sightings["metres"])) / total(measured)
        return [np.nan_to_num(places * variances[..., None]), variances, depths]


def _longest(stations: Array) -> Array:
    """Points spread over the leg, since tracks are numbered as they come into view."""
    fit = np.flatnonzero(stations >= LEAST_STATIONS)
    groups = np.array_split(fit, MOST_POINTS) if len(fit) > MOST_POINTS else fit[:, None]
    return np.array([group[stations[group].argmax()] for group in groups], int)


def _expected(poses: Array, places: Array, depths: Array) -> tuple[Array, Array]:
    """Each point's inverse depth before parallax, and the precision of that."""
    back = np.linalg.inv(poses)[:, 2]
    ahead = depths * (places @ back[:, :2, None] + back[:, None, 2:3])[..., 0] + back[:, 3:]
    looks = (ahead > 0).sum(0)
    # The median, since a leaf in front spoils some of the looks.
    measured = 1 / np.sort(np.where(ahead > 0, ahead, np.inf), 0)[looks // 2, range(len(looks))]
    deviations = np.where(looks, DEPTH_CAMERA_DEVIATION * measured, INVERSE_DEPTH_DEVIATION)
    return np.where(looks, measured, 1), deviations**-2


def _triangulated(
    poses: Array, places: Array, variances: Array, expected: Array, sureness: Array
) -> list[Array]:
    """The points that these cameras saw, and the deviations of their inverse depths."""
    cameras, columns = np.nonzero(np.isfinite(variances))
    # A place is linear in its point, once both are multiplied by the depth.
    rows = poses[cameras, :2] - places[cameras, columns, :, None] * poses[cameras, 2:3]
    rows /= np.sqrt(variances[cameras, columns])[:, None, None]
    products = np.zeros((len(expected), 4, 4))
    np.add.at(products, columns, rows.mT @ rows)
    precision, pull = products[:, _UNKNOWNS][..., _UNKNOWNS], -products[:, _UNKNOWNS, 2]
    precision[:, 2, 2] += sureness
    pull[:, 2] += sureness * expected
    covariances = np.linalg.inv(precision)
    points = (covariances @ pull[..., None])[..., 0]
    points[:, 2] = points[:, 2].clip(MIN_INVERSE_DEPTH, MAX_INVERSE_DEPTH)
    return [points, np.sqrt(covariances[:, 2, 2])]


def _belief(poses: Array, held: int, perspective: float) -> Cameras:
    """Each step is about as long as was thought, and the camera keeps facing the row."""
    k = len(poses)
    turning = np.zeros(TERMS)
    turning[PAN], turning[ROLL] = PAN_DEVIATION**-2, ROLL_DEVIATION**-2
    turning[ZOOM] = ZOOM_DEVIATION**-2
    steps = np.kron(np.diff(np.eye(k), axis=0), np.eye(TERMS)[TRAVEL]) / STEP_DEVIATION
    diagonal = np.append(np.tile(turning, k), _HELD)
    diagonal[: held * TERMS] = _HELD
    precision = np.diag(diagonal)
    precision[:-1, :-1] += steps.T @ steps
    pull = -turning * np.array([terms_of(pose, perspective) for pose in poses])
    return Cameras(poses, perspective, precision, np.append(pull, 0))
