"""Where the camera is on each frame."""

from dataclasses import dataclass

import numpy as np

from croptally.core.boxes import Array, Size
from croptally.simulation.canvas import Random
from croptally.simulation.settings import RowSettings

VIEW_METRES = 0.62  # of the row, across the frame's short side
# Shares of the time, and the pace during each.
GAITS = {
    "pause": ((0.35, 1), (0.3, 0), (0.35, 1)),
    "out-and-back": ((0.5, 1), (0.5, -1)),
}
# A walker's drift, steps and tremor: hertz and weight.
SWAY = ((0.35, 0.55), (1.7, 0.37), (4.6, 0.08))


@dataclass(frozen=True, eq=False)
class Camera:
    size: Size
    places: Array  # (frames, 3), in the scene's metres
    pans: Array  # (frames, 2): turning moves every depth alike; metres at the row
    rolls: Array  # (frames,) radians
    axis: int  # along which it travels

    @property
    def resolution(self) -> float:
        """Pixels a metre, at the row."""
        return min(self.size) / VIEW_METRES

    @property
    def half_view(self) -> Array:
        """Half the frame's width and height, in metres at the row."""
        return np.array(self.size) / self.resolution / 2

    @property
    def margin(self) -> int:
        """The pixels around the frame that its roll brings into view."""
        return int(np.abs(self.rolls).max() * max(self.size) / 2) + 2

    def reach(self, axis: int, depth: float) -> tuple[float, float]:
        """The stretch of x (axis 0) or y (axis 1) that is ever in view at a depth."""
        half = self.half_view[axis] + self.margin / self.resolution
        half = (half + np.abs(self.pans[:, axis]).max()) * depth
        along = self.places[:, axis]
        return along.min() - half, along.max() + half

    def passes(self, axis: int, place: float, by_metres: float) -> bool:
        """Whether the walk starts this far before a place, and goes this far beyond it."""
        along = self.places[:, axis]
        return along.min() + by_metres < place < along.max() - by_metres

    def span(self, axis: int, depth: float) -> float:
        """The side of a card, centred on 0, that fills the view along an axis at a depth."""
        return 2 * max(map(abs, self.reach(axis, depth)))


def walk(settings: RowSettings, rng: Random) -> Camera:
    seconds = np.arange(settings.frames) / settings.fps

    def sway(size: float) -> Array:
        hertz, weights = np.transpose(SWAY)
        cycles = np.outer(seconds, hertz * rng.uniform(0.8, 1.2, 3)) + rng.random(3)
        return settings.shake * size * np.sin(2 * np.pi * cycles) @ weights

    shares, paces = np.transpose(GAITS.get(settings.gait, ((1, 1),)))
    # The pace eases from one value to the next in about a third of a second.
    changes = (seconds[:, None] - shares.cumsum()[:-1] * settings.seconds) * 8
    pace = paces[0] + (np.tanh(changes) + 1) / 2 @ np.diff(paces)
    travelled = (pace.cumsum() - pace[0]) * settings.metres_per_second / settings.fps

    places = np.column_stack([sway(0.006), sway(0.004), np.zeros(len(seconds))])
    axis = 2 if settings.gait == "forward" else 1 if settings.crop == "cabbage" else 0
    places[:, axis] += travelled
    pans = np.column_stack([sway(0.005), sway(0.005)])
    return Camera(settings.frame_size, places, pans, sway(0.01), axis)
