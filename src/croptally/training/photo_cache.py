"""Decoded photos, kept on disk so that memory does not grow with the dataset."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from croptally.core.boxes import Array, Size, fit
from croptally.core.labels import LabelledPhoto
from croptally.media.photos import read_photo

MAX_CACHE_BYTES = 16 * 2**30
LEVELS = 3


class PhotoCache:
    """Each photo at the card's scale, at half of it and at a quarter, as raw rows in a file.

    A file is made on first use, by whichever loader process needs it. Photos past the limit on
    disk are decoded each time.
    """

    def __init__(self, photos: Sequence[LabelledPhoto], long_side: int, folder: Path) -> None:
        self.paths = [photo.path for photo in photos]
        self.sizes = [fit(photo.size, long_side) for photo in photos]
        self.long_side, self.folder = long_side, folder
        room = min(MAX_CACHE_BYTES, shutil.disk_usage(folder).free // 2)
        needed = np.cumsum([4 * width * height for width, height in self.sizes])
        self.kept = int(np.searchsorted(needed, room))

    def size(self, index: int, level: int) -> Size:
        width, height = self.sizes[index]
        return max(1, width >> level), max(1, height >> level)

    def rows(self, index: int, level: int, top: int, bottom: int) -> Array:
        """Part of a photo, shrunk by 2 ** level."""
        width, _ = self.size(index, level)
        path = self.folder / f"{index}-{level}.rgb"
        if not path.exists():
            return self._decode(index, level, path)[top:bottom]
        values = np.fromfile(path, np.uint8, (bottom - top) * width * 3, offset=top * width * 3)
        return values.reshape(-1, width, 3)

    def _decode(self, index: int, level: int, path: Path) -> Array:
        if level:
            finer = self.rows(index, level - 1, 0, self.size(index, level - 1)[1])
        else:
            finer = read_photo(self.paths[index], self.long_side)
        image = cv2.resize(finer, self.size(index, level), interpolation=cv2.INTER_AREA)
        if index < self.kept:
            draft = path.with_suffix(f".{os.getpid()}")
            image.tofile(draft)
            # Windows refuses while another loader reads the same rows, which are as good.
            with suppress(PermissionError):
                draft.replace(path)
        return image
