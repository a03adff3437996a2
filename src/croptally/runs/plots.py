"""The plots of a trial, as stretches of one filmed row."""

import math
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from croptally.core.errors import InputError, LimitError
from croptally.runs.records import Plot
from croptally.tables.sheets import Sheet, fold, read_sheet

MAX_PLOTS = 2000
NAMES = "plot", "plot id", "plot name", "plot no", "plot number", "name"
ENDS = ("from", "start"), ("to", "end")
UNITS = "", " m", " metres", " meters"

# A sheet of `plot,from,to`, or the same as rows.
Plots = str | Path | Iterable[tuple[str, float, float]]


def as_plots(given: Plots | None, row_metres: float | None = None) -> tuple[Plot, ...]:
    """Checked, and in their order along the row."""
    if isinstance(given, str | Path):
        where, plots = f"{given}: ", plots_in(read_sheet(Path(given), NAMES))
        if not plots:
            raise InputError(f"{given}: names no plot")
    else:
        try:
            where, plots = "", [_plot(*each) for each in given or ()]
        except TypeError, ValueError:
            raise InputError("a plot is a name, and two numbers of metres") from None
    if len(plots) > MAX_PLOTS:
        raise LimitError(f"{where}{len(plots)} plots; the limit is {MAX_PLOTS}")
    plots.sort(key=lambda plot: plot.start)
    if fault := next(iter(_faults(plots, row_metres)), None):
        raise InputError(where + fault)
    return tuple(plots)


def plots_in(sheet: Sheet) -> list[Plot]:
    """One for each of the sheet's lines, unchecked against each other."""
    ends = []
    for names in ENDS:
        if not (column := sheet.find(*(name + unit for name in names for unit in UNITS))):
            raise InputError(f"{sheet.path}: needs a '{names[0]}' column, in metres")
        ends.append(sheet.numbers(column, unit="m", signed=True))
    plots = []
    for row, (name, start, end) in enumerate(zip(sheet.texts(sheet.key), *ends, strict=True)):
        if not name or start is None or end is None:
            raise sheet.fault(row, "a plot needs its name, 'from' and 'to'")
        plots.append(_plot(name, start, end))
    return plots


def _plot(name: object, start: float, end: float) -> Plot:
    return Plot(str(name), *sorted((float(start), float(end))))


def _faults(plots: list[Plot], row_metres: float | None) -> Iterable[str]:
    names: set[str] = set()
    for name, start, end in plots:
        if not (name.strip() and start < end and math.isfinite(end - start)):
            yield f"plot '{name}' needs a name and a length, and runs from {start:g} to {end:g}"
        if (folded := fold(name) or name) in names:
            yield f"two plots are named '{name}'"
        names.add(folded)
        if row_metres and not (start < row_metres and 0 < end < 2 * row_metres + 1):
            yield f"plot '{name}', {start:g} to {end:g} m, lies past a row of {row_metres:g} m"
    for first, second in pairwise(plots):
        if second.start < first.end:
            yield f"the plots '{first.name}' and '{second.name}' overlap"
