"""Many runs in one folder, and the table and the map of them."""

import csv
import datetime
import hashlib
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from croptally.core.errors import RunError
from croptally.core.files import inert, write_bytes, write_csv, write_text
from croptally.runs import layout
from croptally.runs.harvest import read_harvest
from croptally.runs.ranges import Range
from croptally.runs.run import Run, is_run

TABLE, OVERVIEW, GEOJSON = FARM_FILES = ("counts.csv", "overview.html", "rows.geojson")
FORMAT = 1
_FIRST_COLUMNS = ("name", "video", "status")
# What each file has near its start if it is ours, and so may be written again.
_MARKS = {
    TABLE: ",".join(_FIRST_COLUMNS),
    OVERVIEW: '<meta name="generator" content="croptally">',
    GEOJSON: '"generator": "croptally"',
}


@dataclass(frozen=True)
class FarmRow:
    """One video. Where it has a `problem`, it has no counts."""

    name: str  # of its run folder
    video: str
    row: str = ""
    plot: str = ""
    variety: str = ""
    date: datetime.date | None = None
    metres: float | None = None
    latitude: float | None = None
    longitude: float | None = None
    stages: Mapping[str, int] = field(default_factory=dict)
    total_range: Range | None = None
    ready: tuple[str, ...] = ()
    complete: bool = False
    warnings: tuple[str, ...] = ()
    problem: str = ""
    skipped: bool = False  # an earlier count of the same input, model and settings was kept
    replaced: Path | None = None  # where a different earlier count was put

    @property
    def status(self) -> str:
        return "failed" if self.problem else "complete" if self.complete else "partial"

    @property
    def total(self) -> int:
        return sum(self.stages.values())

    @property
    def ready_share(self) -> float | None:
        return sum(self.stages[stage] for stage in self.ready) / self.total if self.total else None

    def with_run(self, run: Run) -> Self:
        footage = run.result.footage
        return replace(
            self,
            date=self.date or (footage.recorded.date() if footage.recorded else None),
            metres=run.result.row_metres,
            latitude=footage.latitude,
            longitude=footage.longitude,
            stages=run.stages,
            total_range=run.total_range,
            ready=read_harvest(run).stages,
            complete=run.complete,
            warnings=tuple(map(str, run.warnings)),
        )


@dataclass(frozen=True)
class Farm:
    folder: Path
    stages: tuple[str, ...]
    rows: tuple[FarmRow, ...]
    unused: tuple[str, ...] = ()  # the sheet's rows and columns that were of no use, and why
    earlier_table: Path | None = None  # where a table that listed other videos was put

    @property
    def complete(self) -> bool:
        return all(row.complete for row in self.rows)


def check_farm_folder(folder: Path) -> None:
    """Refuse a folder where the farm's files would replace something else."""
    if folder.is_file() or is_run(folder):
        raise RunError(f"{folder}: is a file or a single run; use another --out")
    for name, mark in _MARKS.items():
        if (folder / name).exists() and mark.encode() not in (folder / name).read_bytes()[:300]:
            raise RunError(f"{folder}: counting would replace its {name}; use another --out")


def keep_earlier_table(folder: Path, names: Collection[str]) -> Path | None:
    """Copy the table aside if it has counts that a table of these runs would lose."""
    table = folder / TABLE
    if not table.exists():
        return None
    with table.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        counted = {row["name"] for row in csv.DictReader(file) if row["status"] != "failed"}
    if counted <= {inert(name) for name in names}:
        return None
    data = table.read_bytes()
    kept = folder / layout.REPLACED / f"counts-{hashlib.sha256(data).hexdigest()[:8]}.csv"
    kept.parent.mkdir(exist_ok=True)
    write_bytes(kept, data)
    return kept


def write_farm(farm: Farm) -> None:
    records = [_record(row, farm.stages) for row in farm.rows]
    write_csv(farm.folder / TABLE, list(records[0]), (list(each.values()) for each in records))
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [row.longitude, row.latitude]},
            "properties": record,
        }
        for row, record in zip(farm.rows, records, strict=True)
        if row.latitude is not None
    ]
    if features:
        collection = {"type": "FeatureCollection", "generator": "croptally", "features": features}
        write_text(farm.folder / GEOJSON, json.dumps(collection, ensure_ascii=False))
    else:
        (farm.folder / GEOJSON).unlink(missing_ok=True)


def _record(row: FarmRow, stages: tuple[str, ...]) -> dict[str, Any]:
    low, high = row.total_range or (None, None)
    before = {
        **{column: getattr(row, column) for column in (*_FIRST_COLUMNS, "row", "plot", "variety")},
        "date": row.date and row.date.isoformat(),
        "total": None if row.problem else row.total,
    }
    after = {
        "total_low": low,
        "total_high": high,
        "ready_share": row.ready_share and round(row.ready_share, 4),
        "metres": row.metres,
        "per_metre": round(row.total / row.metres, 2) if row.metres and not row.problem else None,
        "latitude": row.latitude,
        "longitude": row.longitude,
        "warnings": len(row.warnings),
        "problem": row.problem,
        "format": FORMAT,
    }
    taken = before | after
    counts = {f"stage {s}" if s in taken else s: row.stages.get(s) for s in stages}
    return before | counts | after
