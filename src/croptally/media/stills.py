"""Frames that are stored one by one, in a folder or a bag, perhaps each with its depth."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from croptally.core.boxes import Array, Size, fit
from croptally.core.errors import InputError
from croptally.core.frames import ArrayFrame, same_shape

_PREVIEW_SIDE = 960  # a JPEG is decoded three times as fast at half its size


def preview_side(size: Size, exact: bool) -> int | None:
    return _PREVIEW_SIDE if max(size) >= 2 * _PREVIEW_SIDE and not exact else None


@dataclass(eq=False)
class StillFrame(ArrayFrame):
    """Its pixels may be shrunk. The picture is read again for a caller who needs more."""

    read_whole: Callable[[], Array]
    read_depth: Callable[[], Array] | None

    def rgb(self, long_side: int | None = None) -> Array:
        if fit(self.size, long_side)[0] > self.pixels.shape[1]:
            self.pixels = self.read_whole()
        return super().rgb(long_side)

    def depth(self) -> Array | None:
        with suppress(InputError):  # a lost depth image is one more hole
            metres = self.read_depth() if self.read_depth else None
            if metres is not None and metres.size and same_shape(metres.shape[1::-1], self.size):
                return metres
        return None
