"""A scene is flat cards that face the camera, each at its own depth.

Lengths are metres: x to the right, y down, z away from the camera, with the row at z = 1.
A card is painted when it comes into view, so a long row takes no more memory than a short one.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from croptally.core.boxes import Array
from croptally.simulation.canvas import Canvas, Random


@dataclass(frozen=True)
class Card:
    centre: tuple[float, float, float]
    size: tuple[float, float]
    paint: Callable[[Canvas, Random], object]
    far: bool = False  # of a row behind the one that is filmed


@dataclass(frozen=True, eq=False)
class Scene:
    stages: tuple[str, ...]
    cards: list[Card]
    backdrop: Array  # (n, 3): the colours at the horizon, from the frame's top to its bottom


def spaced(reach: tuple[float, float], spacing: float, rng: Random) -> list[float]:
    """Places that cover a stretch at slightly uneven steps."""
    places = np.arange(reach[0] - spacing * rng.random(), reach[1] + spacing, spacing)
    return (places + rng.uniform(-0.1, 0.1, len(places)) * spacing).tolist()
