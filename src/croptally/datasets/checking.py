"""Checking a set of labelled photos."""

from collections import Counter
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from croptally.core.errors import InputError
from croptally.core.files import write_bytes, write_csv
from croptally.core.labels import Dataset, Split
from croptally.core.progress import Progress, silent
from croptally.datasets.census import SPLITS, StageCensus, take_census
from croptally.datasets.combine import Renames, combine
from croptally.datasets.parallel import map_photos
from croptally.datasets.reading import read_set
from croptally.datasets.records import Fault
from croptally.datasets.writing import new_folder
from croptally.media.photos import encode_jpeg
from croptally.report.contact_sheets import Mark, grid, marked_photo, spread, stage_sheet
from croptally.report.drawing import stage_colours

FORMAT = 1
CONTACT_SHEET = "contact-sheet.jpg"
STAGE_SHEET = "stages.jpg"
FAULTS = "faults.csv"
SHEET_PHOTOS, SHEET_COLUMNS, SHEET_SIDE = 30, 6, 384


@dataclass(frozen=True, eq=False)
class Check:
    formats: tuple[str, ...]
    dataset: Dataset
    has_own_splits: bool
    stages: dict[str, StageCensus]
    faults: tuple[Fault, ...]  # the fatal ones first

    @property
    def usable(self) -> bool:
        return not any(fault.fatal for fault in self.faults)

    @property
    def photos(self) -> dict[Split, int]:
        counts = Counter(photo.split for photo in self.dataset.photos)
        return {split: counts[split] for split in SPLITS}

    @property
    def backgrounds(self) -> int:
        return sum(not len(photo.boxes) for photo in self.dataset.photos)

    def summary(self) -> dict[str, Any]:
        """Ready for JSON."""
        return {
            "format": FORMAT,
            "usable": self.usable,
            "label_formats": self.formats,
            "own_splits": self.has_own_splits,
            "photos": self.photos,
            "backgrounds": self.backgrounds,
            "stages": {name: asdict(census) for name, census in self.stages.items()},
            "faults": [
                {"kind": fault.kind, "fatal": fault.fatal, "message": fault.message}
                for fault in self.faults
            ],
        }


def check(
    dataset: str | Path,
    out: str | Path | None = None,
    *,
    rename: Renames | None = None,
    progress: Progress = silent,
) -> Check:
    """Count a set's boxes and list its faults. With `out`, write contact sheets there too."""
    files = CONTACT_SHEET, STAGE_SHEET, FAULTS
    with nullcontext() if out is None else new_folder(Path(out), files) as draft:
        result = _examine(Path(dataset), rename, progress)
        if draft:
            _write(result, draft, progress)
    return result


def parse_renames(rules: Iterable[str]) -> dict[str, str | None]:
    """From rules such as `half ripe=red`, or `stalk=` to drop a stage."""
    renames = {}
    for rule in rules:
        old, equals, new = rule.rpartition("=")
        if not (equals and old.strip()):
            raise InputError(f"--rename {rule}: write OLD=NEW, or OLD= to drop a stage")
        renames[old.strip()] = new.strip() or None
    return renames


def _examine(path: Path, rename: Renames | None, progress: Progress) -> Check:
    found = read_set(path, progress, find_leaks=True)
    dataset = combine([found.dataset], rename) if rename else found.dataset
    census = take_census(dataset)
    faults = [*found.faults, *_thin_stages(census, found.root)]
    if not any(fault.fatal for fault in faults) and not any(len(p.boxes) for p in dataset.photos):
        faults.append(Fault("labels", f"{found.root}: no photo has a usable box", fatal=True))
    faults.sort(key=lambda fault: not fault.fatal)
    return Check(found.formats, dataset, found.has_own_splits, census, tuple(faults))


def _thin_stages(census: dict[str, StageCensus], root: Path) -> list[Fault]:
    return [
        Fault("split", f"{root}: the stage {name!r} has no boxes in {split}")
        for name, stage in census.items()
        for split in SPLITS[:2]
        if stage.photos and not stage.boxes[split]
    ]


def _write(result: Check, folder: Path, progress: Progress) -> None:
    rows = [("error" if f.fatal else "warning", f.kind, f.message) for f in result.faults]
    write_csv(folder / FAULTS, ("severity", "kind", "message"), rows)
    photos, stages = result.dataset.photos, result.dataset.stages
    if not photos:
        return
    # The photos whose boxes may be out of place come first, then others from all through the set.
    doubted = {fault.photo for fault in result.faults}
    shown = [photo for photo in photos if photo.path in doubted][: SHEET_PHOTOS // 2]
    others = [photo for photo in photos if photo not in shown]
    shown += [others[place] for place in spread(len(others), SHEET_PHOTOS - len(shown))]
    colours = stage_colours(stages)
    images = map_photos(
        lambda photo: marked_photo(
            photo,
            [
                Mark(box, colours[stages[n]])
                for box, n in zip(photo.boxes, photo.stages, strict=True)
            ],
            SHEET_SIDE,
            f"{photo.split}: {photo.path.name}",
        ),
        shown,
        "Drawing the contact sheet",
        progress,
    )
    write_bytes(folder / CONTACT_SHEET, encode_jpeg(grid(images, SHEET_COLUMNS)))
    if (organs := stage_sheet(result.dataset, colours)) is not None:
        write_bytes(folder / STAGE_SHEET, encode_jpeg(organs))
