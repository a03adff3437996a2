"""What an organ's picture shows of its frame."""

from collections.abc import Iterable

from croptally.core.boxes import Size
from croptally.runs.records import Box

MARGIN = 1.4  # a picture's side over its box's longer side
MIN_SIDE = 8


def picture_window(box: Iterable[float], size: Size) -> tuple[int, int, int]:
    """The left, top and side of the square around a box. At an edge, the box is off its centre."""
    left, top, right, bottom = box
    side = min(max(round(max(right - left, bottom - top) * MARGIN), MIN_SIDE), *size)
    x = min(max(round((left + right - side) / 2), 0), size[0] - side)
    y = min(max(round((top + bottom - side) / 2), 0), size[1] - side)
    return x, y, side


def box_in_picture(box: Box, size: Size) -> Box:
    """In shares of the picture's side."""
    x, y, side = picture_window(box, size)
    left, top, right, bottom = (
        round(min(max((edge - start) / side, 0), 1), 2)
        for edge, start in zip(box, (x, y, x, y), strict=True)
    )
    return left, top, right, bottom
