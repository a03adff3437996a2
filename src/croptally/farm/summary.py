"""What a grower looks at: the same figures for the app, the overview, Excel and the terminal."""

import datetime
import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from croptally.farm.chart import Chart, chart
from croptally.farm.factors import Estimate
from croptally.farm.figures import EARLIER, KG, READY, TOTAL, Class, Figure, Figures
from croptally.farm.picks import title
from croptally.farm.plots import PlotLine, plot_lines
from croptally.farm.records import Filming, Group, Row, cut_of
from croptally.farm.season import CURRENT_DAYS, Season, Visit, in_words
from croptally.farm.totals import Total, totals, week_sums
from croptally.report.drawing import css_colour, stage_colours
from croptally.runs.cuts import Cuts
from croptally.runs.harvest import Harvest


class Amount(NamedTuple):
    """With its 90% range, where that can be told."""

    value: float
    low: float | None
    high: float | None


class HouseLine(BaseModel):
    """Of one variety in one house, or of the whole farm. Rows that were not filmed are in it."""

    house: str
    variety: str
    rows: int
    filmed: int
    stages: dict[str, Amount]
    classes: dict[str, float]  # of ripeness, where the farm has cuts
    total: Amount | None
    per_stem: Amount | None
    per_m2: Amount | None
    ready_share: float | None
    ready: Amount | None
    kg: Amount | None
    kg_per_m2: Amount | None


class FilmingLine(BaseModel):
    name: str  # of its run's folder
    video: str
    house: str
    row: str
    side: str
    date: datetime.date | None
    total: int | None  # None until it is counted
    ready_share: float | None
    complete: bool
    doubtful: int
    reviewed: bool
    warnings: tuple[str, ...]
    problem: str


class RowLine(Row):
    """A row, and its latest visit if it has one."""

    date: datetime.date | None = None
    filmings: Sequence[FilmingLine] = ()
    stages: dict[str, float] = Field(default_factory=dict)
    total: Amount | None = None
    kg: Amount | None = None
    ready_share: float | None = None
    verdict: bool | None = None  # none where the count is incomplete, or has one stage
    earlier_shares: Sequence[float] = ()  # the oldest first
    in_totals: bool = False


class Week(BaseModel):
    date: datetime.date  # of its last filming
    filmed: int  # rows
    stages: dict[str, float]  # as counted, for all rows


class Summary(BaseModel):
    format: Literal[1] = 1
    name: str
    noun: str  # such as "fruit and flowers"
    date: datetime.date | None  # of the latest filming
    colours: dict[str, str]  # by stage
    ready_stages: tuple[str, ...]
    ready_ripeness: float | None  # a cut, which takes their place
    ready_words: str
    ready_target: float
    cuts: Cuts | None
    has_ripeness: bool
    fruit_grams: dict[str, float | None]  # by variety
    calibrated: list[str]  # the factors that the figures use
    has_rows: bool  # else each filming stands for a row
    farm: HouseLine
    houses: list[HouseLine]
    rows: list[RowLine]  # the readiest first
    plots: list[PlotLine]
    weeks: list[Week]
    chart: Chart | None
    failed: list[FilmingLine]
    warnings: list[str]


def summarise(season: Season) -> Summary:
    record, figures, rule = season.record, Figures(season), season.record.rule
    samples = season.samples(season.current)
    houses, farm = totals(samples.values(), figures)
    visits = [[visit for _, visit in sample if visit] for sample in samples.values()]
    rows = [_row_line(season, row, figures) for group in season.groups.values() for row in group]
    counts = [count for visit in season.current.values() for count, _ in visit.whole]
    calibration = next(filter(None, map(figures.calibration_for, counts)), None)
    weeks = _weeks(season)
    return Summary(
        name=season.folder.resolve().name,
        noun=max((count.noun for count in counts), key=len, default="fruit"),
        date=max((visit.day for visit in season.latest.values()), default=None),
        colours={name: css_colour(each) for name, each in stage_colours(season.stages).items()},
        ready_stages=rule.stages,
        ready_ripeness=cut_of(rule),
        ready_words=_ready_words(rule, record.notes.cuts),
        ready_target=rule.share,
        cuts=record.notes.cuts,
        has_ripeness=any(count.ripeness for count in counts),
        fruit_grams={variety: record.notes.grams_of(variety) for _, variety in season.groups},
        calibrated=[factor.title for factor in calibration.best] if calibration else [],
        has_rows=bool(record.rows),
        farm=_house_line(season, farm, [visit for own in visits for visit in own]),
        houses=[_house_line(season, *each) for each in zip(houses, visits, strict=True)],
        rows=sorted(rows, key=lambda row: (not row.in_totals, -(row.ready_share or 0))),
        plots=[line for own in visits for visit in own for line in plot_lines(season, visit)],
        weeks=weeks,
        chart=chart({week.date: week.stages for week in weeks}, season.stages),
        failed=[filming_line(season, each) for each in record.listed if each.problem],
        warnings=list(in_words(season.doubts() | _gaps(season, houses, figures))),
    )


def filming_line(season: Season, filming: Filming) -> FilmingLine:
    count = filming.count
    total = sum(count.stages.values()) if count else None
    return FilmingLine(
        **{name: getattr(filming, name) for name in ("name", "video", "house", "row", "side")},
        date=filming.date,
        total=total,
        ready_share=season.record.ready_share(count) if count and count.complete else None,
        complete=bool(count and count.complete),
        doubtful=count.doubtful if count else 0,
        reviewed=bool(count and count.reviewed),
        warnings=count.warnings if count else (),
        problem=filming.problem,
    )


def _ready_words(rule: Harvest, cuts: Cuts | None) -> str:
    if cuts and rule.ripeness in cuts.values:
        name = cuts.class_at(cut_of(rule) or 0)
        return name if name == cuts.classes[-1] else f"{name} or riper"
    return rule.words


def _house_line(season: Season, total: Total[Figure], visits: Sequence[Visit]) -> HouseLine:
    found = total.estimates
    has_ripeness = all(season.tells_ripeness(visit) for visit in visits)
    has_share = has_ripeness and TOTAL in found and found[TOTAL].value
    by_stage = {name[0]: each for name, each in found.items() if isinstance(name, tuple)}
    return HouseLine(
        **{name: getattr(total, name) for name in ("house", "variety", "rows", "filmed")},
        stages={name: amount for name, each in by_stage.items() if (amount := _amount(each))},
        classes={c.name: round(e.value, 3) for c, e in found.items() if isinstance(c, Class)},
        total=_amount(found.get(TOTAL)),
        per_stem=_amount(total.per_stem(TOTAL)),
        per_m2=_amount(total.per_m2(TOTAL)),
        ready_share=found[READY].value / sum(e.value for e in by_stage.values())
        if has_share
        else None,
        ready=_amount(found.get(READY)) if has_ripeness else None,
        kg=_amount(found.get(KG)),
        kg_per_m2=_amount(total.per_m2(KG)),
    )


def _row_line(season: Season, row: Row, figures: Figures) -> RowLine:
    if row.key not in season.visits:
        return RowLine(**dict(row))
    visit, *earlier = season.visits[row.key]
    found = figures(visit.shown)
    shares = [_share(season, visit, found)]
    shares += [_share(season, each, figures(each.whole)) for each in earlier[:EARLIER]]
    target = season.record.rule_for(visit.shown[0][0]).share
    return RowLine.model_construct(
        **dict(row),
        date=visit.sides[0][0].date and visit.day,
        filmings=[filming_line(season, filming) for filming in visit.filmings],
        stages={name[0]: each.value for name, each in found.items() if isinstance(name, tuple)},
        total=_amount(found[TOTAL]),
        kg=_amount(found.get(KG)) if visit.whole else None,
        ready_share=shares[0],
        verdict=None if shares[0] is None else shares[0] >= target,
        earlier_shares=[share for share in shares[:0:-1] if share is not None],
        in_totals=row.key in season.current,
    )


def _share(season: Season, visit: Visit, found: dict[Figure, Estimate]) -> float | None:
    """None where the visit cannot tell how ripe its row is."""
    if not visit.whole or not season.tells_ripeness(visit):
        return None
    total = sum(each.value for name, each in found.items() if isinstance(name, tuple))
    return round(found[READY].value / total, 9) if total else None


def _weeks(season: Season) -> list[Week]:
    """A house that was not filmed in a week keeps its last count, so that it makes no dip."""
    weeks = []
    last: dict[Group, tuple[datetime.date, dict[str, float]]] = {}
    for week in week_sums(season):
        last |= {group: (week.date, sums) for group, sums in week.groups}
        recent = [own for then, own in last.values() if (week.date - then).days <= CURRENT_DAYS]
        stages = {s: round(sum(own.get(s, 0) for own in recent), 2) for s in season.stages}
        weeks.append(Week(date=week.date, filmed=week.filmed, stages=stages))
    return weeks


def _gaps(
    season: Season, houses: Sequence[Total[Figure]], figures: Figures
) -> dict[str, list[str]]:
    record, current = season.record, season.current.values()
    calibrations = record.notes.calibrations
    latest = [filming for visit in season.latest.values() for filming in visit.filmings]
    return {
        "Without a row, and so in no total": [each.video for each in season.unplaced if each.count],
        "Not filmed, and so in no total": [
            title((each.house, each.variety)) for each in houses if current and not each.filmed
        ],
        "Counted in part only, and so in no total": [
            each.video for each in latest if each.count and not each.count.complete
        ],
        "Counted without ripeness, and so judged by stage": [
            visit.row.title
            for visit in current
            for count, _ in visit.whole[:1]
            if record.rule_for(count).ripeness is not None and not count.ripeness
        ],
        "Plots are in metres, so give the length of": [
            record.row_of(each).title
            for each in latest
            if record.plots_of(each) and not record.length_of(each)
        ],
        "Calibrate again, since another model or release counted these": [
            visit.row.title
            for visit in current
            if calibrations and not all(figures.calibration_for(count) for count, _ in visit.whole)
        ],
    }


def _amount(estimate: Estimate | None) -> Amount | None:
    if estimate is None:
        return None
    low, high = (None if math.isnan(each) else round(each, 3) for each in estimate[1:])
    return Amount(round(estimate.value, 3), low, high)
