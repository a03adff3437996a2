"""The odds that a sighting is a known organ, and not a new one.

A cost is -2 log of those odds, so a pair is worth making below 0.
"""

import numpy as np

from croptally.core.boxes import Array, areas, centres, from_centres, overlaps, sides
from croptally.tracking.map import parameters
from croptally.tracking.map.landmarks import (
    place_variance,
    search_area,
    squared_distances,
    surprise,
)
from croptally.tracking.map.organs import Sightings

NEW_FOR_CLUTTER = 0.25  # new organs expected for each sighting that lately went unclaimed
TAIL = 6  # Student's degrees of freedom: boxes of half-hidden organs are far off
MAX_SIZE_DRIFT = 0.39  # of the logarithm of a side
MERIT_DEVIATION = 0.7
MAX_REACH = 0.25  # in frame lengths
SURE_IOU = 0.5
STALE_STREAK = 3
CROWD_RADIUS, CROWD_WEIGHT = 0.1, 0.3


def pair_costs(organs: Array, sightings: Sightings) -> tuple[Array, Array, Array]:
    """The rows, the sightings' columns and the costs of the pairs that are worth making."""
    boxes, middles = organs["box"], centres(sightings.boxes)
    reach = np.minimum(5 * np.sqrt(place_variance(organs)), MAX_REACH) * max(sightings.size)
    reach += 0.75 * sides(boxes).mean(1)
    around = boxes + reach[:, None] * [-1, -1, 1, 1]
    rows, columns, _ = overlaps(around, from_centres(middles, np.ones(2)))
    costs = _costs(organs, rows, sightings, columns)
    # Whatever the odds, a box that lies on an organ is no new one.
    first, second = boxes[rows], sightings.boxes[columns]
    inner = np.minimum(first[:, 2:], second[:, 2:]) - np.maximum(first[:, :2], second[:, :2])
    shared = inner.clip(0).prod(1)
    iou = shared / (areas(first) + areas(second) - shared)
    costs = np.minimum(costs, np.where(iou > SURE_IOU, -iou, np.inf))
    stale = (organs["streak"] > STALE_STREAK)[rows]
    if (doubted := stale & (costs < 0)).any():
        # In a crowd of unclaimed sightings, one will suit a long-missed organ by chance.
        weights = np.minimum(sightings.merits, 1)
        weights[columns[~stale & (costs < 0)]] = 0
        crowding = _crowding(middles / max(sightings.size), weights, columns[doubted])
        costs[doubted] += 2 * np.log1p(CROWD_WEIGHT * crowding / parameters.NEW_ORGANS)
    return rows[costs < 0], columns[costs < 0], costs[costs < 0]


def _costs(organs: Array, rows: Array, sightings: Sightings, columns: Array) -> Array:
    """Of each pair of an organ and a sighting."""
    boxes, open_, covariance = (organs[field][rows] for field in ("box", "open", "covariance"))
    cut, merits = sightings.cut[columns], sightings.merits[columns]
    noise = sightings.variances[columns]

    errors = surprise(covariance, sightings.offsets(boxes, open_, columns), noise)
    new_organs = parameters.NEW_ORGANS + NEW_FOR_CLUTTER * sightings.clutter
    by_place = _heavy_tailed(errors) + 2 * np.log(search_area(covariance, noise) * new_organs)

    # A box cut by the border may be any amount too small. And the longer an organ has strayed,
    # the more the viewpoint, and so its box, has changed.
    ratios = np.log(sides(sightings.boxes[columns]) / np.maximum(sides(boxes), 1))
    ratios *= ~np.where(ratios < 0, cut[:, :2] | cut[:, 2:], open_[:, :2] | open_[:, 2:])
    drift = np.minimum(search_area(covariance, 0) / (2 * np.pi * 0.03**2), MAX_SIZE_DRIFT**2)
    by_size = _heavy_tailed((ratios * ratios).sum(1) / (parameters.SIZE_DEVIATION**2 + drift))

    unlike = (merits - organs["merit"][rows]) * ~(open_ | cut).any(1) / MERIT_DEVIATION
    by_merit = np.minimum(unlike**2, 6) - 3 * np.log(np.minimum(merits, 1) + 1e-3)
    by_record = 3 / np.sqrt(np.maximum(organs["sightings"], 1)) + 3 * np.log1p(organs["streak"])
    return by_place + by_size + by_merit + by_record[rows]


def _heavy_tailed(squared_errors: Array) -> Array:
    return (TAIL + 2) * np.log1p(squared_errors / TAIL)


def _crowding(points: Array, weights: Array, which: Array) -> Array:
    """Around some of the points, the weight of the others for each square frame length."""
    others = np.flatnonzero(weights)
    near = np.exp(-squared_distances(points[which], points[others]) / (2 * CROWD_RADIUS**2))
    return (near @ weights[others] - weights[which]).clip(0) / (2 * np.pi * CROWD_RADIUS**2)
