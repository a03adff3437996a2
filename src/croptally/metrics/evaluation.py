"""Scoring a detector on labelled photos."""

import json
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from croptally.core.boxes import Array
from croptally.core.detections import Detections
from croptally.core.errors import DatasetError, InputError, needs_extra
from croptally.core.files import write_bytes, write_csv, write_text
from croptally.core.labels import Dataset, LabelledPhoto
from croptally.core.progress import Progress, silent
from croptally.datasets.combine import Renames, combine, load_datasets, restage, stage_indices
from croptally.datasets.fingerprints import seen_warnings
from croptally.datasets.own_splits import WORDS
from croptally.datasets.parallel import MAX_WORKERS, map_photos, threads_each
from croptally.datasets.writing import new_folder
from croptally.detection.catalogue import DEFAULT_DETECTOR
from croptally.detection.detector import Detector
from croptally.detection.fusion import photo_sides
from croptally.detection.inference import SCORING_MIN_SCORE
from croptally.detection.photos import photo_frame
from croptally.media.photos import encode_jpeg
from croptally.metrics.detection import DetectionScores, PhotoErrors, score_detections
from croptally.report.contact_sheets import Mark, grid, marked_photo
from croptally.report.drawing import stage_colours
from croptally.tables.text import stage_key

FORMAT = 1
FILES = (
    "scores.json",
    "photos.csv",
    "pr-curves.png",
    "confidence-curves.png",
    "confusion.png",
    "worst-photos.jpg",
)
WORST_PHOTOS, WORST_COLUMNS, WORST_SIDE = 12, 4, 512
FOUND, MISSED, FALSE, WRONG_STAGE = (255, 255, 255), (47, 140, 235), (255, 60, 200), (250, 208, 40)


@dataclass(frozen=True, eq=False)
class Evaluation:
    model: str
    split: str
    scores: DetectionScores
    warnings: tuple[str, ...]

    @property
    def map50(self) -> float:
        return self.scores.map50

    @property
    def map50_95(self) -> float:
        return self.scores.map50_95

    def summary(self) -> dict[str, Any]:
        """Ready for JSON."""
        scores = self.scores
        means = "map50", "map50_95", "precision", "recall", "f1"
        return {
            "format": FORMAT,
            "model": self.model,
            "split": self.split,
            "photos": len(scores.errors),
            **{name: getattr(scores, name) for name in means},
            "stages": {
                name: {key: value for key, value in asdict(score).items() if np.isscalar(value)}
                for name, score in scores.by_stage.items()
            },
            "confusion": {"stages": scores.stages, "matrix": scores.confusion.tolist()},
            "warnings": self.warnings,
        }


def evaluate(
    dataset: str | Path,
    model: str | Path = DEFAULT_DETECTOR,
    out: str | Path | None = None,
    *,
    split: str | None = None,
    any_stage: bool = False,
    rename: Renames | None = None,
    long_side: int | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Score a model on a split: `train`, `valid` (the default), `test` or `all`.

    Stages are matched by name, after `rename`, which applies to the set's and the model's alike.
    With `out`, write the scores, curves, a confusion matrix and the worst photos there.
    """
    with needs_extra("train"):
        import faster_coco_eval  # noqa: F401  (a missing extra is refused before the work)
    if split is not None and split != "all" and split not in WORDS:
        raise InputError(f"the split must be train, valid, test or all, not {split!r}")
    detector = scoring_detector(model, long_side)
    warnings: list[str] = []
    with nullcontext() if out is None else new_folder(Path(out), FILES) as draft:
        labels = load_datasets(
            [dataset],
            needed=WORDS.get(split or "valid"),
            on_fault=lambda fault: warnings.append(str(fault)),
            progress=progress,
        )
        labels, detected = _rename(labels, detector.card.stages, rename or {})
        split, photos = _choose_split(labels, split, dataset)
        stages = tuple({stage_key(name): name for name in detected if name}.values())
        if not any_stage:
            warnings += _compare_stages(labels.stages, stages, dataset)
            photos = restage(photos, labels.stages, stages)
        if not any((~photo.difficult).any() for photo in photos):
            raise DatasetError(f"{dataset}: the {split} photos have no boxes to score against")
        warnings += seen_warnings(detector.path, detector.card, photos)
        scores = score_detector(detector, photos, stages, detected, any_stage, progress)
        result = Evaluation(detector.card.name, split, scores, tuple(warnings))
        if draft:
            _write(result, draft)
    return result


def score_detector(
    detector: Detector,
    photos: Sequence[LabelledPhoto],
    stages: Sequence[str],
    detected: Sequence[str | None] = (),
    any_stage: bool = False,
    progress: Progress = silent,
) -> DetectionScores:
    """`stages` are the photos'. The detector's are matched by name: its own, or `detected`."""
    table = stage_indices(detected or detector.card.stages, stages)

    def work(photo: LabelledPhoto) -> Detections:
        frame = photo_frame(photo.path, max(photo_sides(detector.card)))
        return _restaged(detector.search(frame, every_stage=True), table)

    found = map_photos(work, photos, "Detecting", progress)
    return score_detections(photos, found, stages, any_stage)


def scoring_detector(model: str | Path, long_side: int | None = None) -> Detector:
    return Detector(model, threads_each(MAX_WORKERS), SCORING_MIN_SCORE, long_side=long_side)


def _rename(
    labels: Dataset, detected: Sequence[str], rename: Renames
) -> tuple[Dataset, list[str | None]]:
    new_names = {stage_key(old): new for old, new in rename.items()}
    only_detected = set(map(stage_key, detected)) - set(map(stage_key, labels.stages))
    of_labels = {old: new for old, new in rename.items() if stage_key(old) not in only_detected}
    renamed = [new_names.get(stage_key(name), name) for name in detected]
    if not any(renamed):
        raise InputError("every stage of the model was dropped")
    return combine([labels], of_labels), renamed


def _restaged(found: Detections, table: Array) -> Detections:
    """Best first, as they came. Where stages were merged, a box keeps its best score."""
    stages = table[found.stages]
    firsts = np.unique(np.c_[found.boxes, stages], axis=0, return_index=True)[1]
    return Detections(found.boxes, found.scores, stages)[np.sort(firsts[stages[firsts] >= 0])]


def _choose_split(
    labels: Dataset, wanted: str | None, path: str | Path
) -> tuple[str, Sequence[LabelledPhoto]]:
    for name in [wanted] if wanted else ["valid", "test", "all"]:
        if photos := labels.photos if name == "all" else labels.split(WORDS[name]):
            return WORDS.get(name, name), photos
    present = ", ".join(dict.fromkeys(photo.split for photo in labels.photos))
    raise DatasetError(f"{path}: has no {wanted} photos; its splits are {present}")


def _compare_stages(
    labelled: Sequence[str], detected: Sequence[str], path: str | Path
) -> list[str]:
    """Warnings of stages that go unscored. Strays on both sides may be one stage: no guess."""
    shared = set(map(stage_key, labelled)) & set(map(stage_key, detected))
    only_labelled = [name for name in labelled if stage_key(name) not in shared]
    only_detected = [name for name in detected if stage_key(name) not in shared]
    if only_labelled and only_detected:
        raise DatasetError(
            f"{path}: its stages ({', '.join(labelled)}) differ from the model's "
            f"({', '.join(detected)}); score boxes alone with --any-stage, or match the names "
            f'with --rename "{only_labelled[0]}=NAME", or drop one with '
            f'--rename "{only_labelled[0]}="'
        )
    return [
        *(f"{name!r} is not scored: the model has no such stage" for name in only_labelled),
        *(f"{name!r} is not scored: the set does not label it" for name in only_detected),
    ]


def _write(result: Evaluation, folder: Path) -> None:
    with needs_extra("train"):
        from croptally.metrics import detection_plots as plots

    summary, table, curves, confidence, confusion, worst = (folder / name for name in FILES)
    scores = result.scores
    write_text(summary, json.dumps(result.summary(), indent=2, ensure_ascii=False))
    colours = stage_colours(scores.stages)
    write_bytes(curves, plots.curves_picture(scores, colours))
    write_bytes(confidence, plots.confidence_picture(scores, colours))
    write_bytes(confusion, plots.confusion_picture(scores))
    ranked = sorted(scores.errors, key=lambda errors: -errors.total)
    rows = (
        (str(e.photo.path), len(e.photo.boxes), len(e.missed), len(e.false), len(e.wrong_stage))
        for e in ranked
    )
    write_csv(table, ("photo", "organs", "missed", "false", "wrong_stage"), rows)
    images = [_draw_errors(errors, scores.stages) for errors in ranked[:WORST_PHOTOS]]
    write_bytes(worst, encode_jpeg(grid(images, WORST_COLUMNS)))


def _draw_errors(errors: PhotoErrors, stages: Sequence[str]) -> Array:
    photo, wrong = errors.photo, errors.wrong_stage
    marks = [
        *(Mark(box, FOUND) for box in photo.boxes),
        *(Mark(box, MISSED, "missed") for box in photo.boxes[errors.missed]),
        *(Mark(box, FALSE, "false") for box in errors.false.boxes),
        *(
            Mark(box, WRONG_STAGE, f"not {stages[stage]}")
            for box, stage in zip(wrong.boxes, wrong.stages, strict=True)
        ),
    ]
    return marked_photo(photo, marks, WORST_SIDE, photo.path.name)
