"""The plots of a farm's rows: their sheet, where they lie in each filming, and their figures."""

import datetime
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean

from pydantic import BaseModel

from croptally.core.errors import InputError, LimitError
from croptally.farm.measures import PlotCount
from croptally.farm.records import Filming, Record, RowKey
from croptally.farm.rows import Rows
from croptally.farm.season import Season, Visit
from croptally.farm.sheet import COLUMNS
from croptally.runs.plots import NAMES, Plots, as_plots, plots_in
from croptally.runs.records import Plot
from croptally.tables.sheets import read_sheet

HOUSE_COLUMNS = tuple(name for name in COLUMNS["house"] if name not in NAMES)


class PlotLine(BaseModel):
    """In one visit, as counted: the mean of the row's sides. Sizes and ripeness are medians."""

    house: str
    row: str
    plot: str
    date: datetime.date
    metres: float  # its length
    stages: dict[str, float]
    total: float
    per_metre: float
    ready_share: float | None
    width_mm: float | None
    height_mm: float | None
    ripeness: float | None


def take_plots(record: Record, given: Plots, filmings: Iterable[Filming]) -> None:
    """A sheet with a `row` column is for the rows that it names. Other plots are for the rows of
    `filmings`. Either way, they take the place of those rows' earlier plots."""
    where = f"{given}: " if isinstance(given, str | Path) else ""
    by_row = _by_row(Path(str(given)), record) if where else {}
    if not by_row:
        plots = as_plots(given)
        for filming in filmings:
            if filming.row:
                by_row[filming.house, filming.row] = list(plots)
            else:
                length = record.length_of(filming)
                record.change(filming, plots=_checked(plots, length, where + filming.video))
    for key, own in by_row.items():
        row = record.rows[key]
        record.rows[key] = row.but(plots=_checked(own, row.metres, where + row.title))


def plots_as_walked(season: Season, filming: Filming) -> tuple[Plot, ...] | None:
    """In metres from where its camera started. None where the farm was told of none."""
    plots, length = season.record.plots_of(filming), season.record.length_of(filming)
    visits = season.visits.get((filming.house, filming.row), ()) if plots else ()
    if plots and length and any(_is_the_way_back(filming, visit) for visit in visits):
        return tuple(
            Plot(name, round(length - end, 3), round(length - start, 3))
            for name, start, end in reversed(plots)
        )
    return plots


def plot_lines(season: Season, visit: Visit) -> list[PlotLine]:
    by_name: defaultdict[str, list[PlotCount]] = defaultdict(list)
    with_plots = (each for each in visit.filmings if each.count and each.count.plots)
    for filming in sorted(with_plots, key=Filming.in_order):
        for each in filming.count.plots if filming.count and filming.count.complete else ():
            by_name[each.plot.name].append(each)
    lines = []
    for name, sides in by_name.items():
        stages = {s: fmean(side.stages.get(s, 0) for side in sides) for s in visit.stages}
        total, metres = sum(stages.values()), round(sides[0].plot.end - sides[0].plot.start, 3)
        has_share = total and season.tells_ripeness(visit)
        lines.append(
            PlotLine(
                house=visit.row.house,
                row=visit.row.name,
                plot=name,
                date=visit.day,
                metres=metres,
                stages=stages,
                total=total,
                per_metre=round(total / metres, 2),
                ready_share=fmean(side.ready for side in sides) / total if has_share else None,
                width_mm=_mean(side.width_mm for side in sides),
                height_mm=_mean(side.height_mm for side in sides),
                ripeness=_mean(side.ripeness for side in sides),
            )
        )
    return lines


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(fmean(known), 3) if known else None


def _is_the_way_back(filming: Filming, visit: Visit) -> bool:
    """Someone who faces a row, and goes to their right on both of its sides, has turned round."""
    if filming not in visit.filmings:
        return False
    first = min(visit.filmings, key=Filming.in_order)
    own, other = (each.count.heading if each.count else 0 for each in (filming, first))
    return own == other != 0 and not any(filming in s and first in s for s in visit.sides)


def _by_row(path: Path, record: Record) -> dict[RowKey, list[Plot]]:
    sheet = read_sheet(path, NAMES)
    if not (column := sheet.find(*COLUMNS["row"])):
        return {}
    places = sheet.texts(sheet.find(*HOUSE_COLUMNS)), sheet.texts(column)
    rows, by_row = Rows(record), defaultdict(list)
    for line, (plot, house, name) in enumerate(zip(plots_in(sheet), *places, strict=True)):
        try:
            if not (row := rows.find(house, name)):
                raise InputError(f"the farm has no row '{name}'" if name else "names no row")
        except InputError as error:
            raise sheet.fault(line, str(error)) from None
        by_row[row.key].append(plot)
    return by_row


def _checked(plots: Iterable[Plot], metres: float | None, where: str) -> tuple[Plot, ...]:
    try:
        return as_plots(plots, metres)
    except (InputError, LimitError) as error:
        raise type(error)(f"{where}: {error}") from None
