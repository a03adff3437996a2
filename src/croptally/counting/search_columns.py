"""The last columns of a run's detections, by which a copy of that file alone counts the same.

After MOT's nine come the keyframe's ordinal, the threshold, and the sizes of search in their order.
"""

import csv
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from croptally.core.boxes import Array
from croptally.core.card import FALLBACK_THRESHOLD, LEAST_LONG_SIDE, SIDE_MULTIPLE
from croptally.tables.text import with_commas
from croptally.tracking.map.settings import MapSettings

ORDINAL = 9


@dataclass(frozen=True, eq=False)
class Search:
    thresholds: tuple[float, ...]
    long_sides: tuple[int, ...]
    ordinals: Array  # of the frames that have rows, in their order


def search_columns(ordinal: int, settings: MapSettings) -> tuple[float, ...]:
    return ordinal, fmean(settings.thresholds or [FALLBACK_THRESHOLD]), *settings.long_sides


def read_search(path: Path) -> Search | None:
    """None for another program's file."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        rows = (
            cells
            for cells in csv.reader(map(with_commas, file))
            if cells and cells[0][:1].isdigit()
        )
        try:
            first = next(rows, [])
            visibility, ordinal, threshold, *sides = map(float, first[ORDINAL - 1 :])
            is_ours = visibility == 1 and ordinal >= 1 and ordinal % 1 == 0 and 0 < threshold < 1
            if not is_ours or any(side % SIDE_MULTIPLE or side < LEAST_LONG_SIDE for side in sides):
                return None
            ordinals = {float(first[0]): ordinal}
            for cells in rows:
                if cells[ORDINAL + 1 :] != first[ORDINAL + 1 :]:
                    return None
                ordinals[float(cells[0])] = float(cells[ORDINAL])
        except ValueError, csv.Error:
            return None
    return Search((threshold,), tuple(map(int, sides)), np.array(sorted(ordinals.values()), int))
