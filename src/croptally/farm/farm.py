"""A farm's folder, to read and to tell things to. The command line and the app go through this."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from croptally.core.errors import InputError, RunError, check_positive, describe
from croptally.farm import picks, store
from croptally.farm.archive import archive_past
from croptally.farm.following import follow_season
from croptally.farm.measures import on_a_step, start_of
from croptally.farm.overview import write_overview
from croptally.farm.plots import take_plots
from croptally.farm.records import Record, cut_of, spelling
from croptally.farm.runs import changing, read_record
from croptally.farm.season import Season
from croptally.farm.sheet import Description
from croptally.farm.summary import Summary, summarise
from croptally.farm.table import FarmRow, check_farm_folder, farm_rows, table_lines, write_table
from croptally.runs.cuts import DEFAULT_CUTS, Cuts, checked_cuts
from croptally.runs.harvest import Harvest
from croptally.runs.plots import Plots

if TYPE_CHECKING:
    from croptally.farm.forecast.outlook import Forecast
    from croptally.farm.job import Outcome

LOCK, FILES_LOCK = ".farm.lock", ".table.lock"  # of a count, and of the table and the overview


@dataclass(frozen=True, eq=False)
class Farm:
    """A farm as it was when it was read. A change gives the farm as it is then."""

    recent: Season  # perhaps without its archived filmings
    given_names: frozenset[str] = frozenset()
    outcomes: Mapping[str, Outcome] = field(default_factory=dict)
    unused: tuple[str, ...] = ()  # what was given and was of no use, and why
    earlier_table: Path | None = None  # where a table that the user had changed was copied to

    @property
    def folder(self) -> Path:
        return self.recent.folder

    @property
    def stages(self) -> tuple[str, ...]:
        return self.recent.stages

    @cached_property
    def season(self) -> Season:
        recent = self.recent
        return recent if recent.is_read else Season(self.folder, recent.record.whole())

    @cached_property
    def rows(self) -> tuple[FarmRow, ...]:
        """The lines of counts.csv: one for each filming of the season."""
        return self.recent_rows if self.recent.is_read else self._rows_of(self.season)

    @cached_property
    def recent_rows(self) -> tuple[FarmRow, ...]:
        return self._rows_of(self.recent)

    def _rows_of(self, season: Season) -> tuple[FarmRow, ...]:
        return tuple(
            replace(row, skipped=not done.counted, replaced=done.replaced)
            if (done := self.outcomes.get(row.name))
            else row
            for row in farm_rows(season)
        )

    @property
    def given(self) -> list[FarmRow]:
        """Those whose videos `count_farm` was given."""
        are_recent = self.given_names <= self.recent.record.filmings.keys()
        rows = self.recent_rows if are_recent else self.rows
        return [row for row in rows if row.name in self.given_names]

    @property
    def complete(self) -> bool:
        return all(row.complete for row in self.given or self.rows)

    @cached_property
    def summary(self) -> Summary:
        """Totals by house and variety, the rows' latest counts, and the trend."""
        return summarise(self.recent)

    def forecast(self) -> Forecast:
        """The kg of the next four weeks, from the picks and the counts."""
        from croptally.farm.outlook import forecast_season

        return forecast_season(self.season)

    def update(
        self,
        *,
        sheet: str | Path | None = None,
        picks: str | Path | None = None,
        plots: Plots | None = None,
        cuts: Cuts | None = None,
        ready: Sequence[str] = (),
        ready_ripeness: float | str | None = None,
        ready_share: float | None = None,
        fruit_grams: float | Mapping[str, float] | None = None,
        reports: bool = True,
    ) -> Farm:
        """Take in a sheet of rows or videos, of picks or of plots, or a new harvest rule.

        `fruit_grams` is one weight, or one by variety. If anything is refused, nothing changes.
        Without `reports`, the runs' own files follow only at the next count.
        """
        check_farm_folder(self.folder)
        description = Description(Path(sheet)) if sheet else None
        unused: list[str] = []
        with changing(self.folder) as record:
            if description:
                description.apply(record, {})
                unused += description.unused
            if picks:
                unused += _take_picks(Path(picks), Season(self.folder, record))
            if plots is not None:
                latest = Season(self.folder, record).latest.values()
                take_plots(record, plots, [each for visit in latest for each in visit.filmings])
            if cuts:
                set_cuts(record, cuts)
            if ready or ready_share is not None or ready_ripeness is not None:
                set_harvest(record, self.stages, ready, ready_share, ready_ripeness)
            if fruit_grams is not None:
                weights = fruit_grams if isinstance(fruit_grams, Mapping) else {"": fruit_grams}
                set_fruit_grams(Season(self.folder, record), weights)
        season = Season(self.folder, record)
        if reports and os.access(self.folder, os.W_OK):
            with suppress(Timeout), FileLock(self.folder / LOCK, 0):  # or that count will do it
                season, faults = follow_season(season)
                unused += faults
        return Farm(season, unused=tuple(unused)).written()

    def write_workbook(self, path: str | Path) -> None:
        """An Excel file of the houses, the rows, the forecast, the picks and every filming."""
        from croptally.farm.workbook import write_workbook

        write_workbook(Path(path), self)

    def written(self) -> Farm:
        """Write the table, the map and the overview again."""
        check_farm_folder(self.folder)
        with FileLock(self.folder / FILES_LOCK):
            lines = table_lines(self.recent, self.recent_rows)
            archive_past(self.recent, lines)
            write_overview(self.folder, self.summary)
            try:
                kept = write_table(self.folder, lines, self.stages)
            except PermissionError as error:  # on Windows, while Excel has it open
                cause = f"{describe(error)}; close it, and it is written at the next count"
                return replace(self, unused=(*self.unused, cause))
        farm = replace(self, earlier_table=kept)
        vars(farm).update(recent_rows=self.recent_rows, summary=self.summary)
        return farm


def open_farm(folder: str | Path) -> Farm:
    """The farm that `count_farm` or the app keeps in a folder, with every correction in it."""
    if not store.is_farm_folder(Path(folder)):
        raise RunError(
            f"{folder}: not a farm; make one with `croptally count VIDEOS --out {folder}`"
        )
    return Farm(Season(Path(folder), read_record(Path(folder))))


def set_harvest(
    record: Record,
    stages: Collection[str],
    ready: Iterable[str] = (),
    share: float | None = None,
    ripeness: float | str | None = None,
) -> None:
    """Change what is given. `ripeness` is a cut or a class, and stages without one end its use."""
    wanted = {name.strip().casefold() for name in ready}
    if unknown := wanted - {stage.casefold() for stage in stages}:
        raise InputError(f"'{min(unknown)}' is not one of the stages: {', '.join(stages)}")
    if share is not None and not 0 < share <= 1:
        raise InputError(f"the ready share must be above 0 and at most 1 (0.7 is 70%), not {share}")
    before = record.rule
    if isinstance(ripeness, str):
        ripeness = start_of(record.notes.cuts or DEFAULT_CUTS, ripeness)
        record.notes = record.notes.but(cuts=record.notes.cuts or DEFAULT_CUTS)
    elif ripeness is None:
        ripeness = None if wanted else cut_of(before)
    elif not 0 <= ripeness <= 1:
        raise InputError(f"a ripeness is from 0 to 1 (0.7 is 70%), not {ripeness}")
    rule = Harvest(
        stages=tuple(stage for stage in stages if stage.casefold() in wanted) or before.stages,
        share=share or before.share,
        ripeness=ripeness and on_a_step(ripeness),
    )
    record.notes = record.notes.but(harvest=rule)


def set_cuts(record: Record, cuts: Cuts) -> None:
    """The farm's classes of ripeness. A rule that picks from one of them moves with its cut."""
    classes, values = checked_cuts(*cuts)
    old, new = record.notes.cuts, Cuts(classes, tuple(map(on_a_step, values)))
    record.notes = record.notes.but(cuts=new)
    cut = record.notes.harvest and cut_of(record.notes.harvest)
    if old and cut in old.values and (name := old.class_at(cut or 0)) in classes:
        set_harvest(record, (), ripeness=name)


def set_fruit_grams(season: Season, weights: Mapping[str, float | None]) -> None:
    """A weight under "" is for every variety that is not named with it. None forgets one."""
    notes, varieties = season.record.notes, {spelling(each): each for _, each in season.groups}
    known = {} if "" in weights else {each: notes.grams_of(each) for each in varieties.values()}
    for name, grams in weights.items():
        check_positive("a fruit's weight", grams)
        if name and spelling(name) not in varieties:
            raise InputError(f"'{name}' is not one of the farm's varieties")
        known[name and varieties[spelling(name)]] = grams
    season.record.notes = notes.but(fruit_grams={name: g for name, g in known.items() if g})


def _take_picks(path: Path, season: Season) -> list[str]:
    found, unused = picks.read_picks(path, season.record, season.groups)
    picks.store_picks(season.record, found)
    return unused
