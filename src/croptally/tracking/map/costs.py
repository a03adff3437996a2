"""The odds that a sighting is a known organ, and not a new one.

A cost is -2 log of those odds, so a pair is worth making below 0.
"""

import numpy as np

from croptally.core.boxes import Array, centres, iou, sides
from croptally.tracking.map.motion import dot, mahalanobis, squared_distances
from croptally.tracking.map.organs import Sightings, jitter, offsets, uncertainty, usual_merit

# New organs expected on a keyframe: at least, and for each sighting that lately went unclaimed.
NEW_ORGANS, NEW_FOR_CLUTTER = 0.22, 0.25
TAIL = 6  # Student's degrees of freedom: boxes of half-hidden organs are far off
SIZE_DEVIATION, MAX_SIZE_DRIFT = 0.18, 0.39  # of the logarithm of a side
MERIT_DEVIATION = 0.7
MAX_REACH = 0.25  # in frame lengths
SURE_IOU = 0.5
STALE_STREAK = 3
CROWD_RADIUS, CROWD_WEIGHT = 0.1, 0.3


def pair_costs(organs: Array, sightings: Sightings) -> Array:
    """(organs, sightings). Only pairs within reach are worked out."""
    rows, columns = _within_reach(organs, sightings)
    costs = np.full((len(organs), len(sightings)), np.inf)
    costs[rows, columns] = _costs(organs[rows], sightings, columns)
    # Whatever the odds, a box that lies on an organ is no new one.
    overlaps = iou(organs["box"], sightings.boxes)
    costs = np.minimum(costs, np.where(overlaps > SURE_IOU, -overlaps, np.inf))
    stale = organs["streak"] > STALE_STREAK
    if (costs[stale] < 0).any():
        # In a crowd of unclaimed sightings, one will suit a long-missed organ by chance.
        crowding = _crowding(sightings, unclaimed=~(costs[~stale] < 0).any(0))
        costs[stale] += 2 * np.log1p(CROWD_WEIGHT * crowding / NEW_ORGANS)
    return costs


def _within_reach(organs: Array, sightings: Sightings) -> tuple[Array, ...]:
    length, boxes = max(sightings.size), organs["box"]
    reach = np.minimum(5 * np.sqrt(uncertainty(organs)), MAX_REACH * length)
    reach += 0.01 * length + 0.25 * sides(boxes).sum(1)
    low, high = (boxes[:, :2] - reach[:, None]).T, (boxes[:, 2:] + reach[:, None]).T
    x, y = centres(sightings.boxes).T
    near = (x > low[0, :, None]) & (x < high[0, :, None])
    return np.nonzero(near & (y > low[1, :, None]) & (y < high[1, :, None]))


def _costs(organs: Array, sightings: Sightings, columns: Array) -> Array:
    """Of each organ with its one sighting."""
    length, boxes, open_ = max(sightings.size), organs["box"], organs["open"]
    detected, cut = sightings.boxes[columns], sightings.cut[columns]
    merits, noise = sightings.merits[columns], jitter(detected, sightings.size)

    spread, residuals = organs["spread"] + noise, offsets(boxes, open_ | cut, detected)
    errors = mahalanobis(residuals, spread, organs["lever"], organs["inverse_depth_variance"])
    searched = 2 * np.pi * np.sqrt(spread * (uncertainty(organs) + noise)) / length**2
    rivals = searched * (NEW_ORGANS + NEW_FOR_CLUTTER * sightings.clutter)
    by_place = _heavy_tailed(errors) + 2 * np.log(rivals)

    # A box cut by the border may be any amount too small. And the longer an organ has strayed,
    # the more the viewpoint, and so its box, has changed.
    ratios = np.log(sides(detected) / np.maximum(sides(boxes), 1))
    ratios *= ~np.where(ratios < 0, cut[:, :2] | cut[:, 2:], open_[:, :2] | open_[:, 2:])
    drift = np.minimum(organs["spread"] / (0.03 * length) ** 2, MAX_SIZE_DRIFT**2)
    by_size = _heavy_tailed(dot(ratios, ratios) / (SIZE_DEVIATION**2 + drift))

    unlike = (merits - usual_merit(organs)) * ~(open_ | cut).any(1) / MERIT_DEVIATION
    by_merit = np.minimum(unlike**2, 6) - 3 * np.log(np.minimum(merits, 1) + 1e-3)
    by_record = 3 / np.sqrt(np.maximum(organs["sightings"], 1)) + 3 * np.log1p(organs["streak"])
    return by_place + by_size + by_merit + by_record


def _heavy_tailed(squared_errors: Array) -> Array:
    return (TAIL + 2) * np.log1p(squared_errors / TAIL)


def _crowding(sightings: Sightings, unclaimed: Array) -> Array:
    """Around each sighting, the other unclaimed ones for each square frame length."""
    points = centres(sightings.boxes) / max(sightings.size)
    near = np.exp(-squared_distances(points, points) / (2 * CROWD_RADIUS**2))
    np.fill_diagonal(near, 0)
    return near @ (unclaimed * np.minimum(sightings.merits, 1)) / (2 * np.pi * CROWD_RADIUS**2)
