"""A colour index of ripeness: how much redder than green an organ is, in the frame's own light."""

from croptally.core.boxes import Array, Size
from croptally.core.colours import Colours

UNRIPE, RIPE = -0.21, 1.16  # log(red / green) at an index of 0 and of 1


def ripeness(rgb: Array, size: Size, boxes: Array, scores: Array) -> Array:
    """From 0 to 1 for each box of a frame of this size, at whatever size `rgb` shows it."""
    redness = Colours(rgb, size, boxes, scores).redness()
    return ((redness - UNRIPE) / (RIPE - UNRIPE)).clip(0, 1)
