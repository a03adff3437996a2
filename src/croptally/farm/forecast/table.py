"""A forecast from a spreadsheet of plots, dates, counts by stage and kg."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from croptally.core.errors import InputError, LimitError
from croptally.farm import units
from croptally.farm.forecast.outlook import Forecast, ShortHistoryError, forecast_from
from croptally.farm.forecast.weeks import MAX_PLOTS, Observation
from croptally.tables.sheets import Sheet, fold, read_sheet

DATES, TEMPERATURES = (*units.DATE_COLUMNS, "week ending"), units.TEMPERATURE_COLUMNS
PLOTS, GROUPS = ("plot", "row", "block", "bed", "compartment"), ("house", "variety")
NOT_STAGES = {*DATES, *PLOTS, *GROUPS, *TEMPERATURES, "total", "week", "year", "id", "notes"}
# Where every stage has one of these names, the order of the columns does not matter.
RIPENING = (
    *("bud", "flower", "fruitlet", "growing", "unripe", "green", "white", "breaker", "turning"),
    *("half ripe", "orange", "pink", "ripe", "red", "over ripe"),
)
ONE_FRUIT = {"fruit", "berry", "mean", "average"}  # in the heading of a weight that is no pick
CELSIUS = -30, 45
ONE_PLOT = "all"


def forecast_table(table: Path, picks: Path | None = None) -> Forecast:
    """With `picks`, that file's weights take the place of the table's."""
    sheet = read_sheet(table, DATES)
    stages, unused = _stages(sheet)
    names: dict[str, str] = {}
    observations = list(_observations(sheet, stages, names, weighed=not picks))
    if len(names) <= MAX_PLOTS:  # beyond which the table is refused below
        _refuse_misspelt_plots(sheet, observations)
    groups = defaultdict(set)
    for column in filter(sheet.find, GROUPS):
        for name, plot in zip(sheet.texts(column), _plots(sheet, names), strict=True):
            groups[name].add(plot)
    if picks:
        observations += _picks(read_sheet(picks, DATES), names)
    try:
        made = forecast_from(observations, stages, {k: v for k, v in groups.items() if k})
    except (ShortHistoryError, LimitError) as error:
        raise type(error)(f"{picks or table}: {error}") from None
    unused = [f"the column '{column}' was not used" for column in unused]
    return made.model_copy(update={"warnings": (*unused, *made.warnings)})


def _stages(sheet: Sheet) -> tuple[list[str], list[str]]:
    """The columns of counts, youngest first, and the columns that are of no use."""
    columns, weight = list(sheet.columns), _weight_column(sheet)
    others = [column for column in columns if column not in {*NOT_STAGES, weight}]
    counts = [c for c in others if not units.is_weight(c) and _holds_numbers(sheet, c)]
    ranks = {c: RIPENING.index(n) for c in counts if (n := c.removesuffix("s")) in RIPENING}
    before = [c for c in counts if weight and columns.index(c) < columns.index(weight)]
    stages = [c for c in counts if c in ranks or c in before or not before]
    if ranks.keys() >= set(stages):
        stages.sort(key=ranks.__getitem__)
    return stages, [column for column in others if column not in stages]


def _holds_numbers(sheet: Sheet, column: str) -> bool:
    """Mostly, so that one mistyped count is refused and does not hide its whole stage."""
    cells = list(filter(None, sheet.texts(column)))
    return 2 * sum(cell[0].isdigit() for cell in cells) > len(cells)


def _weight_column(sheet: Sheet) -> str | None:
    named = [c for c in filter(units.is_weight, sheet.columns) if not ONE_FRUIT & {*c.split()}]
    return sheet.find("kg") or (named[0] if len(named) == 1 else None)


def _plots(sheet: Sheet, names: dict[str, str]) -> list[str]:
    """Each line's plot, under the first of its spellings. Houses may share the names of plots."""
    plot = sheet.find(*PLOTS)
    columns = list(filter(sheet.find, ("house", plot) if plot else GROUPS))
    if plot and len(set(zip(*map(sheet.texts, columns), strict=True))) == len({*sheet.texts(plot)}):
        columns = [plot]
    plots = []
    for row, cells in enumerate(zip(*map(sheet.texts, columns), strict=True)):
        if not cells[-1]:
            raise sheet.fault(row, f"has no {columns[-1]}")
        name = ", ".join(filter(None, cells))
        plots.append(names.setdefault(fold(name) or name, name))
    return plots if columns else [names.setdefault(ONE_PLOT, ONE_PLOT)] * len(sheet.lines)


def _lines(sheet: Sheet, names: dict[str, str], weighed: bool) -> Iterator[Observation]:
    """Without their counts."""
    weight = _weight_column(sheet) if weighed else None
    if weighed and not weight:
        raise InputError(
            f"{sheet.path}: needs one column headed kg, g or lb, with the weight picked"
        )
    columns = (
        _plots(sheet, names),
        sheet.dates(sheet.key),
        units.weights(sheet, weight) if weight else sheet.numbers(None),
        sheet.numbers(sheet.find(*TEMPERATURES), unit="°c", signed=True),
    )
    for row, (plot, date, kg, celsius) in enumerate(zip(*columns, strict=True)):
        if date is None:
            raise sheet.fault(row, "has no date")
        if celsius is not None and not CELSIUS[0] <= celsius <= CELSIUS[1]:
            raise sheet.fault(row, f"a mean temperature of {celsius:g} is not in °C")
        yield Observation(plot, date, None, kg, celsius)


def _observations(
    sheet: Sheet, stages: list[str], names: dict[str, str], weighed: bool
) -> Iterator[Observation]:
    columns = {stage: sheet.numbers(stage, whole=True) for stage in stages}
    seen: dict[object, int] = {}
    for row, line in enumerate(_lines(sheet, names, weighed)):
        if (earlier := seen.setdefault((line.plot, line.date), row)) != row:
            cause = f"{line.plot} on {line.date} is also on line {sheet.lines[earlier]}"
            raise sheet.fault(row, cause + "; add a 'plot' column" * (line.plot == ONE_PLOT))
        counts = {stage: n for stage in stages if (n := columns[stage][row]) is not None}
        unweighed = weighed and line.kg is None and counts
        yield replace(line, counts=counts, kg=math.nan if unweighed else line.kg)


def _refuse_misspelt_plots(sheet: Sheet, lines: list[Observation]) -> None:
    """A slip would make a second plot, and both would be forecast and added up."""
    dates = defaultdict(set)
    for line in lines:
        dates[line.plot].add(line.date)
    numbered = defaultdict(list)  # row 12 is no slip for row 1
    for plot in (plot for plot in dates if len(dates[plot]) > 1):
        numbered[re.sub(r"\D", "", plot)].append(plot)
    for row, line in enumerate(lines):
        if len(dates[line.plot]) == 1:
            others = numbered[re.sub(r"\D", "", line.plot)]
            absent = [plot for plot in others if line.date not in dates[plot]]
            if meant := get_close_matches(line.plot, absent, 1, 0.75):
                cause = f"'{line.plot}' has only this line, on a date that '{meant[0]}' lacks"
                raise sheet.fault(row, f"{cause}; mend the name, or give both plots a line")


def _picks(sheet: Sheet, names: dict[str, str]) -> Iterator[Observation]:
    """Lines for one plot and day add up."""
    counted = set(names.values())
    for row, line in enumerate(_lines(sheet, names, weighed=True)):
        if line.plot == ONE_PLOT and len(counted) == 1:
            line = replace(line, plot=min(counted))
        if line.plot == ONE_PLOT not in counted:
            raise InputError(f"{sheet.path}: needs a 'plot' column, since the table has several")
        if line.plot not in counted:
            raise sheet.fault(row, f"the table has no plot '{line.plot}'")
        yield line
