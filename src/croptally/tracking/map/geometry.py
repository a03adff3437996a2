"""A perspective camera, in terms that stay regular for far points and long lenses.

A point is (u, v, ρ): its place in frame lengths from the middle of a picture, and its inverse
depth there. A pose is the 4×4 matrix that takes (u, v, 1, ρ) to a multiple of the same in another
picture. The lens is described by its `perspective`, 1 / focal length².
"""

import cv2
import numpy as np

from croptally.core.boxes import Array, Size

# A pose's terms. Each is, to first order, how far it moves a point at ρ = 1 and at u = 0 or 1.
SLIDE, RETREAT, PAN, ROLL, ZOOM = slice(0, 2), 2, slice(3, 5), 5, 6
TRAVEL = slice(0, 3)
TERMS = 7
PHONE_PERSPECTIVE = 1 / 0.8**2
MIN_INVERSE_DEPTH, MAX_INVERSE_DEPTH = 0.02, 6.0
_MIN_SCALE = 0.2  # a point that comes nearer than this share of its depth has passed the camera


def to_places(pixels: Array, size: Size) -> Array:
    return (pixels - np.divide(size, 2)) / max(size)


def to_pixels(places: Array, size: Size) -> Array:
    return places[..., :2] * max(size) + np.divide(size, 2)


def pose_of(terms: Array, perspective: float) -> Array:
    lens = perspective**0.5
    *travel, pan_x, pan_y, roll, zoom = terms.tolist()
    pose = np.eye(4)
    pose[:3, :3] = cv2.Rodrigues(np.array([-pan_y * lens, pan_x * lens, roll]))[0]
    pose[:2, 2] /= lens
    pose[2, :2] *= lens
    pose[:2, :3] *= np.exp(zoom)
    pose[:3, 3] = travel
    return pose


def terms_of(pose: Array, perspective: float) -> Array:
    lens = perspective**0.5
    zoom = np.log(max(np.linalg.det(pose[:3, :3]), 1e-9)) / 2
    rotation = pose[:3, :3].copy()
    rotation[:2] *= np.exp(-zoom)
    rotation[:2, 2] *= lens
    rotation[2, :2] /= lens
    x, y, roll = cv2.Rodrigues(rotation)[0].ravel().tolist()
    return np.array([*pose[:3, 3], y / lens, -x / lens, roll, zoom])


def project(poses: Array, points: Array) -> tuple[Array, Array]:
    """Points (n, 3) from poses (..., 4, 4), and how much larger each looks there, (..., n)."""
    moved = points @ poses[..., :3, [0, 1, 3]].mT + poses[..., None, :3, 2]
    growth = 1 / np.maximum(moved[..., 2], _MIN_SCALE)
    moved[..., 2] = points[:, 2]
    return moved * growth[..., None], growth


def by_point(poses: Array, moved: Array, growth: Array) -> Array:
    """(..., n, 3, 3): how each projected point changes with the point itself."""
    rows = poses[..., None, :, :][..., [0, 1, 3]]
    slopes = rows[..., [0, 1, 3], :] - moved[..., None] * rows[..., 2:3, :]
    return slopes * growth[..., None, None]


def by_pose(moved: Array, perspective: float) -> Array:
    """(..., n, 2, TERMS): how each projected place changes with a small further motion."""
    places, inverse_depth = moved[..., :2], moved[..., 2]
    slopes = np.zeros((*places.shape, TERMS))
    slopes[..., 0, 0] = slopes[..., 1, 1] = inverse_depth
    slopes[..., RETREAT] = -places * inverse_depth[..., None]
    slopes[..., PAN] = perspective * places[..., None] * places[..., None, :] + np.eye(2)
    slopes[..., ROLL] = places[..., ::-1] * (-1, 1)
    slopes[..., ZOOM] = places
    return slopes


def rigid(pose: Array, perspective: float, unit: float) -> Array:
    """A pose as a rotation and a translation in space, where the row is `unit` ahead."""
    lens = perspective**0.5
    matrix = pose.copy()
    matrix[:2, :3] /= abs(np.linalg.det(pose[:3, :3])) ** 0.5
    matrix[:2, 2:] *= lens
    matrix[2, :2] /= lens
    matrix[:3, :3] = cv2.Rodrigues(cv2.Rodrigues(matrix[:3, :3])[0])[0]
    matrix[:3, 3] *= unit
    return matrix


def in_space(points: Array, perspective: float) -> Array:
    """Right, down and forward from the camera, where the row is 1 ahead."""
    lens = perspective**0.5
    return np.c_[points[:, :2] * lens, np.ones(len(points))] / points[:, 2:]
