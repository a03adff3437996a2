"""Which frames another detector searched. A MOT file has no row for a frame either way."""

import numpy as np

from croptally.core.boxes import Size, centres
from croptally.core.card import FALLBACK_THRESHOLD
from croptally.counting.search_columns import Search
from croptally.tables.mot import MotTable

CROWD = 3  # this many plain organs, away from the border, do not all vanish at once
BORDER = 0.1  # of the frame
FRAMES_TO_SHOW_A_STRIDE = 5
REGULAR_SHARE = 0.75  # of the steps between frames, within a third of the usual one
# A stretch without rows is a hole in the count if it lasts this long, and this many usual steps.
HOLE_SECONDS, END_HOLE_SECONDS, HOLE_STEPS = 3.0, 0.5, 3


class SearchedFrames:
    """A frame without rows was searched and empty, unless the rows around it show otherwise."""

    def __init__(self, table: MotTable, size: Size, search: Search | None = None) -> None:
        self._numbers, place = np.unique(table.frames, return_inverse=True)
        inside = (np.abs(centres(table.boxes) / size - 0.5) < 0.5 - BORDER).all(1)
        plain = inside & (table.scores >= FALLBACK_THRESHOLD)
        crowded = np.bincount(place, plain, len(self._numbers)) >= CROWD
        # For each stretch without rows: before the first frame, between two, and after the last.
        self._abrupt = np.append(True, crowded) & np.append(crowded, len(crowded) > 0)
        steps = np.diff(self._numbers)
        self._step = float(np.median(steps)) if len(self._numbers) >= FRAMES_TO_SHOW_A_STRIDE else 1
        # Stray false boxes are far apart too, but are irregular, few, and never tracked.
        ids = table.ids[table.ids > 0]
        self._sampled = self._step > 1 and bool(
            np.mean(np.abs(steps - self._step) <= max(1, self._step / 3)) >= REGULAR_SHARE
            or np.median(np.bincount(place)) >= CROWD
            or len(ids) > 2 * len(np.unique(ids))
        )
        self._empty: set[int] = set()
        if search and len(search.ordinals) == len(self._numbers):
            self._sampled, self._empty = True, self._empty_keyframes(search)

    def _empty_keyframes(self, search: Search) -> set[int]:
        """A gap in the ordinals tells how many there were, unless rows were cut out there."""
        ordinals, numbers = np.r_[1, search.ordinals], np.r_[1, self._numbers]  # 1 always is one
        skipping = np.flatnonzero((np.diff(ordinals) > 0) & ~self._abrupt[:-1])
        steps = np.minimum(np.diff(ordinals), np.diff(numbers))
        spread = (np.linspace(*numbers[gap : gap + 2], steps[gap] + 1)[:-1] for gap in skipping)
        return {int(number) for each in spread for number in each}

    def __contains__(self, number: int) -> bool:
        stretch = self._numbers.searchsorted(number)
        has_rows = stretch < len(self._numbers) and self._numbers[stretch] == number
        return has_rows or number in self._empty or not (self._sampled or self._abrupt[stretch])

    def holes(self, frames: int, fps: float) -> list[tuple[int, int]]:
        """The first and last frame of each stretch that was left out, and is too long to bridge."""
        edges = np.r_[0, self._numbers, frames + 1]
        seconds = np.full(len(self._abrupt), HOLE_SECONDS)
        seconds[[0, -1]] = END_HOLE_SECONDS
        long = np.diff(edges) > np.maximum(seconds * fps, HOLE_STEPS * self._step)
        holes = np.flatnonzero(long & self._abrupt)
        return [(int(edges[hole]) + 1, int(edges[hole + 1]) - 1) for hole in holes]
