"""One frame of footage. Pixels are converted only when, and at the size that, a stage asks."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from croptally.core.boxes import Array, Size, fit
from croptally.core.errors import InputError


@dataclass(eq=False)
class Frame:
    """A frame's place in the footage. This base class has no pixels: it serves boxes alone."""

    index: int  # from 0; MOT files number the same frame index + 1
    seconds: float  # since the first frame
    size: Size  # upright
    last: bool = field(default=False, kw_only=True)  # where it is known that none follows

    @property
    def has_pixels(self) -> bool:
        return False

    def rgb(self, long_side: int | None = None) -> Array:
        """Upright uint8 (height, width, 3), of the size `fit(self.size, long_side)`."""
        raise TypeError("this frame has no pixels")

    def luma(self, long_side: int) -> Array:
        """Upright uint8 (height, width), of the size `fit(self.size, long_side)`."""
        return cv2.cvtColor(self.rgb(long_side), cv2.COLOR_RGB2GRAY)


@dataclass(eq=False)
class ArrayFrame(Frame):
    """A frame that is already an RGB array."""

    pixels: Array

    @classmethod
    def of(cls, pixels: Array, index: int = 0, seconds: float = 0.0) -> ArrayFrame:
        """Check an array from outside."""
        is_bytes = isinstance(pixels, np.ndarray) and pixels.dtype == np.uint8
        if not (is_bytes and pixels.shape[2:] == (3,) and pixels.size):
            raise InputError("a frame must be a uint8 RGB array, shaped (height, width, 3)")
        return cls(index, seconds, (pixels.shape[1], pixels.shape[0]), pixels)

    @property
    def has_pixels(self) -> bool:
        return True

    def rgb(self, long_side: int | None = None) -> Array:
        return shrink(self.pixels, fit(self.size, long_side))


def shrink(image: Array, size: Size) -> Array:
    """Resize without aliasing. OpenCV's area filter is fast only when it halves, so halve first."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        half = image.shape[1] // 2, image.shape[0] // 2
        image = cv2.resize(image, half, interpolation=cv2.INTER_LINEAR)
    return image if image.shape[1::-1] == size else cv2.resize(image, size)


def cut_out(image: Array, box: Array, size: Size) -> Array:
    """The part of an image under a box, at a given size. Parts past the edge are left off."""
    height, width = image.shape[:2]
    left, top = np.floor(box[:2]).clip(0, [width - 1, height - 1]).astype(int)
    right, bottom = np.ceil(box[2:]).clip([left + 1, top + 1], [width, height]).astype(int)
    return shrink(image[top:bottom, left:right], size).copy()
