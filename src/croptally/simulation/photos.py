"""Simulated photos to train on."""

from collections.abc import Iterator

import numpy as np

from croptally.core.boxes import Size
from croptally.simulation.row import Row, Shot
from croptally.simulation.settings import Crop, RowSettings

FAR_ROW_SHARE = 0.25
# An organ of which less shows is ignored in scoring.
MIN_LABEL_VISIBILITY = 0.3


def photos(crop: Crop, count: int, size: Size | None = None, seed: int = 0) -> Iterator[Shot]:
    """Each of a different row, so that no split of them leaks."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        far_row = crop == "tomato" and rng.random() < FAR_ROW_SHARE
        row_seed = int(rng.integers(2**32, 2**63))  # clear of the seeds that people type
        settings = RowSettings(crop, seconds=0, size=size, shake=5, far_row=far_row, seed=row_seed)
        yield Row(settings).shot(0)
