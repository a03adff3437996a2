"""Depth from parallax, on a scale that keeps the nearest row at 1."""

from dataclasses import dataclass

import numpy as np

from croptally.core.boxes import Array, centres
from croptally.tracking.map.motion import Motion

NEXT_ROW_DEPTH = 1.7
MAX_DEPTH, MAX_INVERSE_DEPTH = 20.0, 5.0
KNOWN_INVERSE_DEPTH_DEVIATION = 0.2
LAYER = 0.7  # organs at least this near, as a share of the nearest ones, are in their row
# The scale settles at these rates a frame length: while the row is in view, and while only a
# farther one is, as through a gap between plants.
SETTLING, SETTLING_IN_A_GAP = 15.0, 0.1
STRAIGHTENING = 4.0
MIN_ROW_INVERSE_DEPTH = 0.15  # no row is this far behind another


def depths(organs: Array) -> Array:
    """NaN where the camera has not moved enough to tell."""
    known = organs["inverse_depth_variance"] < KNOWN_INVERSE_DEPTH_DEVIATION**2
    return np.where(known, 1 / np.maximum(organs["inverse_depth"], 1 / MAX_DEPTH), np.nan)


def in_farther_row(organs: Array) -> Array:
    return depths(organs) > NEXT_ROW_DEPTH


@dataclass(frozen=True)
class Gauge:
    """A change of the scale of inverse depth, which pictures alone do not fix.

    A pan looks like travel past things that are all a little nearer, and any travel like a longer
    one past farther things. So take the camera not to keep turning, and the front row to be at 1.
    """

    motion: Motion
    share: float  # of the motion's turning, that is put down to depth instead
    factor: float = 1.0

    @classmethod
    def after(cls, motion: Motion, travel: float, seen: Array) -> Gauge:
        """The change that is due after some travel, given the organs now seen."""
        share = min(0.5, STRAIGHTENING * travel)
        inverse_depth = cls(motion, share).applied(centres(seen["box"]), seen["inverse_depth"])
        front = _front_inverse_depth(inverse_depth[np.isfinite(depths(seen))])
        rate = SETTLING_IN_A_GAP if MIN_ROW_INVERSE_DEPTH < front < LAYER else SETTLING
        return cls(motion, share, max(front ** min(1.0, rate * travel), LAYER))

    def applied(self, points: Array, inverse_depth: Array) -> Array:
        inverse_depth = inverse_depth + self.share * self.motion.seeming_inverse_depth(points)
        return (inverse_depth / self.factor).clip(1 / MAX_DEPTH, MAX_INVERSE_DEPTH)

    def apply(self, organs: Array) -> None:
        """An organ that was not seen only keeps pace with those that were.

        Some turning never goes away, such as a lens's distortion, and only sightings undo it.
        """
        seen, inverse_depth = organs["sighting"] >= 0, organs["inverse_depth"]
        changed = self.applied(centres(organs["box"][seen]), inverse_depth[seen])
        if (before := inverse_depth[seen].sum()) > 0:
            inverse_depth *= changed.sum() / before
        inverse_depth[seen] = changed
        inverse_depth.clip(1 / MAX_DEPTH, MAX_INVERSE_DEPTH, out=inverse_depth)
        organs["inverse_depth_variance"] /= self.factor**2
        organs["lever"] *= self.factor

    @property
    def row_motion(self) -> Motion:
        """The motion, on the new scale."""
        middle = np.divide([self.motion.size], 2)
        return self.motion.at_inverse_depth(
            self.factor - self.share * self.motion.seeming_inverse_depth(middle).item()
        )


def _front_inverse_depth(inverse_depth: Array) -> float:
    inverse_depth = np.sort(np.maximum(inverse_depth, 1 / MAX_DEPTH))
    if len(inverse_depth) < 3:
        return 1.0
    layer = inverse_depth[inverse_depth > LAYER * inverse_depth[-2 - len(inverse_depth) // 10]]
    return float(layer[len(layer) // 2])
