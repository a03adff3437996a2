"""Which files are one walk: a camera's chapters, or a row that was filmed in pieces."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cache
from pathlib import Path, PurePath

from croptally.core.errors import CroptallyError
from croptally.farm import store
from croptally.farm.overlap import continues
from croptally.farm.records import Filming, Record
from croptally.farm.rows import PLACE
from croptally.media.footage import open_footage
from croptally.media.photos import natural_key
from croptally.media.source import ANY_TOPIC

# GoPro's GX010042, GX020042 and its older GOPR0042, GP010042; DJI's DJI_0042_001, DJI_0042_002.
_CHAPTER = re.compile(
    r"(G[XH])\d\d(\d{4})|(G)(?:OPR|P\d\d)(\d{4})|(DJI_)(\d{4})_\d{3}", re.IGNORECASE
)


def recording_of(filming: Filming) -> str | None:
    """Equal for the chapters into which a camera cut one recording."""
    path = PurePath(filming.parts[0].first_path or filming.parts[0].path)
    found = _CHAPTER.fullmatch(path.stem)
    return f"{path.parent}/{''.join(filter(None, found.groups())).upper()}" if found else None


def can_count_again(filming: Filming) -> bool:
    return filming.is_on_disk and not (filming.run and filming.run.reviewed)


def join_walks(folder: Path) -> Record:
    """Make one filming of those that are one walk. Past weeks, where nothing changed, stay."""
    looked = cache(continues)
    # A trial, so that no writer waits while videos are read.
    _join_all(store.load(folder, whole=False), looked)
    with store.editing(folder, whole=False) as record:
        _join_all(record, looked)
    return record


def _join_all(record: Record, goes_on: Callable[[Path, Path], bool]) -> None:
    def are_pieces(walk: Filming, following: Filming) -> bool:
        """Where no side is named, two videos of a row may be its sides, so the pictures decide."""
        return bool(walk.side and walk.date) or goes_on(_last(walk), _first(following))

    record.recall_days(each for each in record.listed if each.unsettled)
    for group in _groups(record, recording_of):
        _join_where(record, group, _are_chapters)
    for group in _groups(record, lambda f: f.row and f.confirmed and _place(f)):
        _join_where(record, group, are_pieces)
    for filming in record.listed:
        if filming.unsettled and filming.confirmed:
            record.change(filming, unsettled=False)


def split(record: Record, walk: Filming) -> list[Filming]:
    """A filming for each part."""
    taken = {name.casefold() for name in record.names}
    names = (
        f"{walk.name}-{n}" for n in itertools.count(2) if f"{walk.name}-{n}".casefold() not in taken
    )
    first = record.change(walk, parts=walk.parts[:1], outdated=walk.run and walk.run.fingerprint)
    others = (first.but(name=next(names), parts=(part,), run=None) for part in walk.parts[1:])
    return [first, *map(record.change, others)]


def _groups(record: Record, key: Callable[[Filming], Hashable]) -> list[list[Filming]]:
    groups: defaultdict[Hashable, list[Filming]] = defaultdict(list)
    listed = record.listed
    for filming in listed if any(key(each) for each in listed if each.unsettled) else ():
        groups[key(filming) or None].append(filming)
    groups.pop(None, None)
    return [group for group in groups.values() if group[1:] and any(f.unsettled for f in group)]


def _join_where(
    record: Record, group: Iterable[Filming], belong: Callable[[Filming, Filming], bool]
) -> None:
    whole = [f for f in group if can_count_again(f) and (not f.count or f.count.complete)]
    whole.sort(key=lambda each: natural_key(_first(each)))
    if all(each.recorded for each in whole):
        whole.sort(key=lambda each: each.recorded.timestamp() if each.recorded else 0)
    walk = None
    for following in whole:
        try:
            fits = walk and _size(_last(walk)) == _size(_first(following))
            joins = bool(walk and fits and belong(walk, following))
        except CroptallyError:  # counting it will say what is wrong
            joins = False
        walk = _join(record, walk, following) if walk and joins else following


def _are_chapters(walk: Filming, following: Filming) -> bool:
    """Unless a sheet gives them other rows."""
    return all(a == b for a, b in zip(_place(walk), _place(following), strict=True) if a and b)


def _place(filming: Filming) -> tuple[object, ...]:
    return tuple(getattr(filming, field) for field in PLACE)


def _join(record: Record, walk: Filming, following: Filming) -> Filming:
    if following.run:
        record.change(following, parts=(), aside="joined")
    else:
        del record.filmings[following.name]
    said = {f: getattr(walk, f) or getattr(following, f) for f in (*PLACE, "variety", "metres")}
    parts, outdated = walk.parts + following.parts, walk.run and walk.run.fingerprint
    if recording_of(walk) and recording_of(walk) == recording_of(following):
        parts = tuple(
            sorted(parts, key=lambda part: natural_key(Path(part.first_path or part.path)))
        )
    return record.change(walk, parts=parts, outdated=outdated, unsettled=True, **said)


def _first(filming: Filming) -> Path:
    return Path(filming.parts[0].path)


def _last(filming: Filming) -> Path:
    return Path(filming.parts[-1].path)


def _size(path: Path) -> tuple[int, int]:
    with open_footage(path, threads=1, topic=ANY_TOPIC) as footage:
        return footage.size
