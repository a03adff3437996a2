"""Reading the count off the map: which organs count, how deep they lie, and where along the row."""

import numpy as np

from croptally.core.tracks import CountedTrack, Survey
from croptally.tracking.map.atlas import Atlas
from croptally.tracking.map.confirmation import confidence, strength
from croptally.tracking.map.depth import depths, in_farther_row
from croptally.tracking.map.route import Route


def take_survey(atlas: Atlas, route: Route, nearest_row_only: bool) -> Survey:
    organs = atlas.organs
    real = strength(organs) >= 1
    wanted = ~(in_farther_row(organs) & nearest_row_only)
    counted, doubtful = organs[real & wanted], organs[~real & wanted]
    along = counted["place"] @ route.heading
    extent = np.ptp(along) if len(along) else 0
    positions = (along - along.min()) / extent if extent else np.full(len(along), 0.5)
    columns = (
        counted["id"],
        confidence(counted),
        positions,
        counted["place"] * route.pose.length,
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
