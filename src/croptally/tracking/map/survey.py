"""Reading the count off the map: which organs count, how deep they lie, and where along the row."""

import numpy as np

from croptally.core.tracks import CountedTrack, Survey
from croptally.tracking.map.atlas import Atlas
from croptally.tracking.map.route import Route
from croptally.tracking.map.rows import are_behind, depths, may_be_behind
from croptally.tracking.map.verdict import confidence


def take_survey(atlas: Atlas, route: Route, nearest_row_only: bool) -> Survey:
    """An organ that was announced always counts."""
    everything = atlas.organs
    chances = confidence(everything)
    real = (chances >= 0.5) | everything["announced"]
    doubtful = ~real & ~(may_be_behind(everything) & nearest_row_only)
    organs = everything[real]
    behind = are_behind(organs) & ~organs["announced"] & nearest_row_only
    along = organs["place"] @ route.heading
    start, end = (along[~behind].min(), along[~behind].max()) if not behind.all() else (0, 0)
    positions = (along - start) / (end - start) if end > start else np.full(len(along), 0.5)
    columns = (
        organs["id"],
        chances[real],
        positions.clip(0, 1),
        organs["place"] * route.pose.length,
        depths(organs),
        organs["xyz"],
    )
    tracks = [
        CountedTrack(
            atlas.tracks(organ),
            sure,
            position,
            (x, y),
            depth if depth > 0 else None,
            xyz=tuple(xyz),
        )
        for organ, sure, position, (x, y, _), depth, xyz in zip(
            *(column.tolist() for column in columns), strict=True
        )
    ]
    return Survey(
        counted=tuple(tracks[row] for row in np.flatnonzero(~behind).tolist()),
        behind=tuple(tracks[row] for row in np.flatnonzero(behind).tolist()),
        doubts=dict(
            zip(everything["id"][doubtful].tolist(), chances[doubtful].tolist(), strict=True)
        ),
    )
