"""Organs by age, as they move through their stages towards the pick."""

import numpy as np

from croptally.core.boxes import Array

AGES = 32
EDGES = np.linspace(0, 1, AGES + 1)  # 0 is the youngest organ that is counted, and 1 is the pick


class Cohorts:
    """Each plot's organs, in bins of age.

    A count says how many organs are in a stage, but not how old they are, and a tomato is green for
    over a month. So cohorts are carried from week to week, and each count only rescales them.
    """

    def __init__(self, plots: int, weeks_to_pick: float) -> None:
        self._organs = np.zeros((plots, AGES))
        self._step = 1 / weeks_to_pick

    def due(self, weeks: int) -> Array:
        """The organs that reach the pick in each coming week, shaped (plots, weeks)."""
        ages = 1 - self._step * np.arange(weeks + 1)
        return -np.diff(self._younger_than(np.tile(ages, (len(self._organs), 1))))

    def age(self, pace: Array) -> Array:
        """Let a week pass, at each plot's share of the usual pace. Returns the organs picked."""
        younger = self._younger_than(EDGES - self._step * pace[:, None])
        picked = self._organs.sum(1) - younger[:, -1]
        self._organs = np.diff(younger).clip(0)
        return picked

    def observe(self, counts: Array, durations: Array) -> None:
        """Take counts (plots, stages), where a stage lasts for its share of `durations`."""
        bounds = np.r_[0, durations.cumsum()] / durations.sum()
        # (stages, ages): the share of each bin that lies in each stage
        within = np.diff(((bounds[:, None] - EDGES[:-1]) * AGES).clip(0, 1), axis=0)
        organs = self._organs + 0.01 * self._organs.mean(1, keepdims=True) + 1e-9
        expected = organs @ within.T + 1e-30
        self._organs = organs * (np.where(np.isnan(counts), 1, counts / expected) @ within)

    def _younger_than(self, ages: Array) -> Array:
        """Below age 0 this is negative: organs are taken to keep coming as the youngest did."""
        place = ages * AGES
        bins = place.astype(int).clip(0, AGES - 1)
        own = np.take_along_axis(self._organs, bins, 1)
        return np.take_along_axis(self._organs.cumsum(1), bins, 1) - own * (bins + 1 - place)
