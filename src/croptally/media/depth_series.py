"""The depth images that lie beside a folder's colour frames, and which goes with which."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from croptally.core.boxes import Array, Size
from croptally.core.errors import InputError
from croptally.core.frames import as_metres, same_shape
from croptally.media.decoded import check_frame_size
from croptally.media.depth import OTHER_SUBJECT, SAYS_ALIGNED, metres_per_unit
from croptally.media.photos import PHOTO_SUFFIXES, list_files, open_photo
from croptally.media.series import NUMBER, series_of

SUFFIXES = PHOTO_SUFFIXES | {".npy"}
_TUM_METRES_PER_UNIT = 1 / 5000
_TRIED = 3  # files of a series, since the first may be damaged


def depth_folders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*depth*/", case_sensitive=False))


def depth_files(folder: Path, frames: list[Path]) -> list[list[Path]]:
    """Each series that may be depth, the likeliest first."""
    colour = set(frames)
    series = defaultdict(list)
    for place in dict.fromkeys([*depth_folders(folder), frames[0].parent]):
        for path in list_files(place, SUFFIXES):
            if path not in colour and NUMBER.search(path.stem):
                series[f"{place.relative_to(folder)}/{series_of(path)}".lower()].append(path)
    names = [name for name in series if not re.search(OTHER_SUBJECT, name)]
    names.sort(key=lambda n: (not SAYS_ALIGNED.search(n), "depth" not in n, -len(series[n])))
    return [series[name] for name in names]


def depth_readers(
    folder: Path, frames: list[Path], size: Size, unit: float | None
) -> dict[int, Callable[[], Array]]:
    """By frame. Raises an InputError where there is depth that cannot be used."""
    faults = []
    for files in depth_files(folder, frames):
        try:
            _check(files, size)
            partners = _partners(frames, files)
            unit = unit or _tum_unit(folder)
            return {index: partial(_read_metres, file, unit) for index, file in partners.items()}
        except InputError as fault:
            if "depth" in str(files[0].relative_to(folder)).lower():
                faults.append(fault)
    if faults:
        raise faults[0]
    return {}


def _check(files: list[Path], size: Size) -> None:
    for file in files[:_TRIED]:
        try:
            height, width = _read(file).shape
            break
        except InputError:
            if file is files[:_TRIED][-1]:
                raise
    if not same_shape((width, height), size):
        raise InputError(
            f"{file.name} is {width}x{height}, so it is not aligned with frames of "
            f"{size[0]}x{size[1]}"
        )


def _partners(frames: list[Path], files: list[Path]) -> dict[int, Path]:
    """By the numbers in their names, or else by the nearest time, as two sensors never agree."""
    ours, theirs = (
        [tuple(map(float, NUMBER.findall(path.stem))) for path in paths]
        for paths in (frames, files)
    )
    by_numbers = dict(zip(theirs, files, strict=True))
    partners = {index: by_numbers[key] for index, key in enumerate(ours) if key in by_numbers}
    if 2 * len(partners) <= min(len(frames), len(files)) and len(frames) > 1:
        times, depth_times = _changing(ours), _changing(theirs)
        order = depth_times.argsort()
        nearest = order[
            ((depth_times[order][1:] + depth_times[order][:-1]) / 2).searchsorted(times)
        ]
        near = np.abs(depth_times[nearest] - times) < np.median(np.abs(np.diff(times))) / 2
        partners |= {int(index): files[nearest[index]] for index in np.flatnonzero(near)}
    if not partners:
        raise InputError(f"no colour frame has the number or the time of {files[0].name}")
    return partners


def _changing(numbers: list[tuple[float, ...]]) -> Array:
    """Of the numbers in each name, the one that tells the files apart."""
    columns = zip(*(reversed(each) for each in numbers), strict=False)
    return np.array(max(columns, key=lambda column: len(set(column))))


def _tum_unit(folder: Path) -> float | None:
    """TUM's own sets hold 5000 units a metre. Of those that copy its layout, many hold 1000."""
    listing = folder / "depth.txt"
    if not listing.is_file():
        return None
    with listing.open("rb") as file:
        if b"freiburg" in file.read(200) or "freiburg" in folder.resolve().name:
            return _TUM_METRES_PER_UNIT
    raise InputError(
        "TUM's layout may hold 5000 or 1000 units a metre; say which in intrinsics.json, "
        'as "depth_scale": 5000'
    )


def _read_metres(path: Path, unit: float | None) -> Array:
    depth = _read(path)
    usual = metres_per_unit(depth)
    return as_metres(depth, unit if unit and usual != 1 else usual)


def _read(path: Path) -> Array:
    if path.suffix.lower() == ".npy":
        try:
            depth = np.asarray(np.lib.format.open_memmap(path, "r")).squeeze()
        except (OSError, ValueError) as error:
            raise InputError(f"{path.name} cannot be read") from error
    else:
        with open_photo(path) as image:
            check_frame_size(image.size, path)
            depth = np.asarray(image)
    if depth.ndim != 2 or depth.itemsize < 2 or depth.dtype.kind not in "uif" or not depth.size:
        raise InputError(f"{path.name} holds no distances; save depth as 16-bit PNG or as .npy")
    check_frame_size(depth.shape[::-1], path)
    return depth
