"""Opening a version 1 farm, which had runs and a table, and no record."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from croptally.core.errors import CroptallyError
from croptally.farm.records import Filming, Part, Record
from croptally.farm.rows import Rows
from croptally.farm.store import TABLE
from croptally.runs import layout
from croptally.tables.sheets import read_sheet

# The digests of the models that it came with.
BUNDLED = {
    "ca5af244077c4f86be3d203e6dd2579874e8faa22f24fc73d8e77dd348f7dc3d": "tomato",
    "4433273d41c60157c2bf78d12c03faca2ba581ec644c6b13ce1680e405952d61": "strawberry",
}


def describe(folder: Path, record: Record, filmings: list[Filming]) -> list[Filming]:
    """Give runs what the tables say of them, and the farm their rows."""
    if not filmings:
        return []
    earlier = sorted(
        folder.glob(f"{layout.REPLACED}/counts-*.csv"), key=lambda p: p.stat().st_mtime
    )
    runs = {each.name: each.run.fingerprint for each in filmings if each.run}
    # By fingerprint, since a video that was moved was counted again under another name.
    lines: dict[str, dict[str, Any]] = {}
    for table in *earlier, folder / TABLE:
        with suppress(CroptallyError):  # then a sheet must name their rows again
            for name, line in _lines(table):
                lines.setdefault(runs.get(name, ""), {}).update(line)
    rows, described = Rows(record), []
    for filming in filmings:
        line = dict(lines.get(runs[filming.name], {}))
        if filming.recorded and line.get("date") == filming.recorded.date():
            del line["date"]  # the day in UTC, and not on the farm
        typed = line.pop("video", filming.video)
        parts = filming.parts if filming.parts[1:] else (filming.parts[0].but(typed=typed),)
        described.append(rows.label(filming.but(parts=parts), **line).but(unsettled=False))
    return described


class Recogniser:
    """Finds the filming of a video. A version 1 run has one digest of video, model and settings."""

    def __init__(self, folder: Path, record: Record, fps: float | None) -> None:
        unknown = [each for each in record.listed if not each.content]
        self._by_fingerprint = {each.run.fingerprint: each for each in unknown if each.run}
        self._by_path = {each.parts[0].path: each for each in unknown}
        samples = {each.run.settings: folder / each.name for each in unknown if each.run}
        self._settings = _job_settings(samples.values())
        self._models = BUNDLED | {digest: digest for digest in record.notes.model_files}
        self._rates = {None, fps}

    def find(self, part: Part) -> Filming | None:
        if not self._by_path:
            return None
        for settings in self._settings:
            for digest, model in self._models.items():
                for fps in self._rates:
                    text = json.dumps([part.digest, digest, settings, fps]).encode()
                    if found := self._by_fingerprint.get(hashlib.sha256(text).hexdigest()):
                        return found.but(version_1_model=model)
        # Its model's file is no longer at hand: the video must be where and as it was.
        path = Path(part.path)
        found = self._by_path.get(str(path.resolve()))
        counted = found.run.created.timestamp() + 1 if found and found.run else 0
        return found if path.stat().st_ctime < counted else None


def _job_settings(runs: Iterable[Path]) -> list[dict[str, Any]]:
    """A run stored its settings with the model's thresholds filled in."""
    stored = [json.loads((run / layout.RESULT).read_bytes())["settings"] for run in runs]
    stored = [each | {"appearance": None} for each in stored]
    return stored + [each | {"map": each["map"] | {"thresholds": []}} for each in stored]


def _lines(table: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    sheet = read_sheet(table, ["name"])
    texts = {"video": "video", "row": "row", "house": "plot", "variety": "variety", "side": "side"}
    columns: dict[str, Any] = {
        name: [cell.removeprefix("'") for cell in sheet.texts(sheet.find(column))]
        for name, column in texts.items()
    }
    with suppress(CroptallyError):  # a spreadsheet may have saved them in a doubtful way
        columns["date"] = sheet.dates(sheet.find("date"))
    with suppress(CroptallyError):
        columns["metres"] = sheet.numbers(sheet.find("metres"))
    for line, name in enumerate(sheet.texts("name")):
        yield (
            name.removeprefix("'"),
            {k: cells[line] for k, cells in columns.items() if cells[line]},
        )
