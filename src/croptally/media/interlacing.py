"""Interlaced video, whose even and odd lines were filmed at different moments.

Such a picture is shown by its even lines alone. Under a moving camera that is as true as FFmpeg's
deinterlacers, holds back no frame, and costs nothing for a frame whose pixels are never asked for.
"""

import cv2
import numpy as np

from croptally.core.boxes import Array, Size

# Bounds of `combing`. Progressive video has 0.5 to 0.6, sharp photos up to 0.75, and pure noise 1.
SURELY_INTERLACED = 1.1
BETTER_AS_ONE_FIELD = 0.6
_MIN_LINES = 64
_HALFWAY = np.float32([[-1], [9], [9], [-1]]) / 16  # cubic interpolation


def combing(luma: Array) -> float:
    """How much neighbouring lines differ, against lines that are two apart."""
    if len(luma) < _MIN_LINES:
        return 0.0
    a, b, c, d = (luma[line : len(luma) - 3 + line : 8 + len(luma) // 256 * 2] for line in range(4))
    near, far = (
        cv2.norm(*first, cv2.NORM_L1) + cv2.norm(*second, cv2.NORM_L1)
        for first, second in (((a, b), (b, c)), ((a, c), (b, d)))
    )
    return near / (far + a.size)  # half a level more, so that a dithered blank shows none


def even_field(plane: Array, wanted: Size) -> Array:
    """A plane from its even lines, of the same shape, or halved where no more is wanted."""
    field = plane[::2]
    if 2 * wanted[0] <= plane.shape[1] and wanted[1] <= len(field):
        return cv2.resize(field, (plane.shape[1] // 2, len(field)))
    whole = plane.copy()
    between = cv2.filter2D(field, -1, _HALFWAY, anchor=(0, 1), borderType=cv2.BORDER_REPLICATE)
    whole[1::2] = between[: len(plane) // 2]
    return whole
