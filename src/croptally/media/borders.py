"""Finding the real picture between the bars or the blurred fill that an editor put round it.

A border is known by three things together, since a dark, defocused or sky-filled edge may have any
one of them: it holds no detail, it ends at a straight seam, and it has a twin on the opposite side.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from croptally.core.boxes import Array, fit
from croptally.core.frames import Frame, shrink
from croptally.media.decoded import DecodedFrame
from croptally.media.orientation import Rectangle, part

_SEARCH_SIDE = 480
_MIN_LENGTH = 32
_BLANK_LEVELS = 24  # a picture or a line whose luma spans no more than this shows nothing
_DETAIL_LEVELS = 8  # of the Laplacian; compression leaves less than this in a blur
_MAX_DETAIL_SHARE = 0.15  # of a border's pixels, which leaves room for a logo or a caption
_SEAM_LEVELS = 4
_MIN_SEAM_SHARE = 0.45  # of its length: in places the picture is as bright as the fill beside it
_MIN_ABRUPTNESS = 0.7  # the share of a change that comes at once; a fade into shade has 0.4
_MARGINS = (0.01, 0.42)  # the narrowest and the widest border, as shares of the frame


def find_picture(frames: Iterable[Frame]) -> Rectangle | None:
    """The rectangle within the borders, or the whole frame's. One frame is enough.

    None where all the frames are blank, as in a fade from black: ask again with later ones.
    """
    shown = [frame for frame in frames if _spans(frame.luma(_SEARCH_SIDE)).max() > _BLANK_LEVELS]
    if not shown:
        return None
    left, right = _between_borders(shown, across=True)
    top, bottom = _between_borders(shown, across=False)
    return left, top, right, bottom


def cropped(frame: Frame, rectangle: Rectangle) -> Frame:
    """A frame that shows this rectangle alone. Add its left and top to boxes found in it."""
    left, top, right, bottom = rectangle
    size = right - left, bottom - top
    if size == frame.size:
        return frame
    if isinstance(frame, DecodedFrame) and frame.window is None:
        return replace(frame, size=size, window=(rectangle, frame.size))
    camera = frame.intrinsics and frame.intrinsics.cropped(left, top)
    return _CroppedFrame(
        frame.index, frame.seconds, size, frame, rectangle, due=frame.due, intrinsics=camera
    )


@dataclass(eq=False)
class _CroppedFrame(Frame):
    whole: Frame
    rectangle: Rectangle

    @property
    def has_pixels(self) -> bool:
        return self.whole.has_pixels

    def rgb(self, long_side: int | None = None) -> Array:
        pixels = part(self.whole.rgb(), self.rectangle, self.whole.size)
        return np.ascontiguousarray(shrink(pixels, fit(self.size, long_side)))

    def depth(self) -> Array | None:
        metres = self.whole.depth()
        return None if metres is None else part(metres, self.rectangle, self.whole.size)


def _between_borders(frames: list[Frame], across: bool) -> tuple[int, int]:
    """Where the picture starts and ends, across the frames or down them."""

    def lumas(long_side: int) -> list[Array]:
        return [frame.luma(long_side) if across else frame.luma(long_side).T for frame in frames]

    small, length = lumas(_SEARCH_SIDE), frames[0].size[0 if across else 1]
    margin = _margin(small)
    if not margin:
        return 0, length
    # The seams are placed to the pixel at full size, a cost that only bordered footage pays.
    scale = length / small[0].shape[1]
    near = np.arange(max(1, round((margin - 2) * scale)), round((margin + 3) * scale))
    whole = np.concatenate([luma[::4] for luma in lumas(max(frames[0].size))]).astype(np.int16)
    start, end = (
        int(near[np.abs(side[:, near] - side[:, near - 1]).mean(0).argmax()])
        for side in (whole, whole[:, ::-1])
    )
    return start, length - end


def _margin(lumas: list[Array]) -> int:
    """About how many columns of border lie at each side of these pictures."""
    width = lumas[0].shape[1]
    margins = np.arange(max(3, round(_MARGINS[0] * width)), int(_MARGINS[1] * width))
    if width < _MIN_LENGTH:
        return 0
    rows = np.concatenate(lumas)
    showing = _spans(rows) > _BLANK_LEVELS  # leaves out the bars that run the other way
    if showing.mean() < 1 - 2 * _MARGINS[1]:
        return 0
    detail = np.abs(cv2.Laplacian(rows, cv2.CV_16S)[showing]) > _DETAIL_LEVELS
    rows = rows[showing].astype(np.int16)
    seams = []
    for flip in 1, -1:
        side, outer_detail = rows[:, ::flip], detail[:, ::flip].mean(0).cumsum()
        # Steps span two columns, since shrinking mixes the two sides of a seam in one.
        step = np.abs(side[:, margins + 1] - side[:, margins - 1])
        slope = np.abs(side[:, margins - 1] - side[:, margins - 3])
        is_plain = outer_detail[margins - 3] <= _MAX_DETAIL_SHARE * (margins - 2)
        further = np.abs(side[:, margins + 4] - side[:, margins - 1])
        is_abrupt = step.mean(0) >= _MIN_ABRUPTNESS * further.mean(0)
        seam = (step > _SEAM_LEVELS + 2 * slope).mean(0) * (is_plain & is_abrupt)
        # An editor rounds the two margins to even numbers, so they may differ a little.
        seams.append(np.maximum.reduce([seam, np.r_[seam[1:], 0], np.r_[0, seam[:-1]]]))
    both = np.minimum(*seams)
    best = np.flatnonzero(both == both.max())
    return int(margins[best[len(best) // 2]]) if both.max() >= _MIN_SEAM_SHARE else 0


def _spans(luma: Array) -> Array:
    return np.ptp(luma, axis=1)
