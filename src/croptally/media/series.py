"""Which numbered photos of a folder are its frames, and in what order they were taken."""

import re
from collections import defaultdict
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from statistics import fmean, pstdev

from croptally.core.errors import InputError
from croptally.media.depth import OTHER_SUBJECT
from croptally.media.photos import open_photo

_DECIMAL = re.compile(r"(?<![\d.])(\d+)\.(\d+)(?!\.?\d)")
NUMBER = re.compile(r"((?<![\d.])\d+\.\d+(?!\.?\d)|\d+)")
_NOT_COLOUR = re.compile(f"depth|{OTHER_SUBJECT}")
_MAX_SERIES = 16  # with more, the names are not patterns


def series_of(path: Path) -> str:
    return NUMBER.sub("#", path.stem.casefold()) + path.suffix.lower()


def colour_series(photos: list[Path]) -> list[Path]:
    """Leaves out the depth, infrared or mask pictures that are saved beside the colour ones."""
    series = defaultdict(list)
    for photo in photos:
        series[series_of(photo)].append(photo)
    if not 1 < len(series) <= _MAX_SERIES:
        return photos
    # By the name too, since depth is often saved in false colours.
    doubts = {name: len(_NOT_COLOUR.findall(name)) + _is_grey(series[name][0]) for name in series}
    longest = max(map(len, series.values()))
    least = min(doubts[name] for name in series if 2 * len(series[name]) >= longest)
    kept = {photo for name in series if doubts[name] <= least for photo in series[name]}
    return [photo for photo in photos if photo in kept]


def in_time_order(photos: list[Path]) -> list[Path]:
    """From natural order, in which 10.1 comes before 10.05.

    After a point may come a fraction of a second, or a counter, such as unpadded nanoseconds.
    Frames are evenly spaced, so the right reading is the one that gives the more even steps.
    """
    parts: dict[str, set[str]] = defaultdict(set)  # what precedes a point → what follows it
    for photo in photos:
        for number in _DECIMAL.finditer(photo.stem):
            parts[photo.stem[: number.end(1)]].add(number[2])
    if not parts or _unevenness(parts, "") < _unevenness(parts, "."):
        return photos

    def key(photo: Path) -> list[str | Decimal]:
        pieces = NUMBER.split(photo.stem.casefold())
        return [Decimal(piece) if place % 2 else piece for place, piece in enumerate(pieces)]

    return sorted(photos, key=key)


def _unevenness(parts: dict[str, set[str]], point: str) -> float:
    runs = (sorted(float(point + digits) for digits in run) for run in parts.values())
    steps = [later - earlier for run in runs for earlier, later in pairwise(run)]
    return round(pstdev(steps) / fmean(steps), 6) if any(steps) else 0.0


def _is_grey(photo: Path) -> bool:
    try:
        with open_photo(photo) as image:
            return image.mode[0] in "1LIF"
    except InputError:
        return False  # the reader will name it
