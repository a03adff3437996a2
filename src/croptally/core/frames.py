"""One frame of footage. Pixels are converted only when, and at the size that, a stage asks."""

import math
from dataclasses import astuple, dataclass, field

import cv2
import numpy as np
from numpy.typing import ArrayLike

from croptally.core.boxes import Array, Size, fit
from croptally.core.errors import InputError

MAX_DEPTH_METRES = 100  # no depth camera sees a crop from farther, so more is another unit
_SHAPE_TOLERANCE = 0.02  # 848×480 is aligned with 1280×720


@dataclass(frozen=True)
class Intrinsics:
    """A pinhole camera's focal lengths and principal point, in pixels of the upright picture."""

    fx: float
    fy: float
    cx: float
    cy: float

    def __post_init__(self) -> None:
        if not (all(map(math.isfinite, astuple(self))) and self.fx > 0 and self.fy > 0):
            raise InputError(f"intrinsics need finite numbers and focal lengths above 0: {self}")

    @classmethod
    def of(cls, camera: Intrinsics | ArrayLike) -> Intrinsics:
        """From (fx, fy, cx, cy), or from the camera matrix K, as 3×3 or row by row."""
        if isinstance(camera, Intrinsics):
            return camera
        try:
            numbers = np.asarray(camera, float).ravel().tolist()
        except TypeError, ValueError:
            numbers = []
        match numbers:
            case [fx, fy, cx, cy] | [fx, _, cx, 0, fy, cy, 0, 0, 1]:
                return cls(fx, fy, cx, cy)
        raise InputError(
            "intrinsics must be (fx, fy, cx, cy), or the matrix "
            "[[fx, 0, cx], [0, fy, cy], [0, 0, 1]]"
        )

    def resized(self, size: Size, to: Size) -> Intrinsics:
        """For the same view at another resolution."""
        x, y = to[0] / size[0], to[1] / size[1]
        return Intrinsics(
            self.fx * x, self.fy * y, (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5
        )

    def cropped(self, left: int, top: int) -> Intrinsics:
        return Intrinsics(self.fx, self.fy, self.cx - left, self.cy - top)


@dataclass(eq=False)
class Frame:
    """A frame's place in the footage. This base class has no pixels: it serves boxes alone."""

    index: int  # from 0; MOT files number the same frame index + 1
    seconds: float  # since the first frame
    size: Size  # upright
    due: bool = field(default=False, kw_only=True)  # to be a keyframe, whatever the camera did
    intrinsics: Intrinsics | None = field(default=None, kw_only=True)

    @property
    def has_pixels(self) -> bool:
        return False

    def rgb(self, long_side: int | None = None) -> Array:
        """Upright uint8 (height, width, 3), of the size `fit(self.size, long_side)`."""
        raise TypeError("this frame has no pixels")

    def luma(self, long_side: int) -> Array:
        """Upright uint8 (height, width), of the size `fit(self.size, long_side)`."""
        return cv2.cvtColor(self.rgb(long_side), cv2.COLOR_RGB2GRAY)

    def depth(self) -> Array | None:
        """float32 metres along the camera's axis, with NaN or 0 in holes. None without depth.

        It covers the same view as the upright picture, perhaps at another resolution. It is
        decoded on each call, so ask only where it is needed.
        """
        return None


@dataclass(eq=False)
class ArrayFrame(Frame):
    """A frame that is already an RGB array."""

    pixels: Array
    metres: Array | None = field(default=None, kw_only=True)

    @classmethod
    def of(
        cls,
        pixels: Array,
        index: int = 0,
        seconds: float = 0.0,
        *,
        depth: Array | None = None,
        intrinsics: Intrinsics | ArrayLike | None = None,
    ) -> ArrayFrame:
        """Check arrays from outside."""
        is_bytes = isinstance(pixels, np.ndarray) and pixels.dtype == np.uint8
        if not (is_bytes and pixels.shape[2:] == (3,) and pixels.size):
            raise InputError("a frame must be a uint8 RGB array, shaped (height, width, 3)")
        size = pixels.shape[1], pixels.shape[0]
        metres = None if depth is None else _checked_depth(depth, size)
        camera = None if intrinsics is None else Intrinsics.of(intrinsics)
        return cls(index, seconds, size, pixels, metres=metres, intrinsics=camera)

    @property
    def has_pixels(self) -> bool:
        return True

    def rgb(self, long_side: int | None = None) -> Array:
        return shrink(self.pixels, fit(self.size, long_side))

    def depth(self) -> Array | None:
        return None if self.metres is None else as_metres(self.metres)


def as_metres(depth: Array, metres_per_unit: float = 1.0) -> Array:
    """A float32 copy, with 0 for what a camera marks as too near, too far or unknown."""
    with np.errstate(all="ignore"):
        metres = np.multiply(depth, metres_per_unit, dtype=np.float32)
    metres[~((metres > 0) & (metres < MAX_DEPTH_METRES))] = 0
    return metres


def typical_depth(depth: Array) -> float:
    """The median outside the holes, in the array's own unit. 0 where it is all holes."""
    sample = depth[:: 1 + len(depth) // 64, :: 1 + len(depth) // 64]
    known = sample[np.isfinite(sample) & (sample > 0)]
    return float(np.median(known)) if known.size else 0.0


def same_shape(first: Size, second: Size) -> bool:
    """Whether two pictures may be one view at two resolutions."""
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) <= _SHAPE_TOLERANCE


def _checked_depth(depth: Array, size: Size) -> Array:
    if not (isinstance(depth, np.ndarray) and depth.shape[2:] in ((), (1,)) and depth.ndim > 1):
        raise InputError("depth must be an array of metres, shaped (height, width)")
    height, width = depth.shape[:2]
    if not (depth.size and same_shape((width, height), size)):
        raise InputError(
            f"depth of {width}x{height} is not aligned with a frame of {size[0]}x{size[1]}"
        )
    depth = depth.reshape(height, width)
    if depth.dtype.kind != "f" or typical_depth(depth) > MAX_DEPTH_METRES:
        raise InputError("depth must be floats, in metres: divide millimetres by 1000")
    return depth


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
