"""Videos that arrive one at a time, and wait until someone says which row each shows."""

import datetime
import re
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import NamedTuple

from croptally.farm import inputs, store
from croptally.farm.dates import DATE_IN_NAME
from croptally.farm.records import Filming, spelling
from croptally.farm.runs import changing
from croptally.farm.season import Season
from croptally.farm.table import check_farm_folder
from croptally.farm.walks import join_walks
from croptally.media.footage import open_footage
from croptally.media.photos import encode_jpeg
from croptally.media.source import ANY_TOPIC

PICTURE_SIDE = 320
SIDES = "left", "right", "east", "west", "north", "south", "a", "b", "l", "r"


class Place(NamedTuple):
    house: str = ""
    row: str = ""
    side: str = ""


def take_video(folder: Path, path: Path, name: str, saved: datetime.date | None) -> Filming | None:
    """Add a video, which was called `name`. Where the farm has it already, gives that filming.

    The day on which the file was `saved` serves where nothing else tells its date.
    """
    check_farm_folder(folder)
    (video,) = inputs.with_digests([inputs.Video(path, name, Path(path.name))], folder)
    archive = store.load(folder, whole=False).archive
    past = archive.filmings if archive and video.digest not in archive.digests else {}
    with changing(folder, past, whole=not past) as record:
        for known in record.filmings.values():
            is_it = any(part.digest == video.digest for part in known.parts)
            if is_it and known.aside in ("", "removed") and (known.count or known.is_on_disk):
                return record.change(known, aside="")
        for filming in inputs.register(folder, record, [video], None):
            record.change(filming, confirmed=False, date=filming.date or saved)
    join_walks(folder)
    return None


def first_picture(filming: Filming) -> bytes:
    """A small JPEG, which shows the row's number where that was filmed first."""
    path = Path(filming.parts[0].path)
    with open_footage(path, threads=1, exact=False, topic=ANY_TOPIC) as footage:
        pixels = next(iter(footage)).rgb(PICTURE_SIDE)
    return encode_jpeg(pixels, 80)


def to_confirm(season: Season) -> list[tuple[Filming, Place]]:
    """The filmings without a row, in the order of filming, each with a guess from its name."""
    unplaced = {each.name for each in season.unplaced if each.count}
    asking = [f for f in season.record.listed if not f.confirmed or f.name in unplaced]
    return [(filming, _guess(season, filming)) for filming in _in_order(asking)]


def route(season: Season) -> list[Place]:
    """The order in which the rows were filmed in the latest week."""
    visits = [*season.weeks.values()][-1].values() if season.weeks else ()
    filmings = _in_order(filming for visit in visits for filming in visit.filmings if filming.row)
    return list(dict.fromkeys(Place(each.house, each.row, each.side) for each in filmings))


def _in_order(filmings: Iterable[Filming]) -> list[Filming]:
    return sorted(filmings, key=Filming.in_order)


def _guess(season: Season, filming: Filming) -> Place:
    """From a name such as `North row 12 left`, `r12b` or `12`."""
    path = PurePath(filming.parts[0].typed)
    text = spelling(DATE_IN_NAME.sub(" ", " ".join([*path.parent.parts[-1:], path.stem])))
    houses = {house for house, _ in season.groups if house}
    named = [each for each in houses if re.search(rf"\b{re.escape(spelling(each))}\b", text)]
    house = max(named, key=len, default=next(iter(houses)) if len(houses) == 1 else "")
    rest = text.replace(spelling(house), " ", 1).strip() if named else text
    found = re.search(r"(?:\b(?:row|r|bed) ?|^)(\d{1,3})(?!\d) ?(?:side )?([a-z]*)", rest)
    if not found:
        return Place(house)
    known = {spelling(each.side): each.side for each in season.record.listed if each.side}
    sides = {side: side.upper() if len(side) == 1 else side for side in SIDES} | known
    return Place(house, found[1], sides.get(found[2], ""))
