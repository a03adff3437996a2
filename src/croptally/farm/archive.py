"""Putting a season's old weeks away, so that a new week need not read them.

The record keeps every filming. Its archive adds what the old ones come to in the table and in the
trend. That holds while they and their `_basis` are unchanged, and is worked out again otherwise.
"""

import datetime
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from statistics import median_low

from croptally.core.version import VERSION
from croptally.farm import store
from croptally.farm.figures import EARLIER
from croptally.farm.records import Archive, Archived, Filming, Line, Record, digest_of
from croptally.farm.season import Season, Visit, monday_of
from croptally.farm.totals import week_sums


def recent_season(folder: Path, record: Record) -> Season:
    """Its summary is the whole season's. Where the archive no longer holds, it is whole."""
    season = Season(folder, record)
    if (archive := record.unread_archive) and archive.basis != _basis(season, archive.before):
        return Season(folder, record.whole())
    return season


def archive_past(season: Season, lines: Mapping[str, Line]) -> None:
    """`lines` are those of its table. Nothing is stored if the record has changed meanwhile."""
    archive = _archive_of(season, lines)
    if archive != season.record.archive:
        with store.editing(season.folder, season.is_read) as record:
            if record == season.record:
                record.archive = archive


def _archive_of(season: Season, lines: Mapping[str, Line]) -> Archive | None:
    record, earlier = season.record, season.record.unread_archive
    if not (record.rows and season.latest):
        return earlier
    # The median, so that one mistyped year does not put the present into the past.
    before = monday_of(median_low(visit.day for visit in season.latest.values()))
    before = max(before, earlier.before) if earlier else before
    old = {
        filming.name: Archived(filming.run.stamp, filming.content, lines[filming.name])
        for key, visits in season.visits.items()
        for filming in _old(season.by_row[key], visits, before)
        if filming.run
    }
    rest = {name: filming for name, filming in record.filmings.items() if name not in old}
    recent = Season(season.folder, replace(record, filmings=rest))
    if not (old and recent.stages == season.stages and recent.record.rule == record.rule):
        return earlier
    return Archive(
        before=before,
        basis=_basis(recent, before),
        weeks=tuple(week for week in week_sums(season) if week.date < before),
        filmings=(earlier.filmings if earlier else {}) | old,
    )


def _old(filmings: list[Filming], visits: list[Visit], before: datetime.date) -> list[Filming]:
    """Of one row. The visits that the page shows stay, and at least one from before the date."""
    kept = max(1 + EARLIER, 1 + sum(visit.day >= before for visit in visits))
    if not (visits[kept:] and all(f.date and f.content and not f.problem for f in filmings)):
        return []
    last, shown = visits[kept].day, {f.name for visit in visits[:kept] for f in visit.filmings}
    return [f for f in filmings if f.date and f.date <= last and f.name not in shown]


def _basis(recent: Season, before: datetime.date) -> str:
    """A digest of all that the archive depends on, other than its own filmings."""
    record = recent.record
    rule = recent.stages, record.rule.model_dump_json(), bool(record.notes.harvest)
    rows = (row.model_dump_json() for row in record.rows.values())
    past = (
        (key, len(visits) > EARLIER, visit.day, f.name, f.side, f.date, f.run and f.run.stamp)
        for key, visits in recent.visits.items()
        for visit in visits
        if visit.day < before
        for f in visit.filmings
    )
    return digest_of([VERSION, ascii(rule), *rows, *sorted(map(ascii, past))])
