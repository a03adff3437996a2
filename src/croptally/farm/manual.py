"""Pairing the lines of a sheet of manual counts with filmings, and its columns with stages."""

import datetime
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from croptally.core.errors import InputError, RunError
from croptally.farm import units
from croptally.farm.records import Count, Filming, Record, cut_of, spelling
from croptally.farm.rows import PLACE, Rows
from croptally.farm.runs import filming_of, read_record
from croptally.farm.season import SIDE_DAYS, Season, Visit, Weighted
from croptally.farm.sheet import COLUMNS, FILE_COLUMNS, KEYS, Names
from croptally.farm.store import is_farm_folder
from croptally.media.photos import natural_key
from croptally.review.session import is_labelling
from croptally.runs.harvest import Harvest
from croptally.runs.layout import REPLACED, RESULT
from croptally.runs.run import open_run
from croptally.tables.sheets import Sheet, fold, read_sheet

Runs = str | Path | Iterable[str | Path]
_FILLERS = {"weight", "harvest", "harvested", "yield", "count", "manual", "in", "picked"}


@dataclass(frozen=True)
class Measured:
    """What one line of manual figures is set against."""

    name: str  # of the runs
    counts: Weighted
    visit: Visit | None


class Quantity(NamedTuple):
    column: str
    unit: Literal["organs", "kg"]
    stages: tuple[str, ...]  # which it measures
    values: units.Values
    ripeness: float | None = None  # a cut, in place of the stages


def find_seasons(folders: Runs) -> list[Season]:
    """The farms and runs in or under these folders, without drafts and replaced runs.

    A farm's run that is given by itself keeps its row, but brings no other rows with it.
    """
    farms: dict[Path, Path] = {}
    loose: defaultdict[Path, dict[str, Path]] = defaultdict(dict)
    for folder in [folders] if isinstance(folders, str | Path) else folders:
        found = sorted(_farms_and_runs(Path(folder)), key=natural_key)
        if not found and not (Path(folder).is_file() or Path(folder).name == REPLACED):
            raise RunError(f"{folder}: holds no run")
        for path in found:
            if is_farm_folder(path):
                farms.setdefault(path.resolve(), path)
            else:
                loose[path.resolve().parent].setdefault(path.resolve().name, path)
    seasons = [Season(folder, _with_single_runs(read_record(folder))) for folder in farms.values()]
    seasons += [_of_runs(parent, runs) for parent, runs in loose.items() if parent not in farms]
    if not any(filming.count for season in seasons for filming in season.record.listed):
        raise RunError(f"{folders}: holds no run")
    return seasons


def _farms_and_runs(folder: Path) -> Iterator[Path]:
    for parent, children, files in os.walk(folder):
        children[:] = [name for name in children if name != REPLACED and name[0] != "."]
        if RESULT in files:
            children.clear()
            yield Path(parent)
        elif is_farm_folder(Path(parent)):
            children[:] = [name for name in children if not Path(parent, name, RESULT).exists()]
            yield Path(parent)


def _with_single_runs(record: Record) -> Record:
    for filming in [each for each in record.filmings.values() if each.aside == "single"]:
        record.change(filming, aside="")
    return record


def _of_runs(parent: Path, folders: dict[str, Path]) -> Season:
    farm = _with_single_runs(read_record(parent)) if is_farm_folder(parent) else Record()
    record = Record(notes=farm.notes)
    for name, folder in folders.items():
        if name in farm.filmings:
            record.change(farm.filmings[name], name=folder.as_posix())
        elif not is_labelling((run := open_run(folder)).result):
            record.change(filming_of(run), name=folder.as_posix(), aside="")
    keys = {(each.house, each.row) for each in record.listed}
    record.rows = {key: row for key, row in farm.rows.items() if key in keys}
    return Season(Path(), record, is_whole=False)


def run_names(season: Season, filmings: Iterable[Filming]) -> str:
    return " + ".join((season.folder / each.name).as_posix() for each in filmings)


def pair_lines(table: str | Path, seasons: Sequence[Season]) -> tuple[Sheet, list[Measured]]:
    """A sheet that names videos or rows, and what each of its lines names."""
    sheet = read_sheet(Path(table), KEYS)
    if not sheet.lines:
        raise InputError(f"{table}: has headings but no rows")
    cells = [sheet.texts(sheet.find(*COLUMNS[field])) for field in ("house", "side")]
    days = sheet.dates(sheet.find(*COLUMNS["date"])) if _is_by_row(sheet, seasons) else None
    videos = Names(_aliases(seasons))
    rows = [(season, Rows(season.record)) for season in seasons if days]
    paired: dict[str, Measured] = {}
    for line, (name, house, side) in enumerate(zip(sheet.texts(sheet.key), *cells, strict=True)):
        try:
            found = [
                _of_row(season, season.visits.get(row.key, []), side, days[line])
                for season, known in rows
                if days and (row := known.find(house, name))
            ] or [_of_video(seasons[index], run) for index, run in videos.find(name)]
            if len(found) != 1:
                many = f"'{name}' fits {len(found)} videos; give its folder too"
                raise InputError(many if found else f"no run was counted from '{name}'")
            if paired.setdefault(found[0].name, found[0]) is not found[0]:
                raise InputError(f"'{name}' is listed twice")
        except InputError as error:
            raise sheet.fault(line, str(error)) from None
    return sheet, list(paired.values())


def _is_by_row(sheet: Sheet, seasons: Sequence[Season]) -> bool:
    return sheet.key not in FILE_COLUMNS and any(season.record.rows for season in seasons)


def _aliases(seasons: Sequence[Season]) -> Iterator[tuple[str, tuple[int, str]]]:
    for index, season in enumerate(seasons):
        for filming in (each for each in season.record.listed if each.count):
            paths = [path for part in filming.parts for path in (part.path, part.first_path)]
            for path in str((season.folder / filming.name).resolve()), *paths:
                yield path, (index, filming.name)


def _of_row(season: Season, visits: list[Visit], side: str, day: datetime.date | None) -> Measured:
    """The visit nearest to the day, or else the latest."""
    near = [visit for visit in visits if not day or abs((visit.day - day).days) <= SIDE_DAYS]
    if not near:
        raise InputError(
            "this row was not filmed" + f" within {SIDE_DAYS} days of {day}" * bool(day)
        )
    visit = min(near, key=lambda each: abs(each.day - day)) if day else near[0]
    if not side:
        return Measured(run_names(season, visit.filmings), visit.shown, visit)
    own = [each for each in visit.filmings if spelling(each.side) == spelling(side)]
    if not own:
        raise InputError(f"side '{side}' of this row was not filmed on {visit.day}")
    return Measured(run_names(season, own), [(f.count, 1) for f in own if f.count], visit)


def _of_video(season: Season, name: str) -> Measured:
    filming = season.record.filmings[name]
    visits = season.visits.get((filming.house, filming.row), [])
    visit = next((each for each in visits if filming in each.filmings), None)
    assert filming.count
    return Measured(run_names(season, [filming]), [(filming.count, 1)], visit)


def describing(sheet: Sheet) -> set[str | None]:
    """The columns that say what a line is about."""
    return {sheet.key, *(sheet.find(*COLUMNS[field]) for field in PLACE)}


def quantities(sheet: Sheet, count: Count, rule: Harvest | None = None) -> Iterator[Quantity]:
    """Each column that is a count. With the `rule` for what is picked, each weight too."""
    stages: dict[str, tuple[str, ...]] = {fold(stage): (stage,) for stage in count.stages}
    for column in sheet.columns:
        rest = " ".join(w for w in column.split() if w not in _FILLERS and w not in units.KILOGRAMS)
        if column not in stages and units.is_weight(column):
            if rule and rest in stages:
                yield Quantity(column, "kg", stages[rest], units.weights(sheet, column))
            elif rule and rule.stages and rest in ("", "total"):
                yield Quantity(
                    column, "kg", rule.stages, units.weights(sheet, column), cut_of(rule)
                )
        elif column in stages or rest in (*stages, "total") or column in ("count", "manual count"):
            measured = stages.get(column) or stages.get(rest, tuple(count.stages))
            yield Quantity(column, "organs", measured, sheet.numbers(column, whole=True))


def one_model(measured: Sequence[Measured]) -> Count:
    """The first of these counts, which must all be whole, and by one model and method."""
    first = measured[0].counts[0][0]
    for each in measured:
        for count, _ in each.counts:
            if not count.complete:
                raise InputError(f"{each.name}: its count is incomplete; leave this run out")
            if count.counted_by != first.counted_by:
                raise InputError(
                    f"{each.name}: counted with another model, method or release than "
                    f"{measured[0].name}"
                )
    return first
