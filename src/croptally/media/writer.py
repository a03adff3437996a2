"""Writing a video that plays in any browser."""

from fractions import Fraction
from pathlib import Path
from typing import Self

import av

from croptally.core.boxes import Array, Size

_TICKS_PER_SECOND = 90_000


class VideoWriter:
    def __init__(self, path: str | Path, size: Size, fps: float, *, crf: int = 23) -> None:
        self._container = av.open(str(path), "w", "mp4", options={"movflags": "+faststart"})
        self._stream = self._container.add_stream(
            "libx264",
            Fraction(fps).limit_denominator(1001),
            {"preset": "superfast", "crf": str(crf)},
        )
        self._stream.width, self._stream.height = (side + side % 2 for side in size)
        self._stream.pix_fmt = "yuv420p"
        self._stream.codec_context.time_base = Fraction(1, _TICKS_PER_SECOND)
        self._fps, self._written = fps, 0

    def write(self, rgb: Array, seconds: float | None = None) -> None:
        frame = av.VideoFrame.from_ndarray(rgb, "rgb24")
        seconds = self._written / self._fps if seconds is None else seconds
        frame.pts = round(seconds * _TICKS_PER_SECOND)
        frame.time_base = Fraction(1, _TICKS_PER_SECOND)
        self._container.mux(self._stream.encode(frame))
        self._written += 1

    def close(self) -> None:
        self._container.mux(self._stream.encode(None))
        self._container.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
