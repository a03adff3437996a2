"""Identities: several views each of single organs, for training an appearance network."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from croptally.core.boxes import Array
from croptally.core.errors import DatasetError, LimitError
from croptally.core.frames import shrink
from croptally.core.progress import Progress, silent
from croptally.media.photos import list_photos, natural_key, read_photo

type Identity = Array  # uint8 RGB (views, side, side, 3), with two views or more

MAX_VIEWS = 16  # of one identity; more are thinned evenly
MAX_IDENTITIES = 20_000


def read_identities(folder: Path, side: int, progress: Progress = silent) -> list[Identity]:
    """Each folder inside holds the crops of one organ. One with a single crop is passed over."""
    if not folder.is_dir():
        raise DatasetError(f"{folder}: no such folder")
    folders = [path for path in folder.iterdir() if path.is_dir() and path.name[0] != "."]
    check_count(folder, len(folders))
    identities = []
    for done, own in enumerate(sorted(folders, key=natural_key), 1):
        paths = thinned(list_photos(own, recursive=True))
        if len(paths) > 1:
            identities.append(np.stack([shrink(read_photo(path), (side, side)) for path in paths]))
        progress("Reading identities", done, len(folders))
    if not identities:
        raise DatasetError(f"{folder}: not a run, and no folder in it holds two crops of an organ")
    return identities


def thinned[View](views: Sequence[View]) -> list[View]:
    places = np.linspace(0, len(views) - 1, min(len(views), MAX_VIEWS))
    return [views[round(place)] for place in places]


def check_count(source: Path, count: int) -> None:
    if count > MAX_IDENTITIES:
        raise LimitError(f"{source}: {count:,} identities; the limit is {MAX_IDENTITIES:,}")
