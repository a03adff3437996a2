"""A farm as an Excel workbook."""

import datetime
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from croptally.core.errors import InputError
from croptally.core.files import replacing
from croptally.farm.plots import plot_lines
from croptally.farm.summary import Amount, HouseLine, RowLine, Summary
from croptally.farm.table import cells

if TYPE_CHECKING:
    from croptally.farm.farm import Farm

Line = Mapping[str, Any]


def write_workbook(path: Path, farm: Farm) -> None:
    summary, picks = farm.summary, farm.season.record.picks.values()
    whole = summary.farm.model_copy(update={"house": "Total", "variety": ""})
    tabs: dict[str, Iterable[Line]] = {
        "Houses": (_house(each, summary) for each in (*summary.houses, whole)),
        "Rows": (_row(each, farm.stages) for each in summary.rows),
        **({"Plots": _plots(farm)} if summary.plots else {}),
        "Forecast": _forecast(farm),
        "Weeks": ({"date": w.date, "rows filmed": w.filmed} | w.stages for w in summary.weeks),
        "Picks": (dict(pick) for pick in sorted(picks, key=lambda pick: pick.date)),
        "Filmings": (cells(row, farm.stages) | {"date": row.date} for row in farm.rows),
    }
    book = Workbook(write_only=True)
    for name, lines in tabs.items():
        _add_tab(book, name, list(lines))
    with replacing(path) as draft:
        book.save(draft)


def _house(line: HouseLine, summary: Summary) -> Line:
    return {
        **{"house": line.house, "variety": line.variety, "rows": line.rows, "filmed": line.filmed},
        "ready share": line.ready_share,
        **_ranged("kg ready", line.kg),
        **_ranged("total", line.total),
        **{f"{stage} count": line.stages.get(stage, [None])[0] for stage in summary.colours},
        **{f"{name} by colour": line.classes.get(name) for name in summary.farm.classes},
        **_ranged("per stem", line.per_stem),
        **_ranged("per m²", line.per_m2),
        **_ranged("kg per m²", line.kg_per_m2),
    }


def _row(line: RowLine, stages: Iterable[str]) -> Line:
    return {
        **{"house": line.house, "row": line.name, "variety": line.variety, "filmed": line.date},
        "ready share": line.ready_share,
        "ready": {True: "yes", False: "not yet", None: None}[line.verdict],
        **_ranged("kg ready", line.kg),
        **_ranged("total", line.total),
        **{f"{stage} count": line.stages.get(stage) for stage in stages},
        **{"length m": line.metres, "stems": line.stems, "area m²": line.area_m2},
    }


def _plots(farm: Farm) -> Iterator[Line]:
    """Of every week, so that a trial can be followed."""
    for visits in farm.season.visits.values():
        for line in (each for visit in visits for each in plot_lines(farm.season, visit)):
            yield {
                **{"house": line.house, "row": line.row, "plot": line.plot, "filmed": line.date},
                **{"length m": line.metres, "total": line.total, "per metre": line.per_metre},
                **{f"{stage} count": line.stages.get(stage) for stage in farm.stages},
                **{"ready share": line.ready_share, "ripeness": line.ripeness},
                **{"width mm": line.width_mm, "height mm": line.height_mm},
            }


def _forecast(farm: Farm) -> list[Line]:
    try:
        forecast = farm.forecast()
    except InputError as error:
        return [{"no forecast yet": str(error)}]
    places = {"Total": forecast.weeks, **forecast.groups, **forecast.plots}
    return [
        {"house": name, "week up to": week.date, "kg": week.kg, "low": week.low, "high": week.high}
        for name, weeks in places.items()
        for week in weeks
    ]


def _ranged(name: str, amount: Amount | None) -> Line:
    return dict(zip((name, f"{name} low", f"{name} high"), amount or [None] * 3, strict=True))


def _add_tab(book: Workbook, name: str, lines: list[Line]) -> None:
    tab = book.create_sheet(name)
    headings = list(lines[0]) if lines else ["none yet"]

    def cell(heading: str, value: Any, bold: bool = False) -> Any:
        if isinstance(value, str):
            made = WriteOnlyCell(tab, ILLEGAL_CHARACTERS_RE.sub("", value))
            made.data_type = "s"  # never a formula
            if bold:
                made.font = Font(bold=True)
            return made if value else None
        if isinstance(value, float) and heading == "ready share":
            made = WriteOnlyCell(tab, value)
            made.number_format = "0.0%"
            return made
        return value

    tab.freeze_panes = "A2"
    for column, heading in enumerate(headings, 1):
        texts = (line[heading] for line in lines if isinstance(line[heading], str | datetime.date))
        longest = max(len(heading), 6, *(len(str(text)) for text in texts))
        tab.column_dimensions[get_column_letter(column)].width = min(longest + 3, 60)
    tab.append([cell("", heading, bold=True) for heading in headings])
    for line in lines:
        tab.append([cell(*each) for each in line.items()])
