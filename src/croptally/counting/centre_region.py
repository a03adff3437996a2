"""The cabbage paper's centre region: an entry band and a counting band, a gap apart."""

from typing import ClassVar

import numpy as np

from croptally.core.boxes import Array
from croptally.core.settings import Settings, Share


class CentreRegion(Settings):
    """An organ counts when its centre has reached one band and then the other.

    Lengths are shares of the frame. The paper gives neither.
    """

    name: ClassVar[str] = "centre region"

    # Between the bands. Widen it against shake; narrow it if tracks break inside it.
    gap: Share = 0.05
    # Algorithm 1 as printed. A centre must be seen inside each band, so a fast organ can jump
    # one, and an id counts again on every traversal.
    literal: bool = False
    # Each band's width. It matters only to the literal rule.
    band: Share = 0.1

    @property
    def counts_again(self) -> bool:
        return self.literal

    def sides(self, offsets: Array) -> Array:
        # A centre that is seen past a band has passed through it, however fast it went.
        depths = np.abs(offsets) - self.gap / 2
        reached = (depths >= 0) & (depths <= (self.band if self.literal else np.inf))
        return np.sign(offsets) * reached
