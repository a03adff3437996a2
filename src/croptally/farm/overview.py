"""A farm's overview: rows ranked by readiness, and stages over the dates."""

import datetime
import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from croptally.core.files import write_text
from croptally.farm.table import OVERVIEW, Farm, FarmRow
from croptally.report.drawing import css_colour, stage_colours
from croptally.report.page import asset, environment
from croptally.runs import layout

TEMPLATES = Path(__file__).with_name("templates")
MOST_DATE_LABELS = 6


@dataclass(frozen=True)
class Chart:
    """Places are shares of the plot: x from its left edge, and y from its top."""

    lines: dict[str, list[tuple[float, float]]]  # by stage
    dates: list[tuple[float, datetime.date]]
    levels: list[tuple[float, float]]
    table: list[tuple[datetime.date, int, Counter[str]]]  # date, videos, organs by stage


def write_overview(farm: Farm) -> None:
    counted = [row for row in farm.rows if not row.problem]
    histories: dict[tuple[str, ...], list[FarmRow]] = defaultdict(list)
    for row in sorted(counted, key=lambda row: row.date or datetime.date.min):
        histories[(row.plot, row.row) if row.row else (row.name,)].append(row)
    # A row may have been filmed more than once on its latest day, from each side for example.
    latest = [
        (row, [each for each in history if each.date != row.date])
        for history in histories.values()
        for row in history
        if row.date == history[-1].date
    ]
    latest.sort(key=lambda pair: -(pair[0].ready_share or 0))
    page = environment(TEMPLATES).get_template(OVERVIEW).render(
        farm=farm,
        title=farm.folder.resolve().name,
        latest=latest,
        totals={stage: sum(row.stages[stage] for row, _ in latest) for stage in farm.stages},
        chart=_chart(counted, farm.stages),
        link=lambda row: f"./{quote(row.name, safe='')}/{layout.REPORT}",
        colours=[css_colour(colour) for colour in stage_colours(farm.stages).values()],
        style=asset("theme.css") + (TEMPLATES / "overview.css").read_text("utf-8"),
    )  # fmt: skip
    write_text(farm.folder / OVERVIEW, page)


def _chart(rows: list[FarmRow], stages: tuple[str, ...]) -> Chart | None:
    """Organs a video, and not their sum, so that a day with fewer videos makes no dip."""
    days: dict[datetime.date, list[FarmRow]] = defaultdict(list)
    for row in rows:
        if row.date and row.complete:
            days[row.date].append(row)
    if len(days) < 2:
        return None
    table = [
        (day, len(days[day]), Counter({s: sum(row.stages[s] for row in days[day]) for s in stages}))
        for day in sorted(days)
    ]
    highest = max(max(counts.values()) / videos for _, videos, counts in table) or 1
    power = 10 ** math.floor(math.log10(highest / 4))
    step = next(power * each for each in (1, 2, 5, 10) if power * each * 4 >= highest)
    steps = math.ceil(highest / step)
    first, span = min(days), max(days) - min(days)
    apart = math.ceil((span.days + 1) / MOST_DATE_LABELS)
    apart = math.ceil(apart / 7) * 7 if apart > 3 else apart  # whole weeks
    dates = [(n / span.days, first + datetime.timedelta(n)) for n in range(0, span.days + 1, apart)]
    lines = {
        stage: [
            ((day - first) / span, 1 - n[stage] / videos / (step * steps))
            for day, videos, n in table
        ]
        for stage in stages
    }
    return Chart(lines, dates, [(1 - i / steps, i * step) for i in range(steps + 1)], table)
