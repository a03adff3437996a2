"""What is known of each organ, as rows of one structured array, and how it changes.

An organ's position has the covariance `spread * I + inverse_depth_variance * lever leverᵀ`: an
error of its own, and the error that comes of not knowing its depth. This is a Kalman filter over
position and inverse depth, written so that it needs no matrices.
"""

from dataclasses import dataclass

import numpy as np

from croptally.core.boxes import Array, Size, centres, from_centres, sides
from croptally.tracking.map.motion import Anchors, Motion, dot, give, mahalanobis, trace_variance

ORGAN = np.dtype(
    [
        ("id", np.int64),  # 0 in a free row
        ("box", float, 4),  # in the latest keyframe that had it in view
        ("open", bool, 4),  # edges that the frame's border has always hidden
        ("spread", float),
        ("lever", float, 2),
        ("inverse_depth", float),
        ("inverse_depth_variance", float),
        ("sighting", np.int64),  # its index among the latest keyframe's, or -1
        ("born", np.int64),  # keyframes are numbered from 1
        ("last_seen", np.int64),
        ("sightings", np.int64),  # this and the next four are kept by `confirmation`
        ("seen", float),
        ("merit", float),
        ("missed", float),
        ("streak", float),
        ("announced", bool),
        ("place", float, 3),  # as Pose.place, from the sighting nearest the frame's middle
        ("off_middle", float),
    ],
    align=True,
)

BOX_JITTER = 0.06  # of a box's side
NEW_INVERSE_DEPTH_DEVIATION = 0.25
MAX_INVERSE_DEPTH_SHOCK = 0.17
SIZE_GAIN = 0.4
NEIGHBOURHOOD = 0.08  # in frame lengths


@dataclass(frozen=True, eq=False)
class Sightings:
    """One keyframe's detections, prepared for matching."""

    size: Size
    boxes: Array  # (n, 4)
    cut: Array  # (n, 4): edges at the frame's border, behind which the organ may go on
    merits: Array  # (n,) scores, where 1 is as likely false as true
    clutter: float  # how many of them are expected to be none of the known organs

    @classmethod
    def of(cls, size: Size, boxes: Array, merits: Array, clutter: float) -> Sightings:
        boxes = from_centres(centres(boxes), np.maximum(sides(boxes), 1)).astype(float)
        margin = 0.002 * max(size) + 0.08 * sides(boxes)
        cut = np.concatenate([boxes[:, :2] < margin, boxes[:, 2:] > size - margin], 1)
        return cls(size, boxes, cut, merits, clutter)

    def unclaimed(self, organs: Array, min_merit: float) -> Array:
        """The indices of those that are none of these organs."""
        free = np.append(self.merits >= min_merit, False)
        free[organs["sighting"]] = False
        return np.flatnonzero(free)

    def __len__(self) -> int:
        return len(self.boxes)


def jitter(boxes: Array, size: Size) -> Array:
    """The variance of a detected box's centre."""
    return (BOX_JITTER * sides(boxes).sum(1) / 2) ** 2 + (0.001 * max(size)) ** 2


def usual_merit(organs: Array) -> Array:
    return organs["merit"] / np.maximum(organs["seen"], 1e-9)


def uncertainty(organs: Array) -> Array:
    """The variance of each position, in the direction in which it is greatest."""
    return organs["spread"] + organs["inverse_depth_variance"] * dot(
        organs["lever"], organs["lever"]
    )


def offsets(boxes: Array, hidden: Array, detected: Array) -> Array:
    """From boxes to detected boxes, by the edges that are not hidden in either."""
    weights = 1.001 - hidden
    moves = (detected - boxes) * weights
    return (moves[:, :2] + moves[:, 2:]) / (weights[:, :2] + weights[:, 2:])


def carried(organs: Array, motion: Motion) -> Array:
    """The organs after a motion."""
    organs = organs.copy()
    points, inverse_depth, variance = (
        centres(organs["box"]),
        organs["inverse_depth"],
        organs["inverse_depth_variance"],
    )
    moves, doubt = motion.predict(points, inverse_depth)
    parallax, growth = motion.parallax(points), motion.growth(inverse_depth)
    # Depth changes as the camera moves on, and stems sway.
    travel = np.sqrt(dot(moves, moves)) / max(motion.size)
    variance += (0.1 * inverse_depth) ** 2 * travel + (growth - 1) ** 2 * 0.3
    doubt += (0.0003**2 + 0.004**2 * travel) * max(motion.size) ** 2
    organs["box"] = from_centres(points + moves, sides(organs["box"]) * growth[:, None])
    organs["spread"] += doubt
    organs["lever"] += parallax
    inverse_depth *= motion.nearing(inverse_depth)
    return organs


def traced(organs: Array, moved: Array, motion: Motion, traces: Array) -> tuple[Array, Array]:
    """The organs where their own optical flow leads, and how unlike `moved` that is, squared."""
    noise, parallax = trace_variance(traces, motion.size), moved["lever"] - organs["lever"]
    residuals = traces - centres(moved["box"] - organs["box"])
    spread = moved["spread"] - organs["spread"] + noise
    surprise = mahalanobis(residuals, spread, parallax, moved["inverse_depth_variance"])
    followed = moved.copy()
    followed["box"] += np.concatenate([residuals, residuals], 1)
    followed["spread"] = organs["spread"] + noise
    followed["lever"] -= parallax / 2
    return followed, surprise


def corrected(organs: Array, sightings: Sightings, columns: Array) -> Array:
    """The organs after each was seen as one of the sightings."""
    organs = organs.copy()
    detected, cut, boxes = sightings.boxes[columns], sightings.cut[columns], organs["box"]
    residuals = offsets(boxes, cut | organs["open"], detected)
    noise, lever, variance = (
        jitter(detected, sightings.size),
        organs["lever"],
        organs["inverse_depth_variance"],
    )
    # A sighting far from its prediction shows that the organ had strayed more than was thought.
    errors = mahalanobis(residuals, organs["spread"] + noise, lever, variance)
    excess = noise * np.maximum(errors - 6, 0) / 6
    spread = organs["spread"] + excess
    variance += np.minimum(2 * excess / (dot(lever, lever) + 1e-9), MAX_INVERSE_DEPTH_SHOCK**2)
    inverse_depth_gain, gain = give(spread + noise, lever, variance), spread / (spread + noise)
    nearer = inverse_depth_gain * dot(lever, residuals)
    by_depth = lever * nearer[:, None]
    shift = by_depth + gain[:, None] * (residuals - by_depth)
    organs["inverse_depth"] += nearer
    variance *= 1 - inverse_depth_gain * dot(lever, lever)
    lever *= 1 - gain[:, None]
    organs["spread"] = gain * noise

    resize = detected - boxes - np.concatenate([residuals, residuals], 1)
    grows = resize * [-1, -1, 1, 1] > 0
    resize *= np.where(cut, grows, np.where(organs["open"], 1, SIZE_GAIN))
    boxes += np.concatenate([shift, shift], 1) + resize
    organs["open"] &= cut
    organs["sighting"] = columns
    return organs


def newborn(sightings: Sightings, columns: Array, known: Array, scenery: Anchors | None) -> Array:
    """New organs. Each is first taken to be about as near as the known ones and scenery around."""
    points = centres(known["box"])
    errors = (
        known[field] for field in ("spread", "lever", "inverse_depth", "inverse_depth_variance")
    )
    neighbours = Anchors(points, np.zeros_like(points), *errors) + scenery
    organs = np.zeros(len(columns), ORGAN)
    organs["box"], organs["open"] = sightings.boxes[columns], sightings.cut[columns]
    organs["spread"] = jitter(organs["box"], sightings.size)
    organs["sighting"], organs["off_middle"] = columns, np.inf
    gaps = (centres(organs["box"])[:, None] - neighbours.points) / max(sightings.size)
    weights = 1 / (1 + (gaps * gaps).sum(2) / NEIGHBOURHOOD**2) ** 2
    total = weights.sum(1) + 0.01
    inverse_depth = (weights @ neighbours.inverse_depth + 0.01) / total
    squares = (
        weights @ (neighbours.inverse_depth**2 + neighbours.inverse_depth_variance) + 0.01 * 1.3
    )
    organs["inverse_depth"] = inverse_depth
    organs["inverse_depth_variance"] = np.minimum(
        squares / total - inverse_depth**2 + NEW_INVERSE_DEPTH_DEVIATION**2,
        0.6**2 * np.maximum(inverse_depth, 1) ** 2,
    )
    return organs


def share_in_view(boxes: Array, size: Size) -> Array:
    inside = np.minimum(boxes[:, 2:], size) - np.maximum(boxes[:, :2], 0)
    return (np.maximum(inside, 0) / np.maximum(sides(boxes), 1e-6)).prod(1)
