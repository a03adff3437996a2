"""Writing simulated rows and photos, whose truth is known."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from croptally.core.boxes import Size
from croptally.core.errors import InputError
from croptally.core.files import write_text
from croptally.core.progress import Progress, silent
from croptally.datasets.writing import NewPhoto, new_folder, write_dataset
from croptally.simulation.noise import noisy_detections
from croptally.simulation.photos import MIN_LABEL_VISIBILITY, photos
from croptally.simulation.recorders import footage_name, record
from croptally.simulation.row import Row, Shot, Truth, true_counts, true_places
from croptally.simulation.settings import Crop, RowSettings
from croptally.tables.mot import write_mot

__all__ = ["RowSettings", "Simulated", "simulate", "simulate_photos"]

TRUTH, DETECTIONS, CLASSES, PLACES = "gt.txt", "det.txt", "classes.txt", "places.json"
MAX_PHOTOS = 100_000


@dataclass(frozen=True)
class Simulated:
    video: Path  # or the folder of frames, or the bag
    truth: Path
    detections: Path
    stages: dict[str, int]  # the true count


def simulate(
    out: str | Path,
    settings: RowSettings | None = None,
    *,
    format: str | None = None,
    progress: Progress = silent,
) -> Simulated:
    """Film a row into a new folder, with its true tracks and an imperfect detector's boxes.

    `format` is mp4, frames, ros1, mcap or sqlite: by default mp4, or with depth frames.
    """
    out, settings = Path(out), settings or RowSettings()
    format = format or ("frames" if settings.depth else "mp4")
    name, row = footage_name(format, settings.depth), Row(settings)
    truths: list[Truth] = []

    def shots() -> Iterator[Shot]:
        for shot in row:
            yield shot
            truths.append(shot.truth)
            progress("Rendering", len(truths), len(row))

    with new_folder(out) as draft:
        record(draft / name, format, row, shots())
        # A score of 0 is MOT's mark of a row that is not owed: here, the far row's.
        write_mot(
            draft / TRUTH,
            ((n, t.ids, t.boxes, ~t.far, t.stages, t.visibility) for n, t in enumerate(truths, 1)),
        )
        found = noisy_detections(truths, row.size, len(row.stages), settings.seed)
        write_mot(
            draft / DETECTIONS,
            ((n, -1, each.boxes, each.scores, each.stages) for n, each in enumerate(found, 1)),
        )
        write_text(draft / CLASSES, "".join(f"{stage}\n" for stage in row.stages))
        places = {"length": round(row.length, 4), "organs": true_places(truths)}
        write_text(draft / PLACES, json.dumps(places))
    return Simulated(out / name, out / TRUTH, out / DETECTIONS, true_counts(truths, row.stages))


def simulate_photos(
    out: str | Path,
    crop: Crop = "tomato",
    count: int = 100,
    *,
    size: Size | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> dict[str, int]:
    """Write labelled photos into a new folder, as Pascal VOC. Gives the boxes by stage."""
    if not 1 <= count <= MAX_PHOTOS:
        raise InputError(f"the number of photos must be from 1 to {MAX_PHOTOS}, not {count}")
    stages = Row(RowSettings(crop, seconds=0, size=size, seed=seed)).stages
    boxes = dict.fromkeys(stages, 0)

    def labelled() -> Iterator[NewPhoto]:
        for number, shot in enumerate(photos(crop, count, size, seed), 1):
            truth, name = shot.truth, f"{crop}-{seed}-{number:05}"
            difficult = truth.visibility < MIN_LABEL_VISIBILITY
            for stage in truth.stages[~difficult]:
                boxes[stages[stage]] += 1
            yield NewPhoto(name, shot.pixels, truth.boxes, truth.stages, difficult)
            progress("Rendering", number, count)

    write_dataset(Path(out), stages, labelled(), "voc")
    return boxes
