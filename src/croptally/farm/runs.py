"""Keeping the record in step with the runs in a farm's folder."""

import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from croptally.core.errors import CroptallyError, describe
from croptally.farm import measures, store, version_1
from croptally.farm.dates import day_on_the_farm
from croptally.farm.records import Count, Filming, Part, Record, digest_of
from croptally.report.facts import noun
from croptally.review.session import is_labelling
from croptally.runs import layout
from croptally.runs.doubt import DOUBTFUL_BELOW, certainty
from croptally.runs.harvest import HARVEST, read_harvest
from croptally.runs.records import Result
from croptally.runs.run import Run, Tally, open_run


def read_record(folder: Path, unchecked: Collection[str] = (), whole: bool = True) -> Record:
    """The record, with the corrections and counts that were made since it was stored.

    The runs named in `unchecked` are taken to be as they were.
    """
    record = store.load(folder, whole)
    if news := _news(folder, record, unchecked):
        with store.editing(folder, whole) as record:
            _take_in(folder, record, news)
    return record


@contextmanager
def changing(folder: Path, unchecked: Collection[str] = (), whole: bool = True) -> Iterator[Record]:
    # This is slow, so other writers are not kept waiting for it.
    news = _news(folder, store.load(folder, whole), unchecked)
    with store.editing(folder, whole) as record:
        _take_in(folder, record, news)
        yield record


def filming_of(run: Run) -> Filming:
    """All that a run tells of itself."""
    footage = run.result.footage
    content, marked, _ = run.result.fingerprint.partition(":")
    digests = content.split("+") if marked else [""]
    return Filming(
        name=run.folder.name,
        parts=tuple(Part(digest=d, path=footage.location, typed=footage.name) for d in digests),
        date=day_on_the_farm(footage.recorded, footage.longitude, Path(footage.name)),
        recorded=footage.recorded,
        aside="" if run.result.fingerprint else "single",
        run=_count_of(run),
    )


def _count_of(run: Run) -> Count:
    result, rule = run.result, read_harvest(run)
    cut = rule.ripeness
    if isinstance(cut, str):
        cut = measures.start_of(run.cuts, cut) if run.cuts else None
    return Count(
        stamp=None,
        fingerprint=result.fingerprint,
        created=result.created,
        model=result.model.name if result.model else None,
        noun=noun(result),
        counted_by=_counted_by(result),
        settings=digest_of([json.dumps(result.settings)]),
        fps=result.footage.frames / (result.footage.seconds or 1),
        stages=run.stages,
        uncorrected=Tally(result, result.organs).stages if run.organs != result.organs else None,
        ranges=run.ranges,
        total_range=run.total_range,
        complete=run.complete,
        reviewed=(run.folder / layout.CORRECTIONS).exists(),
        doubtful=sum(certainty(organ, result.stages) < DOUBTFUL_BELOW for organ in run.organs),
        warnings=tuple(map(str, run.warnings)),
        harvest=rule,
        metres=result.row_metres,
        latitude=result.footage.latitude,
        longitude=result.footage.longitude,
        cut=cut,
        ripeness=measures.ripeness_histograms(run),
        millilitres=measures.mean_millilitres(run),
        plots=measures.plot_counts(run, rule),
        heading=measures.heading(result.organs),
    )


def _counted_by(result: Result) -> str:
    # Without defaults, so that a field that a later release adds to cards changes nothing.
    card = result.model and result.model.model_dump(
        mode="json", exclude_defaults=True, exclude={"ready"}
    )
    facts = [card, result.stages, result.settings["method"]]
    # A new release counts differently with the same model. Those of 0.1 did not yet say so.
    if (release := result.version.split(".")[:2]) != ["0", "1"]:
        facts.append(release)
    return digest_of([json.dumps(facts, sort_keys=True)])


def _news(
    folder: Path, record: Record, unchecked: Collection[str] = ()
) -> dict[str, Filming | str | None]:
    """By name, each run that is new or changed, why it cannot be read, or None if it is gone."""
    news: dict[str, Filming | str | None] = {}
    here = os.listdir(folder) if folder.is_dir() else ()  # noqa: PTH208 (paths are slow to make)
    archived = archive.filmings if (archive := record.unread_archive) else {}
    for name in sorted({*here, *record.names}.difference(unchecked)):
        stamp = _stamp(f"{folder}/{name}")
        if name in archived:
            if stamp == archived[name].stamp:
                continue
            record.recall()
        known = record.filmings.get(name)
        if stamp == (known.run.stamp if known and known.run else None):
            continue
        try:
            run = open_run(folder / name) if stamp else None
            found = filming_of(run) if run and not is_labelling(run.result) else None
            news[name] = found and found.but(run=found.run and found.run.but(stamp=stamp))
        except (CroptallyError, OSError) as error:
            if known and known.problem != describe(error):
                news[name] = describe(error)
    return news


def _stamp(run: str) -> str | None:
    parts: list[str] = []
    for name in layout.RESULT, layout.CORRECTIONS, HARVEST:
        try:
            status = os.stat(f"{run}/{name}")  # noqa: PTH116
        except OSError:
            if not parts:
                return None
        else:
            parts.append(f"{status.st_size}-{status.st_mtime_ns}")
    return " ".join(parts)


def _take_in(folder: Path, record: Record, news: dict[str, Filming | str | None]) -> None:
    strangers = []
    if (archive := record.unread_archive) and not news.keys().isdisjoint(archive.filmings):
        record.recall()
    for name, found in news.items():
        known = record.filmings.get(name)
        if known and known.aside == "single":
            del record.filmings[name]
            known = None
        if not known:
            strangers += [found] if isinstance(found, Filming) else []
        elif isinstance(found, Filming):
            back = "" if known.aside == "gone" else known.aside
            record.change(known, run=found.run, problem="", aside=back)
        elif found or (folder / name).exists():  # damaged, or being replaced just now
            record.change(known, run=None, problem=found or "")
        else:
            last_seen = known.run and known.run.but(stamp=None)
            record.change(known, aside=known.aside or "gone", run=last_seen)
    if strangers:
        _adopt(folder, record, strangers)


def _adopt(folder: Path, record: Record, strangers: list[Filming]) -> None:
    """Runs that the record lacks: a version 1 farm's, and those that were renamed or copied."""
    record.recall()
    owners = {_fingerprint(each): each for each in record.filmings.values() if each.run}
    described = version_1.describe(folder, record, [each for each in strangers if not each.aside])
    # Of equal runs, the one that holds a reviewer's work stands.
    for filming in sorted(described, key=lambda each: not (each.run and each.run.reviewed)):
        owner = owners.get(_fingerprint(filming))
        if owner and owner.aside == "gone":
            del record.filmings[owner.name]
            filming = owner.but(name=filming.name, run=filming.run, aside="")
        elif owner:
            record.change(filming, aside="copy")
            continue
        owners[_fingerprint(filming)] = record.change(filming)
    record.filmings |= {each.name: each for each in strangers if each.aside}


def _fingerprint(filming: Filming) -> str:
    return filming.run.fingerprint if filming.run else ""
