"""An organ's colour in the frame's own light, so that exposure and white balance cancel."""

import numpy as np

from croptally.core.boxes import Array, Size
from croptally.core.patches import own_pixels, quantiles

REACH = 0.9  # of the box's ellipse
RIPE_SIDE = 0.8  # the quantile of its pixels: leaves and the calyx only ever make it greener
NOISE_LEVELS = 4.0  # added to each channel, so that black has no colour
LIGHT_SAMPLES, LIGHT_POWER = 40, 6  # along the long side, and their norm


class Colours:
    """Of each box, as logarithms. `size` is that of the boxes' frame.

    Boxes under `least_score` are part of the surroundings, which tell the light.
    """

    def __init__(
        self, rgb: Array, size: Size, boxes: Array, scores: Array, least_score: float = 0
    ) -> None:
        pixels, self._weights = own_pixels(rgb, size, boxes, scores, REACH)
        self._lit = (pixels + NOISE_LEVELS) / _light(rgb, size, boxes[scores >= least_score])

    def redness(self) -> Array:
        return self._level(self._lit[..., 0] / self._lit[..., 1], RIPE_SIDE)

    def blueness(self) -> Array:
        return self._level(self._lit[..., 2] / self._lit[..., 1])

    def brightness(self) -> Array:
        return self._level(self._lit.max(-1))

    def _level(self, values: Array, share: float = 0.5) -> Array:
        return np.log(quantiles(values, self._weights, share))


def _light(rgb: Array, size: Size, boxes: Array) -> Array:
    """By "shades of grey": the colour of the brighter things around the organs."""
    step = max(1, max(rgb.shape[:2]) // LIGHT_SAMPLES)
    samples = rgb[step // 2 :: step, step // 2 :: step].copy()
    cells = (boxes * (rgb.shape[1] / size[0] / step)).round().clip(0).astype(int)
    for left, top, right, bottom in cells.tolist():
        samples[top:bottom, left:right] = 0
    powers = (np.arange(256.0) ** LIGHT_POWER)[samples].reshape(-1, 3)
    return ((powers.sum(0) + 1) / len(powers)) ** (1 / LIGHT_POWER)
