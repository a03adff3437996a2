"""A decoder's pictures as a player shows them: upright, uncombed, in true shapes and colours."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

import cv2
import numpy as np
from av import VideoFrame, VideoStream
from av.container import InputContainer
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange

from croptally.core.boxes import Array, Size, fit
from croptally.core.errors import LimitError
from croptally.core.frames import Frame, shrink
from croptally.core.limits import MAX_FRAME_PIXELS
from croptally.media.colour import HLG, PQ, Colour
from croptally.media.interlacing import BETTER_AS_ONE_FIELD, SURELY_INTERLACED, combing, even_field
from croptally.media.orientation import Rectangle, from_display_matrix, part, turned_size, upright

_PLANAR = re.compile(r"yuv[aj]?4\d\dp(\d+le)?")


@dataclass(eq=False)
class DecodedFrame(Frame):
    """Planes are shrunk first, so that colour and rotation cost little. Results are shared."""

    picture: VideoFrame
    orientation: int
    peak_luma: int
    combed: bool
    window: tuple[Rectangle, Size] | None = None  # the part that is shown, and the whole's size
    _rgb: dict[Size, Array] = field(default_factory=dict, init=False)
    _luma: dict[Size, Array] = field(default_factory=dict, init=False)

    @property
    def has_pixels(self) -> bool:
        return True

    def rgb(self, long_side: int | None = None) -> Array:
        size = fit(self.size, long_side)
        if size not in self._rgb:
            self._rgb[size] = self._colour.rgb([self._plane(number, size) for number in range(3)])
        return self._rgb[size]

    def luma(self, long_side: int) -> Array:
        size = fit(self.size, long_side)
        if size not in self._luma:
            self._luma[size] = self._colour.grey(self._plane(0, size))
        return self._luma[size]

    @cached_property
    def _planar(self) -> VideoFrame:
        """The picture itself, unless it is packed, grey or RGB, as from a webcam."""
        if _PLANAR.fullmatch(self.picture.format.name):
            return self.picture
        return self.picture.reformat(
            format="yuv444p", dst_colorspace="ITU601", dst_color_range="JPEG", threads=1
        )

    @cached_property
    def _colour(self) -> Colour:
        picture = self._planar
        full = picture.color_range == ColorRange.JPEG or picture.format.name.startswith("yuvj")
        return Colour(
            picture.colorspace, full, picture.color_trc, picture.color_primaries, self.peak_luma
        )

    def _plane(self, number: int, size: Size) -> Array:
        bits = self._planar.format.components[0].bits
        plane = _samples(self._planar.planes[number], bits)
        stored_size = turned_size(size, self.orientation)
        if self.window:
            plane = part(plane, *self.window, self.orientation)
        if self.combed:
            plane = even_field(plane, stored_size)
        plane = shrink(plane, stored_size)
        if bits > 8:
            plane = cv2.convertScaleAbs(plane, alpha=2.0 ** (8 - bits))
        return upright(plane, self.orientation)


class Player:
    """Makes frames of one stream's pictures. All take the size and rotation of the first."""

    def __init__(self, stream: VideoStream, first: VideoFrame) -> None:
        # Read once: a picture whose side data was read is freed only by the cycle collector.
        matrix = first.side_data.get("DISPLAYMATRIX")
        self._orientation = (
            from_display_matrix(np.frombuffer(bytes(matrix), np.int32).reshape(3, 3))
            if matrix
            else 1
        )
        aspect = float(stream.sample_aspect_ratio) if stream.sample_aspect_ratio else 1.0
        # Scaling to a rounded size leaves pixels nearly square, and labels count those as they are.
        width = first.width if abs(aspect - 1) < 0.02 else max(1, round(first.width * aspect))
        self.size = turned_size((width, first.height), self._orientation)
        self._peak_luma = 0
        self._interlaced = False

    def frame(self, picture: VideoFrame, index: int, seconds: float) -> DecodedFrame:
        combed = picture.interlaced_frame
        if _PLANAR.fullmatch(picture.format.name):
            bits = picture.format.components[0].bits
            luma = _samples(picture.planes[0], bits)
            if picture.color_trc in (PQ, HLG):
                # The peak never falls, so the exposure settles at once and does not flicker.
                peak = np.quantile(luma[:: 1 + picture.height // 64, ::8], 0.999)
                self._peak_luma = max(self._peak_luma, min(255, int(peak) >> (bits - 8)))
            # The flag is often lost in an export, and camcorders set it on progressive video too.
            comb = combing(luma)
            self._interlaced |= picture.interlaced_frame or comb > SURELY_INTERLACED
            combed = self._interlaced and comb > BETTER_AS_ONE_FIELD
        return DecodedFrame(
            index, seconds, self.size, picture, self._orientation, self._peak_luma, combed
        )


def container_of(stream: VideoStream) -> InputContainer:
    return cast(InputContainer, stream.container)


def check_frame_size(size: Size, name: object) -> None:
    if size[0] * size[1] > MAX_FRAME_PIXELS:
        raise LimitError(
            f"{name}: frames of {size[0]}×{size[1]} are over the limit of "
            f"{MAX_FRAME_PIXELS:,} pixels"
        )


def _samples(plane: VideoPlane, bits: int) -> Array:
    """A view of the decoder's memory, which it may still predict from: never write to it."""
    samples = np.frombuffer(memoryview(plane), np.uint8 if bits == 8 else np.uint16)
    return samples.reshape(plane.height, -1)[:, : plane.width]
