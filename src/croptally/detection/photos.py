"""Finding and counting organs on still photos."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from croptally.core.boxes import Array
from croptally.core.detections import Detections
from croptally.core.errors import InputError, LimitError
from croptally.core.files import write_csv
from croptally.core.frames import ArrayFrame
from croptally.core.progress import Progress, silent
from croptally.datasets.parallel import map_photos, threads_each
from croptally.datasets.writing import new_folder
from croptally.detection.catalogue import DEFAULT_DETECTOR
from croptally.detection.detector import Detector
from croptally.media.photos import encode_jpeg, list_photos, photo_size, read_photo
from croptally.report.drawing import draw_boxes, stage_colours

BOXES = "boxes.csv"
COUNTS = "counts.csv"
ANNOTATED = ".boxes.jpg"
ANNOTATED_LONG_SIDE = 1920  # under half of a 12-megapixel photo's, which then decodes quickly


@dataclass(frozen=True, eq=False)
class PhotoCounts:
    stage_names: tuple[str, ...]
    detections: dict[Path, Detections]  # in upright source pixels
    failures: dict[Path, str]  # the photos that could not be read, and why

    @property
    def complete(self) -> bool:
        return not self.failures

    @property
    def stages(self) -> dict[str, int]:
        """The count by stage, over all the photos."""
        totals = np.sum([self.counts(photo) for photo in self.detections], axis=0)
        return dict(zip(self.stage_names, totals.tolist(), strict=True))

    @property
    def total(self) -> int:
        return sum(map(len, self.detections.values()))

    def counts(self, photo: Path) -> list[int]:
        return np.bincount(self.detections[photo].stages, minlength=len(self.stage_names)).tolist()


def detect(
    photos: str | Path | Iterable[str | Path],
    model: str | Path = DEFAULT_DETECTOR,
    out: str | Path | None = None,
    *,
    min_score: float | None = None,
    long_side: int | None = None,
    progress: Progress = silent,
) -> PhotoCounts:
    """Detect on photos and folders of photos, at the card's thresholds or else at `min_score`.

    With `out`, write annotated copies and two tables there. No file is ever replaced.
    `long_side` replaces the scale of the search; see `Detector`.
    """
    paths = _gather([photos] if isinstance(photos, str | Path) else photos)
    if min_score is not None and not 0 < min_score <= 1:
        raise InputError(f"the least score must be above 0 and at most 1, not {min_score}")
    detector = Detector(model, threads_each(len(paths)), long_side=long_side)
    stages = detector.card.stages
    thresholds = detector.thresholds if min_score is None else np.full(len(stages), min_score)
    detector.min_score = float(thresholds.min())
    names = dict(zip(paths, _copy_names(paths), strict=True))
    files = [COUNTS, BOXES, *names.values()]
    with nullcontext() if out is None else new_folder(Path(out), files) as draft:

        def work(path: Path) -> Detections | str:
            try:
                frame = photo_frame(path, max(detector.card.long_side, ANNOTATED_LONG_SIDE))
                found = detector.search(frame)
                found = found[found.scores >= thresholds[found.stages]]
                if draft:
                    copy = _annotate(frame, found, stages)
                    (draft / names[path]).write_bytes(encode_jpeg(copy))
            except (InputError, LimitError) as error:
                return str(error)
            return found

        outcomes = dict(zip(paths, map_photos(work, paths, "Detecting", progress), strict=True))
        result = PhotoCounts(
            stages,
            {path: found for path, found in outcomes.items() if not isinstance(found, str)},
            {path: reason for path, reason in outcomes.items() if isinstance(reason, str)},
        )
        if not result.detections:
            raise InputError(result.failures[paths[0]])
        if draft:
            _write_tables(result, draft)
    return result


def photo_frame(path: Path, long_side: int) -> ArrayFrame:
    """A frame of the photo's own size, decoded no larger than a detector needs."""
    return ArrayFrame(0, 0.0, photo_size(path).upright, read_photo(path, long_side))


def _gather(inputs: Iterable[str | Path]) -> list[Path]:
    paths: list[Path] = []
    for path in map(Path, inputs):
        if not path.exists():
            raise InputError(f"{path}: no such photo or folder")
        inside = list_photos(path, recursive=True) if path.is_dir() else [path]
        # Copies from an earlier run may lie among the photos, and would be counted again.
        inside = [photo for photo in inside if photo == path or not photo.name.endswith(ANNOTATED)]
        if not inside:
            raise InputError(f"{path}: holds no photos")
        paths += inside
    if not paths:
        raise InputError("no photo was given")
    return list({path.resolve(): path for path in paths}.values())


def _copy_names(paths: Sequence[Path]) -> list[str]:
    """A different name for each photo's copy, on file systems that ignore letter case too."""
    names, taken, repeats = [], set(), dict[str, int]()
    for path in paths:
        stem, key = path.stem, path.stem.casefold()
        while stem.casefold() in taken:
            repeats[key] = repeats.get(key, 1) + 1
            stem = f"{path.stem}-{repeats[key]}"
        taken.add(stem.casefold())
        names.append(stem + ANNOTATED)
    return names


def _annotate(frame: ArrayFrame, found: Detections, stages: Sequence[str]) -> Array:
    image = frame.rgb(ANNOTATED_LONG_SIDE).copy()
    colours = stage_colours(stages)
    names = [stages[stage] for stage in found.stages]
    labels = [f"{name} {score:.2f}" for name, score in zip(names, found.scores, strict=True)]
    scale = image.shape[1] / frame.size[0]
    draw_boxes(image, found.boxes * scale, [colours[name] for name in names], labels)
    return image


def _write_tables(result: PhotoCounts, folder: Path) -> None:
    stages = result.stage_names
    boxes = (
        (str(path), stages[stage], round(score, 4), *(round(value, 1) for value in box))
        for path, found in result.detections.items()
        for box, score, stage in zip(
            found.boxes.tolist(), found.scores.tolist(), found.stages, strict=True
        )
    )
    write_csv(folder / BOXES, ("photo", "stage", "score", "left", "top", "right", "bottom"), boxes)
    counts = [(str(p), len(found), *result.counts(p), "") for p, found in result.detections.items()]
    failed = [(str(p), "", *[""] * len(stages), reason) for p, reason in result.failures.items()]
    write_csv(folder / COUNTS, ("photo", "total", *stages, "error"), [*counts, *failed])
