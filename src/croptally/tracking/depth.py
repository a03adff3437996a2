"""Depth from parallax, on a scale that keeps the nearest row at 1."""

from dataclasses import dataclass

import numpy as np

from croptally.core.boxes import Array, centres
from croptally.tracking.motion import Motion

NEXT_ROW_DEPTH = 1.7
MAX_DEPTH, MAX_NEARNESS = 20.0, 5.0
KNOWN_NEARNESS_DEVIATION = 0.2
LAYER = 0.7  # organs at least this near, as a share of the nearest ones, are in their row
# The scale settles at these rates a frame length: while the row is in view, and while only a
# farther one is, as through a gap between plants.
SETTLING, SETTLING_IN_A_GAP = 15.0, 0.1
STRAIGHTENING = 4.0
MIN_ROW_NEARNESS = 0.15  # no row is this far behind another


def depths(organs: Array) -> Array:
    """NaN where the camera has not moved enough to tell."""
    known = organs["nearness_variance"] < KNOWN_NEARNESS_DEVIATION**2
    return np.where(known, 1 / np.maximum(organs["nearness"], 1 / MAX_DEPTH), np.nan)


def in_farther_row(organs: Array) -> Array:
    return depths(organs) > NEXT_ROW_DEPTH


@dataclass(frozen=True)
class Gauge:
    """A change of the scale of nearness, which pictures alone do not fix.

    A pan looks like travel past things that are all a little nearer, and any travel like a longer
    one past farther things. So take the camera not to keep turning, and the front row to be at 1.
    """

    motion: Motion
    share: float  # of the motion's turning, that is put down to depth instead
    factor: float = 1.0

    @classmethod
    def after(cls, motion: Motion, travel: float, seen: Array) -> "Gauge":
        """The change that is due after some travel, given the organs now seen."""
        share = min(0.5, STRAIGHTENING * travel)
        nearness = cls(motion, share).applied(centres(seen["box"]), seen["nearness"])
        front = _front_nearness(nearness[np.isfinite(depths(seen))])
        rate = SETTLING_IN_A_GAP if MIN_ROW_NEARNESS < front < LAYER else SETTLING
        return cls(motion, share, max(front ** min(1.0, rate * travel), LAYER))

    def applied(self, points: Array, nearness: Array) -> Array:
        nearness = nearness + self.share * self.motion.seeming_nearness(points)
        return (nearness / self.factor).clip(1 / MAX_DEPTH, MAX_NEARNESS)

    def apply(self, organs: Array) -> None:
        """An organ that was not seen only keeps pace with those that were.

        Some turning never goes away, such as a lens's distortion, and only sightings undo it.
        """
        seen, nearness = organs["sighting"] >= 0, organs["nearness"]
        changed = self.applied(centres(organs["box"][seen]), nearness[seen])
        if (before := nearness[seen].sum()) > 0:
            nearness *= changed.sum() / before
        nearness[seen] = changed
        nearness.clip(1 / MAX_DEPTH, MAX_NEARNESS, out=nearness)
        organs["nearness_variance"] /= self.factor**2
        organs["lever"] *= self.factor

    @property
    def row_motion(self) -> Motion:
        """The motion, on the new scale."""
        middle = np.divide([self.motion.size], 2)
        return self.motion.at_nearness(
            self.factor - self.share * self.motion.seeming_nearness(middle).item()
        )


def _front_nearness(nearness: Array) -> float:
    nearness = np.sort(np.maximum(nearness, 1 / MAX_DEPTH))
    if len(nearness) < 3:
        return 1.0
    layer = nearness[nearness > LAYER * nearness[-2 - len(nearness) // 10]]
    return float(layer[len(layer) // 2])
