"""Labelled photos, whatever format they were read from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from croptally.core.boxes import Array, Size

Split = Literal["train", "valid", "test"]


@dataclass(frozen=True, eq=False)
class LabelledPhoto:
    path: Path
    size: Size  # upright
    boxes: Array  # (n, 4)
    stages: Array  # (n,) indices into the dataset's stages
    difficult: Array  # (n,) bool: ignored in scoring
    # The stages that this photo's set labels. Any other stage may be in view without a box.
    labelled: frozenset[int]
    split: Split
    source: str  # the name of the set that it came from


@dataclass(frozen=True, eq=False)
class Dataset:
    stages: tuple[str, ...]
    photos: tuple[LabelledPhoto, ...]

    def split(self, name: Split) -> tuple[LabelledPhoto, ...]:
        return tuple(photo for photo in self.photos if photo.split == name)
