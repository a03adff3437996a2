"""Finding the stretches in which a tracker could not keep up."""

import numpy as np

from croptally.core.boxes import Array
from croptally.core.notices import Notice

WINDOW_SECONDS = 1.0
CONFIDENT_SCORE = 0.6
MIN_BOXES = 15  # in a window; fewer may all be new or false
MAX_UNTRACKED_SHARE = 0.5
MESSAGE = "Most organs could not be followed from frame to frame, so some were missed. Walk slower."


class UntrackedStretches:
    def __init__(self) -> None:
        self._stretches: list[tuple[float, float]] = []
        self._start = self._end = 0.0
        self._boxes = self._untracked = 0

    def record(self, seconds: float, scores: Array, ids: Array) -> None:
        self._end = seconds
        if seconds - self._start >= WINDOW_SECONDS:
            self._stretches = self._with_window()
            self._start, self._boxes, self._untracked = seconds, 0, 0
        confident = scores >= CONFIDENT_SCORE
        self._boxes += int(np.count_nonzero(confident))
        self._untracked += int(np.count_nonzero(ids[confident] == 0))

    def notices(self) -> list[Notice]:
        return [Notice("too-fast", MESSAGE, *stretch) for stretch in self._with_window()]

    def _with_window(self) -> list[tuple[float, float]]:
        stretches = self._stretches
        if self._boxes < MIN_BOXES or self._untracked <= MAX_UNTRACKED_SHARE * self._boxes:
            return stretches
        if stretches and stretches[-1][1] == self._start:
            return [*stretches[:-1], (stretches[-1][0], self._end)]
        return [*stretches, (self._start, self._end)]
