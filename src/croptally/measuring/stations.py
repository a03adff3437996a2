"""The viewpoints of a walk, each with what was seen from it."""

import math
from dataclasses import dataclass, field

import numpy as np

from croptally.core.boxes import Array

PARALLAX = 0.3  # the share of a look's shift by which an organ may move unlike the row
STRAY_STEPS = 250  # in a frame length


@dataclass(eq=False)
class Station:
    """Its camera is that of its first look. Later looks are from nearly the same spot."""

    on_map: Array  # the 3×3 similarity from its places to the map's, at the row's depth
    pose: Array  # as in `tracking.map.geometry`, from the axes that its leg shares
    sightings: list[Array] = field(default_factory=list)
    # Where its looks were, from the first, rounded so that a pause adds none.
    strays: set[tuple[float, float, float]] = field(default_factory=set)

    def take(self, on_map: Array, sightings: Array) -> None:
        """Keep a look's sightings, as the first look would have seen them."""
        back = np.linalg.solve(self.on_map, on_map)
        scale = math.hypot(*back[:2, 0])
        x, y, z = (round(way * STRAY_STEPS) / STRAY_STEPS for way in (*back[:2, 2], 1 - scale))
        self.strays.add((x, y, z))
        if len(sightings):
            sightings = sightings.copy()
            sightings["place"] = sightings["place"] @ back[:2, :2].T + back[:2, 2]
            sightings["sides"] *= scale
            sightings["variance"] += PARALLAX**2 * (x * x + y * y + z * z)
            self.sightings.append(sightings)

    def next(self, on_map: Array) -> Station:
        """The station there, if the picture's motion since this one was all travel and roll."""
        motion = np.linalg.solve(on_map, self.on_map)
        growth = math.hypot(*motion[:2, 0])
        step = np.eye(4)
        step[:2, :2] = motion[:2, :2] / growth
        step[:3, 3] = np.append(motion[:2, 2], 1 - growth) / growth
        return Station(on_map, step @ self.pose)
