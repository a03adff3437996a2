"""Bringing a row's length, its plots and the harvest rule into runs, with no new count."""

from collections.abc import Collection
from typing import NamedTuple

from croptally.core.errors import CroptallyError, describe
from croptally.core.progress import Progress, silent
from croptally.farm.archive import recent_season
from croptally.farm.plots import plots_as_walked
from croptally.farm.records import Count, Filming, Record, applied
from croptally.farm.runs import read_record
from croptally.farm.season import Season
from croptally.review.session import rebuild
from croptally.runs.harvest import Harvest, read_harvest
from croptally.runs.records import Plot
from croptally.runs.run import Run, open_run


class Facts(NamedTuple):
    """What the farm knows of a run. None leaves the run's own."""

    metres: float | None
    harvest: Harvest | None
    plots: tuple[Plot, ...] | None = None


def facts_before_counting(record: Record, filming: Filming) -> Facts:
    """Its plots wait until the count shows which way it was walked."""
    return Facts(record.length_of(filming), record.notes.harvest)


def follow(run: Run, facts: Facts) -> None:
    own = read_harvest(run)
    rule = applied(facts.harvest, run.stages, own)
    metres = None if facts.metres == run.result.row_metres else facts.metres
    plots = None if facts.plots == run.result.plots else facts.plots
    if rule != own:
        rebuild(run.folder, rule.stages, rule.share, ready_ripeness=rule.ripeness)
    if metres or plots is not None:
        rebuild(run.folder, row_length=metres, plots=plots)


def follow_season(
    season: Season, given: Collection[str] = (), progress: Progress = silent
) -> tuple[Season, list[str]]:
    """For each row's latest filmings, and those given. Returns the season then, and any faults."""
    latest = {each.name: each for visit in season.latest.values() for each in visit.filmings}
    filmings = latest | {each.name: each for each in season.record.listed if each.name in given}
    lagging, faults = [], []
    for filming in filmings.values():
        if count := filming.count:
            metres, harvest, _ = facts_before_counting(season.record, filming)
            facts = Facts(metres, harvest, plots_as_walked(season, filming) if metres else None)
            lagging += [(filming, facts)] * _lags(count, facts)
    for done, (filming, facts) in enumerate(lagging, 1):
        try:
            follow(open_run(season.folder / filming.name), facts)
        except (CroptallyError, OSError) as error:
            faults.append(f"{filming.video}: its report was not updated ({describe(error)})")
        progress("Updating reports", done, len(lagging))
    if lagging:
        season = recent_season(season.folder, read_record(season.folder, whole=season.is_read))
    return season, faults


def _lags(count: Count, facts: Facts) -> bool:
    return (
        facts.metres != count.metres
        or applied(facts.harvest, count.stages, count.harvest) != count.harvest
        or facts.plots not in (None, tuple(each.plot for each in count.plots))
    )
