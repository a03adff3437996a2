"""Corners of the leaves, posts and ground, which fix the camera's motion where organs are few."""

import numpy as np

from croptally.core.boxes import Array, Size
from croptally.tracking.map.geometry import to_pixels, to_places
from croptally.tracking.map.landmarks import (
    LANDMARK,
    PIXEL_NOISE,
    observe,
    plant,
    squared_distances,
    surprise,
)
from croptally.tracking.map.motion import Motion, trace_variance
from croptally.tracking.map.pictures import CORNER_CELLS, Picture

MAX_KEPT = 90
SLIPPED = 16  # squared deviations, past which flow has gone over to something at another depth


class Scenery:
    def __init__(self, size: Size) -> None:
        self._size = size
        self.landmarks = np.zeros(0, LANDMARK)
        self.ids = np.zeros(0, np.int64)  # rising
        self._planted = 0
        self._places = np.zeros((0, 2))  # from which flow follows them

    def follow(self, motion: Motion, traces: Array | None) -> None:
        """Keep those that flow followed to the next keyframe."""
        if traces is None:
            self.landmarks, self.ids = self.landmarks[:0], self.ids[:0]
            return
        found = np.isfinite(traces[:, 0])
        landmarks, traces = self.landmarks[found], traces[found]
        places = self._places[found] + traces
        motion.carry(landmarks)
        residuals = places - landmarks["point"][:, :2]
        held = surprise(landmarks["covariance"], residuals, trace_variance(traces)) < SLIPPED
        self.landmarks, self.ids = landmarks[held], self.ids[found][held]
        observe(self.landmarks, places[held], PIXEL_NOISE**2)

    def replant(self, picture: Picture | None) -> Array:
        """Add corners where the picture has none. Returns all, in the source's pixels."""
        if not picture:
            return self._places
        kept = self.landmarks[-MAX_KEPT:]
        places = to_places(picture.corners / picture.scale, self._size)
        if len(kept):
            cell = min(self._size) / max(self._size) / CORNER_CELLS
            places = places[squared_distances(places, kept["point"]).min(1) > cell / 2]
        fresh = np.zeros(len(places), LANDMARK)
        plant(fresh, places, PIXEL_NOISE**2, kept)
        self.landmarks = np.concatenate([kept, fresh])
        self.ids = np.append(self.ids[-MAX_KEPT:], self._planted + np.arange(len(fresh)))
        self._planted += len(fresh)
        self._places = self.landmarks["places"][:, 0].copy()
        return to_pixels(self._places, self._size)
