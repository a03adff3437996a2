"""Writing a video that plays in any browser: H.264 in yuv420p, tagged BT.709, index first."""

from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from croptally.core.boxes import Array, Size
from croptally.media.colour import BT709

_TICK = Fraction(1, 90_000)


class VideoWriter:
    """Takes RGB frames of one size. An odd side gains a pixel, since yuv420p needs even ones."""

    def __init__(self, path: str | Path, size: Size, fps: float, *, crf: int = 23) -> None:
        self._size, self._fps = size, fps
        self._container = av.open(Path(path), "w", "mp4", options={"movflags": "+faststart"})
        # Without B-frames, frames are stored in their order, and uneven times stay exact.
        options = {"preset": "superfast", "crf": str(crf), "bf": "0"}
        self._stream = self._container.add_stream(
            "libx264", Fraction(fps).limit_denominator(1001), options
        )
        encoder = self._stream.cctx
        encoder.width, encoder.height = (side + side % 2 for side in size)
        encoder.pix_fmt, encoder.time_base, encoder.thread_type = "yuv420p", _TICK, "FRAME"
        encoder.colorspace = encoder.color_primaries = encoder.color_trc = BT709
        encoder.color_range = ColorRange.MPEG
        self._converter = VideoReformatter()
        self._written, self._last_ticks = 0, -1

    def write(self, rgb: Array, seconds: float | None = None) -> None:
        """Add a frame at its own time, or else at the steady rate."""
        width, height = self._size
        if rgb.shape != (height, width, 3):
            raise ValueError(f"a frame shaped {rgb.shape} does not fit a {width}×{height} video")
        if width % 2 or height % 2:
            rgb = cv2.copyMakeBorder(rgb, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        picture = self._converter.reformat(
            av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(rgb), "rgb24"),
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
        seconds = self._written / self._fps if seconds is None else seconds
        picture.pts = self._last_ticks = max(round(seconds / _TICK), self._last_ticks + 1)
        picture.time_base = _TICK
        self._store(picture)
        self._written += 1

    def close(self) -> None:
        with self._container:
            self._store(None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _store(self, picture: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(picture):
            # Only the last frame keeps this: the others last until the next one.
            packet.duration = round(1 / (self._fps * packet.time_base))
            self._container.mux(packet)
