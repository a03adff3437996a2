"""Changes that are typed into a form, and not read from a sheet."""

import datetime
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from croptally.core.errors import InputError, LimitError
from croptally.farm import picks
from croptally.farm.calibration import fit
from croptally.farm.factors import MIN_ROWS
from croptally.farm.manual import Measured, Quantity
from croptally.farm.records import (
    MAX_ROWS,
    Entry,
    Filming,
    Name,
    Pick,
    Record,
    Row,
    RowKey,
    Size,
    cut_of,
)
from croptally.farm.rows import Rows, relabelling
from croptally.farm.season import Season
from croptally.farm.walks import can_count_again
from croptally.runs.plots import as_plots

Amount = Annotated[float, Field(ge=0, lt=1e9)]


class Label(Entry):
    name: str  # of the filming
    house: Name = ""
    row: Annotated[Name, Field(min_length=1)]
    side: Name = ""
    date: datetime.date
    count_again: bool = False


class RowRange(Entry):
    """Numbered rows that are alike. What is left blank stays as it was."""

    house: Name = ""
    first: int = Field(ge=0)
    last: int = Field(ge=0)
    variety: Name = ""
    metres: Size | None = None
    stems: Size | None = None
    area_m2: Size | None = None


class HandCount(Entry):
    """Of a whole row."""

    house: Name = ""
    row: Name
    total: Amount | None = None
    kg: Amount | None = None  # of what is ready


def label(record: Record, labels: Sequence[Label]) -> None:
    with relabelling(record) as rows:
        for each in labels:
            filming = _filming(record, each.name)
            if each.count_again and filming.run:
                if not can_count_again(filming):
                    raise InputError(f"{filming.video}: has corrections, or its video is gone")
                filming = filming.but(outdated=filming.run.fingerprint)
            record.change(
                rows.label(filming, each.house, each.row, each.side, each.date), problem=""
            )


def set_aside(record: Record, name: str, removed: bool) -> None:
    filming = _filming(record, name)
    if filming.aside in ("", "removed"):
        record.change(filming, aside="removed" if removed else "")


def describe_rows(record: Record, alike: RowRange) -> None:
    if alike.last < alike.first:
        raise InputError(f"the last row, {alike.last}, comes before the first, {alike.first}")
    if alike.last - alike.first >= MAX_ROWS:
        raise LimitError(f"a farm may have {MAX_ROWS} rows")
    facts, rows = (
        alike.model_dump(exclude={"house", "first", "last"}, exclude_defaults=True),
        Rows(record),
    )
    for number in range(alike.first, alike.last + 1):
        rows.describe(alike.house, str(number), **facts)


def change_row(record: Record, row: Row) -> None:
    """Its plots stay, unless it is given some, or an empty list."""
    facts = row.model_dump(exclude={"house", "name", "plots"})
    if row.plots is not None:
        facts["plots"] = as_plots(row.plots, row.metres)
    Rows(record).describe(row.house, row.name, **facts)


def delete_row(record: Record, key: RowKey) -> None:
    if any((each.house, each.row) == key for each in record.listed):
        raise InputError("this row has videos; remove them, or give them another row, first")
    record.rows.pop(key, None)


def enter_picks(season: Season, typed: Sequence[Pick]) -> None:
    groups = list(season.groups)
    picks.store_picks(season.record, [picks.placed(groups, **dict(each)) for each in typed])


def calibrate_rows(season: Season, counts: Sequence[HandCount]) -> list[str]:
    """Keep a calibration from these rows' latest visits. Returns how well each factor fits."""
    measured = []
    for each in counts:
        if not (visit := season.latest.get((each.house, each.row))):
            raise InputError(f"row {each.row} has not been counted")
        measured.append(Measured(visit.row.title, visit.shown, visit))
    if len({each.visit for each in measured}) < max(len(counts), MIN_ROWS):
        raise InputError(f"give the figures of {MIN_ROWS} or more different rows")
    count = measured[0].counts[0][0]
    rule = season.record.rule_for(count)
    quantities = [
        Quantity("total", "organs", tuple(count.stages), [each.total for each in counts]),
        Quantity("kg", "kg", rule.stages, [each.kg for each in counts], cut_of(rule)),
    ]
    calibration, unused = fit(measured, [each for each in quantities if any(each.values)])
    season.record.notes = season.record.notes.calibrated(calibration)
    fits = (f"{f.title}: {f.error:.0%} off on a row that was left out" for f in calibration.best)
    return [*fits, *unused]


def _filming(record: Record, name: str) -> Filming:
    if name not in record.filmings:
        raise InputError(f"the farm has no filming named '{name}'")
    return record.filmings[name]
