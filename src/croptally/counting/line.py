"""The tomato paper's virtual counting line."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from croptally.core.boxes import Array


@dataclass(frozen=True)
class Line:
    """An organ counts when its centre has been seen on one side and then on the other."""

    name: ClassVar[str] = "line"
    counts_again: ClassVar[bool] = False

    def sides(self, offsets: Array) -> Array:
        return np.sign(offsets)
