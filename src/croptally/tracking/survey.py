"""Reading the count off the map: which organs count, how deep they lie, and where along the row."""

import numpy as np

from croptally.core.boxes import Array
from croptally.core.tracks import CountedTrack, Survey
from croptally.tracking.atlas import Atlas
from croptally.tracking.confirmation import confidence, strength

NEXT_ROW_DEPTH = 1.7  # where the nearest row is at 1
KNOWN_NEARNESS_DEVIATION = 0.2
MAX_DEPTH = 20.0


def depths(organs: Array) -> Array:
    """NaN where the camera has not moved enough to tell."""
    known = organs["nearness_variance"] < KNOWN_NEARNESS_DEVIATION**2
    return np.where(known, 1 / np.maximum(organs["nearness"], 1 / MAX_DEPTH), np.nan)


def in_farther_row(organs: Array) -> Array:
    return depths(organs) > NEXT_ROW_DEPTH


def nearest_row_nearness(organs: Array) -> float | None:
    """The nearness of the front layer among these organs, where enough of them have a depth."""
    known = np.sort(organs["nearness"][np.isfinite(depths(organs))])
    if len(known) < 3 or (front := known[-2 - len(known) // 10]) < 1 / MAX_DEPTH:
        return None
    layer = known[known > 0.7 * front]
    return float(layer[len(layer) // 2])


def take_survey(atlas: Atlas, heading: Array, length: float, nearest_row_only: bool) -> Survey:
    """`heading` is the direction of the row in the terms of `Pose.place`."""
    organs = atlas.organs
    real = strength(organs) >= 1
    wanted = ~(in_farther_row(organs) & nearest_row_only)
    counted, doubtful = organs[real & wanted], organs[~real & wanted]
    along = counted["place"] @ heading
    extent = np.ptp(along) if len(along) else 0
    positions = (along - along.min()) / extent if extent else np.full(len(along), 0.5)
    columns = (
        counted["id"],
        confidence(counted),
        positions,
        counted["place"] * length,
        depths(counted),
    )
    return Survey(
        counted=tuple(
            CountedTrack(atlas.tracks(organ), sure, position, (x, y), depth if depth > 0 else None)
            for organ, sure, position, (x, y, _), depth in zip(
                *(column.tolist() for column in columns), strict=True
            )
        ),
        left_out=int(np.count_nonzero(real & ~wanted)),
        doubts=dict(zip(doubtful["id"].tolist(), confidence(doubtful).tolist(), strict=True)),
    )
