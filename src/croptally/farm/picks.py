"""The weights that were picked: from a sheet, or typed."""

import math
from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError

from croptally.core.errors import InputError
from croptally.farm import units
from croptally.farm.records import Group, Pick, Record, spelling
from croptally.farm.rows import Rows
from croptally.farm.sheet import COLUMNS
from croptally.tables.sheets import read_sheet


def read_picks(path: Path, record: Record, groups: Iterable[Group]) -> tuple[list[Pick], list[str]]:
    """The picks, and the columns that were not used. Lines for one day and place add up."""
    sheet = read_sheet(path, units.DATE_COLUMNS)
    weighed = [c for c in sheet.columns if units.is_weight(c)]
    if len(weighed) != 1:
        raise InputError(f"{path}: needs one column headed kg, g or lb, and has {len(weighed)}")
    if {"per", "m2", "stem", "plant", "ha", "fruit", "mean", "average"} & set(weighed[0].split()):
        raise InputError(f"{path}: '{sheet.headings[weighed[0]]}' is not a pick's whole weight")
    places = [sheet.find(*COLUMNS[field]) for field in ("house", "variety", "row")]
    warmth = sheet.find(*units.TEMPERATURE_COLUMNS)
    lines = zip(
        sheet.dates(sheet.key),
        units.weights(sheet, weighed[0]),
        sheet.numbers(warmth, unit="°c", signed=True),
        *map(sheet.texts, places),
        strict=True,
    )
    rows, groups = Rows(record), list(groups)
    picks: dict[object, Pick] = {}
    for line, (date, kg, temperature, house, variety, name) in enumerate(lines):
        try:
            if kg is None and date is None:
                continue
            if date is None:
                raise InputError("this pick has no date")
            if name and not (row := rows.find(house, name)):
                raise InputError(f"the farm has no row '{name}'")
            place = (row.house, row.variety) if name and row else (house or None, variety or None)
            pick = placed(groups, *place, date=date, kg=kg, mean_temperature=temperature)
        except InputError as error:
            raise sheet.fault(line, str(error)) from None
        if (earlier := picks.get(pick.key)) and earlier.kg is not None:
            pick = earlier.but(kg=math.fsum([earlier.kg, pick.kg or 0]))
        picks[pick.key] = pick
    if not (last := max((p.date for p in picks.values() if p.kg is not None), default=None)):
        raise InputError(f"{path}: has no weights")
    # A blank keeps the next pick from being spread over its days too. It replaces no weight, and
    # after the last weight it is a line that is yet to be filled in.
    known = {old.date for old in record.picks.values()}
    kept = [
        p for p in picks.values() if p.kg is not None or (p.date < last and p.date not in known)
    ]
    used = sheet.key, warmth, *weighed, *places
    unused = [f"{path}: the column '{c}' was not used" for c in sheet.columns if c not in used]
    return kept, unused


def placed(groups: list[Group], house: str | None, variety: str | None, **facts: object) -> Pick:
    """A pick, with the farm's own spelling of its place, and all of it that can be told."""
    fitting = [
        group
        for group in groups
        if all(
            said is None or spelling(said) == spelling(own)
            for said, own in zip((house, variety), group, strict=True)
        )
    ]
    if not fitting and (house or variety):
        known = "; ".join(filter(None, map(title, groups))) or "none, since no sheet names them"
        raise InputError(f"'{title((house, variety))}' is not one of the farm's houses: {known}")
    houses, varieties = ({group[n] for group in fitting} for n in (0, 1))
    house, variety = (each.pop() if len(each) == 1 else None for each in (houses, varieties))
    try:
        return Pick.model_validate({"house": house, "variety": variety, **facts})
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{fault['loc'][0]}: {fault['msg']}") from None


def store_picks(record: Record, picks: Iterable[Pick]) -> None:
    """These take the place of earlier ones for the same day and fruit, however those were split."""
    new: dict[object, list[Pick]] = {}
    for pick in picks:
        new.setdefault(pick.date, []).append(pick)
    for old in list(record.picks.values()):
        if any(_overlap(old, pick) for pick in new.get(old.date, ())):
            del record.picks[old.key]
    record.picks |= {pick.key: pick for day in new.values() for pick in day}


def title(place: tuple[str | None, str | None]) -> str:
    return ", ".join(filter(None, place))


def _overlap(a: Pick, b: Pick) -> bool:
    pairs = (a.house, b.house), (a.variety, b.variety)
    return all(None in pair or pair[0] == pair[1] for pair in pairs)
