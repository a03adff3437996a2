"""A colour index of ripeness: how much redder than green an organ is, in the frame's own light."""

import numpy as np

from croptally.core.boxes import Array, Size
from croptally.core.patches import own_pixels, quantiles

REACH = 0.9  # of the box's ellipse
RIPE_SIDE = 0.8  # the quantile of its pixels: leaves and the calyx only ever make it greener
UNRIPE, RIPE = -0.21, 1.16  # log(red / green) at an index of 0 and of 1
NOISE_LEVELS = 4  # added to each channel, so that black has no colour
LIGHT_SAMPLES, LIGHT_POWER = 40, 6  # along the long side, and their norm


def ripeness(rgb: Array, size: Size, boxes: Array, scores: Array) -> Array:
    """From 0 to 1 for each box of a frame of this size, at whatever size `rgb` shows it.

    Exposure multiplies red and green alike, and white balance those of the whole frame alike.
    """
    pixels, weights = own_pixels(rgb, size, boxes, scores, REACH)
    ratios = (pixels[..., 0] + float(NOISE_LEVELS)) / (pixels[..., 1] + float(NOISE_LEVELS))
    redness = np.log(quantiles(ratios, weights, RIPE_SIDE) / _light(rgb, size, boxes))
    return ((redness - UNRIPE) / (RIPE - UNRIPE)).clip(0, 1)


def _light(rgb: Array, size: Size, boxes: Array) -> float:
    """Red over green of the light, by "shades of grey": the brighter things around the organs."""
    step = max(1, max(rgb.shape[:2]) // LIGHT_SAMPLES)
    samples = rgb[step // 2 :: step, step // 2 :: step, :2].copy()
    cells = (boxes * (rgb.shape[1] / size[0] / step)).round().clip(0).astype(int)
    for left, top, right, bottom in cells.tolist():
        samples[top:bottom, left:right] = 0
    red, green = (np.arange(256.0) ** LIGHT_POWER)[samples].sum((0, 1)) + 1
    return float(red / green) ** (1 / LIGHT_POWER)
