"""Counting a farm's new videos, on this machine or on a Dask cluster."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Unpack

from filelock import FileLock, Timeout

from croptally.core.errors import InputError, RunError, check_positive
from croptally.core.files import make_folder
from croptally.core.progress import Progress, silent
from croptally.counting.settings import Choices, CountSettings, choose_settings, showing_choices
from croptally.detection.catalogue import AUTO
from croptally.farm import inputs as finding
from croptally.farm import store
from croptally.farm.archive import recent_season
from croptally.farm.farm import LOCK, Farm, set_harvest
from croptally.farm.following import follow_season
from croptally.farm.job import Outcome
from croptally.farm.plan import Order
from croptally.farm.plots import take_plots
from croptally.farm.records import Record
from croptally.farm.runs import changing, read_record
from croptally.farm.season import Season
from croptally.farm.sheet import Description
from croptally.farm.table import check_farm_folder
from croptally.farm.walks import join_walks
from croptally.farm.workers import locally, on_cluster
from croptally.runs.plots import Plots

LOCK_SECONDS = 2  # long enough for the system to notice that a killed count has gone
TASK = "Counting videos"


@showing_choices
def count_farm(
    inputs: str | Path | Iterable[str | Path],
    out: str | Path,
    model: str | Path = AUTO,
    *,
    sheet: str | Path | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    video: bool = False,
    fps: float | None = None,
    row_length: float | None = None,
    plots: Plots | None = None,
    ready: Sequence[str] = (),
    overwrite: bool = False,
    recount: bool = False,
    settings: CountSettings | None = None,
    progress: Progress = silent,
    **choices: Unpack[Choices],
) -> Farm:
    """Add videos to the farm in `out`, count the new ones, and write its table and overview.

    A video that cannot be counted is listed with its problem, and the rest go on. Local workers
    are spawned processes, so a script calls this under `if __name__ == "__main__":`.
    """
    out = Path(out)
    check_farm_folder(out)
    check_positive("the row length", row_length)
    paths = [Path(path) for path in ([inputs] if isinstance(inputs, str | Path) else inputs)]
    videos, passed_over = finding.find_videos(paths)
    if not videos:
        raise InputError("no videos were given")
    description = Description(Path(sheet)) if sheet else None
    order = Order.of(model, choose_settings(settings, **choices), fps, video, overwrite, recount)
    with _counting(out, LOCK_SECONDS):
        videos = finding.with_digests(videos, out, progress)
        digests = {each.digest for each in videos}
        with changing(out, whole=bool(ready)) as record:
            order.remember_model(record)
            new = finding.register(out, record, videos, fps)
            for name in _names(record, digests):
                filming = record.filmings[name]
                record.change(filming, confirmed=True, metres=row_length or filming.metres)
            if description:
                description.apply(record, {each.path: each.digest for each in videos})
            finding.replace_changed(record, new)
            if plots is not None:
                take_plots(record, plots, [record.filmings[n] for n in _names(record, digests)])
            if ready:
                set_harvest(record, order.stages(record), ready)
            for name in _names(record, digests) if recount else ():
                record.change(record.filmings[name], unsettled=True)
        given = _names(record := join_walks(out), digests)
        season = recent_season(out, record)
        outcomes = _work(season, order, given, workers, cluster, progress)
        unused = (*passed_over, *(description.unused if description else ()))
        farm = _finished(season, given, outcomes, progress, unused)
        if farm.given and all(row.problem for row in farm.given):
            others = "; no other video was counted" * (len(farm.given) > 1)
            raise InputError(farm.given[0].problem + others)
        return farm.written()


def count_waiting(
    folder: str | Path, model: str | Path = AUTO, progress: Progress = silent
) -> Farm:
    """Count the filmings that the farm has been told of, once any other count has ended."""
    folder, order = Path(folder), Order.of(model, CountSettings())
    with _counting(folder, -1):
        with changing(folder, whole=False) as record:
            order.remember_model(record)
        season = recent_season(folder, join_walks(folder))
        given = [each.name for each in season.waiting]
        outcomes = _work(season, order, given, None, None, progress)
        return _finished(season, given, outcomes, progress).written()


@contextmanager
def _counting(folder: Path, wait_seconds: float) -> Iterator[None]:
    """One count at a time. A refusal leaves no farm where there was none."""
    was_farm, made = store.is_farm_folder(folder), make_folder(folder)
    try:
        with FileLock(folder / LOCK, wait_seconds):
            yield
    except Timeout:
        raise RunError(f"{folder}: another count is writing there; wait for it to end") from None
    except InputError:
        if not was_farm and not any(each.run for each in read_record(folder).listed):
            for name in store.RECORD, LOCK:
                (folder / name).unlink(missing_ok=True)
            with suppress(OSError):  # it holds something
                for each in made:
                    each.rmdir()
        raise


def _names(record: Record, digests: set[str]) -> list[str]:
    record.recall_videos(digests)
    return [f.name for f in record.listed if any(part.digest in digests for part in f.parts)]


def _work(
    season: Season,
    order: Order,
    given: list[str],
    workers: int | None,
    cluster: str | None,
    progress: Progress,
) -> dict[str, Outcome]:
    """In rounds, since a new row's first filming chooses the model for its others."""
    outcomes: dict[str, Outcome] = {}
    while True:
        tasks, later, refused = order.plan(season, given, outcomes)
        outcomes |= {each.name: each for each in refused}
        if not tasks:
            return outcomes
        total = len(outcomes) + len(tasks) + later
        progress(TASK, len(outcomes), total)
        with closing(on_cluster(tasks, cluster) if cluster else locally(tasks, workers)) as done:
            for outcome in done:
                outcomes[outcome.name] = outcome
                progress(TASK, len(outcomes), total)
        if not later:
            return outcomes
        record = read_record(season.folder, _untouched(season, given), season.is_read)
        season = recent_season(season.folder, record)


def _untouched(season: Season, given: list[str]) -> set[str]:
    """Past runs, which were checked when the count began."""
    return set(season.past).difference(given)


def _finished(
    before: Season,
    given: list[str],
    outcomes: dict[str, Outcome],
    progress: Progress,
    unused: Sequence[str] = (),
) -> Farm:
    folder, notes = before.folder, list(unused)
    with changing(folder, _untouched(before, given), before.is_read) as record:
        for filming in (record.filmings[name] for name in outcomes if name in record.filmings):
            cause = outcomes[filming.name].problem.removeprefix(f"{filming.parts[0].path}: ")
            if cause and filming.count:
                notes.append(f"{filming.video}: keeps its earlier count ({cause})")
            elif cause:
                record.change(filming, problem=f"{filming.video}: {cause}")
            elif outcomes[filming.name].counted and filming.run_is_of_its_parts:
                record.change(filming, problem="", outdated=None)
    season, faults = follow_season(recent_season(folder, record), frozenset(given), progress)
    return Farm(season, frozenset(given), outcomes, (*notes, *faults))
