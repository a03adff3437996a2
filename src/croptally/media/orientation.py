"""Turning a stored picture upright. Orientations are numbered from 1 to 8, as in EXIF."""

import cv2

from croptally.core.boxes import Array, Size

Rectangle = tuple[int, int, int, int]  # left, top, right, bottom, in whole pixels

# Orientation → OpenCV's code for the flip that follows the transposition, if any.
_FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}


def turned_size(size: Size, orientation: int) -> Size:
    """The upright size of a stored picture, and the other way round."""
    return (size[1], size[0]) if orientation > 4 else size


def upright(image: Array, orientation: int) -> Array:
    if orientation > 4:
        image = cv2.transpose(image)
    return cv2.flip(image, _FLIPS[orientation]) if orientation in _FLIPS else image


def part(image: Array, rectangle: Rectangle, whole: Size, orientation: int = 1) -> Array:
    """A view of a stored picture, of any size, under a rectangle of the upright whole."""
    left, top, right, bottom = rectangle
    flip = _FLIPS.get(orientation)
    if flip in (1, -1):
        left, right = whole[0] - right, whole[0] - left
    if flip in (0, -1):
        top, bottom = whole[1] - bottom, whole[1] - top
    spans = [(top / whole[1], bottom / whole[1]), (left / whole[0], right / whole[0])]
    turned = spans[::-1] if orientation > 4 else spans
    (top, bottom), (left, right) = (
        (round(start * length), round(end * length))
        for (start, end), length in zip(turned, image.shape[:2], strict=True)
    )
    return image[top:bottom, left:right]


def from_display_matrix(matrix: Array) -> int:
    """The nearest orientation to a video's 3×3 matrix, by which (x, y, 1) is multiplied."""
    (a, b), (c, d) = matrix[:2, :2].tolist()
    if abs(a) >= abs(b):
        return {(1, 1): 1, (0, 1): 2, (0, 0): 3, (1, 0): 4}[a >= 0, d >= 0]
    return {(1, 1): 5, (0, 1): 6, (0, 0): 7, (1, 0): 8}[c >= 0, b >= 0]
