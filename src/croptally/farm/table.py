"""A farm's table and map: a line and a point for each filming."""

import csv
import datetime
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from croptally.core.errors import RunError
from croptally.core.files import csv_bytes, write_text
from croptally.farm.records import Filming, Line
from croptally.farm.season import Season
from croptally.farm.store import GEOJSON, OVERVIEW, TABLE, is_farm_folder, is_ours
from croptally.runs import written
from croptally.runs.ranges import Range
from croptally.runs.run import is_run
from croptally.tables.sheets import added_columns

FORMAT = 1


@dataclass(frozen=True)
class FarmRow:
    """One filming. Where it has a `problem`, it has no counts."""

    name: str  # of its run folder
    video: str
    row: str = ""
    side: str = ""
    plot: str = ""  # its house
    variety: str = ""
    date: datetime.date | None = None
    metres: float | None = None
    latitude: float | None = None
    longitude: float | None = None
    stages: Mapping[str, int] = field(default_factory=dict)
    total_range: Range | None = None
    ready: tuple[str, ...] = ()  # the stages that are picked
    ready_share: float | None = None  # None where the count cannot tell
    complete: bool = False
    latest: bool = False  # it is part of its row's latest visit
    warnings: tuple[str, ...] = ()
    problem: str = ""
    skipped: bool = True  # it was not counted just now
    replaced: Path | None = None  # where a different earlier count was put

    @property
    def status(self) -> str:
        return "failed" if self.problem else "complete" if self.complete else "partial"

    @property
    def total(self) -> int:
        return sum(self.stages.values())


def farm_rows(season: Season) -> list[FarmRow]:
    latest = {filming.name for visit in season.latest.values() for filming in visit.filmings}
    listed = [each for each in season.record.listed if each.count or each.problem]
    return [_farm_row(season, filming, filming.name in latest) for filming in listed]


def _farm_row(season: Season, filming: Filming, latest: bool) -> FarmRow:
    record, count = season.record, filming.count
    known = {
        **{name: getattr(filming, name) for name in ("name", "video", "row", "side", "date")},
        "plot": filming.house,
        "variety": record.row_of(filming).variety,
        "metres": record.metres_of(filming) or (count and count.metres),
    }
    if not count:
        return FarmRow(**known, problem=filming.problem)
    copied = "latitude", "longitude", "stages", "total_range", "complete", "warnings"
    counted = {name: getattr(count, name) for name in copied}
    ready, share = record.rule_for(count).stages, record.ready_share(count)
    return FarmRow(**known, **counted, ready=ready, ready_share=share, latest=latest)


def check_farm_folder(folder: Path) -> None:
    """Refuse a folder where the farm's files would replace something else."""
    if folder.is_file() or is_run(folder):
        raise RunError(f"{folder}: is a file or a single run; use another --out")
    # A farm's own table may have been saved again by a spreadsheet.
    for name in OVERVIEW, GEOJSON, *[TABLE] * (not is_farm_folder(folder)):
        if (folder / name).exists() and not is_ours(folder / name):
            raise RunError(f"{folder}: counting would replace its {name}; use another --out")


def table_lines(season: Season, rows: Iterable[FarmRow]) -> dict[str, Line]:
    """By name: those of `rows`, among those of the filmings that were left unread."""
    archived = archive.filmings if (archive := season.record.unread_archive) else {}
    lines = {name: each.line for name, each in archived.items()}
    lines |= {row.name: list(cells(row, season.stages).values()) for row in rows}
    return {name: lines[name] for name in season.record.names if name in lines}


def write_table(folder: Path, lines: Mapping[str, Line], stages: Sequence[str]) -> Path | None:
    """Write counts.csv and rows.geojson. Returns where a table that the user changed was kept.

    Columns that the user added stay in the table too.
    """
    heading = list(cells(FarmRow("", ""), stages))
    is_edited = written.changed(folder, [TABLE])
    kept = written.place_aside(folder) / TABLE if is_edited else None
    added = added_columns(folder / TABLE, heading if is_edited else _own_heading(folder, heading))
    table = (line + [own.get(name) for own in added.values()] for name, line in lines.items())
    with written.rewriting(folder, TABLE) as draft:
        draft.write_bytes(csv_bytes([*heading, *added], table))
    north, east = map(heading.index, ("latitude", "longitude"))
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [line[east], line[north]]},
            "properties": dict(zip(heading, line, strict=True)),
        }
        for line in lines.values()
        if line[north] is not None
    ]
    if features:
        collection = {"type": "FeatureCollection", "generator": "croptally", "features": features}
        write_text(folder / GEOJSON, json.dumps(collection, ensure_ascii=False))
    else:
        (folder / GEOJSON).unlink(missing_ok=True)
    return kept


def _own_heading(folder: Path, heading: list[str]) -> list[str]:
    """As it was last written, perhaps with other stages. The user's columns follow it."""
    if not (folder / TABLE).exists():
        return heading
    with (folder / TABLE).open(encoding="utf-8-sig", newline="") as file:
        earlier = next(csv.reader(file))
    return earlier[: earlier.index(heading[-1]) + 1]


def cells(row: FarmRow, stages: Sequence[str]) -> dict[str, Any]:
    low, high = row.total_range or (None, None)
    before = {
        **{c: getattr(row, c) for c in ("name", "video", "status", "row", "plot", "variety")},
        "date": row.date and row.date.isoformat(),
        "total": None if row.problem else row.total,
    }
    after = {
        "total_low": low,
        "total_high": high,
        "ready_share": (share := row.ready_share) and round(share, 4),
        "metres": row.metres,
        "per_metre": round(row.total / row.metres, 2) if row.metres and not row.problem else None,
        "latitude": row.latitude,
        "longitude": row.longitude,
        "warnings": len(row.warnings),
        "problem": row.problem,
        "format": FORMAT,
        "side": row.side,
        "latest": int(row.latest),
    }
    taken = before | after
    counts = {f"stage {s}" if s in taken else s: row.stages.get(s) for s in stages}
    return before | counts | after
