"""How well a detector's boxes match labelled photos."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from croptally.core.boxes import Array, areas, intersections, iou, to_xywh
from croptally.core.card import FALLBACK_THRESHOLD
from croptally.core.detections import Detections
from croptally.core.errors import needs_extra
from croptally.core.labels import LabelledPhoto
from croptally.core.limits import MAX_BOXES_PER_FRAME

MATCH_IOU = 0.5
ANY_STAGE = "any stage"
RECALLS = CONFIDENCES = np.linspace(0, 1, 101)
# A photo's best boxes are scored: this many, or five for each labelled organ if that is more.
BOXES_SCORED = 300


@dataclass(frozen=True, eq=False)
class StageScore:
    organs: int  # labelled, and not difficult
    ap50: float
    ap50_95: float
    precision: float  # these three where F1 is best
    recall: float
    f1: float
    best_f1_threshold: float
    threshold: float  # where false boxes balance missed organs, so that counts are unbiased
    curve: Array  # the precision at each of RECALLS, at IoU 0.5
    # Rows of precision, recall and F1, for a threshold at each of CONFIDENCES. Where no box is
    # left, precision is NaN.
    by_confidence: Array


@dataclass(frozen=True, eq=False)
class PhotoErrors:
    """What went wrong on one photo, at the unbiased thresholds."""

    photo: LabelledPhoto
    missed: Array  # indices into the photo's boxes
    false: Detections
    wrong_stage: Detections

    @property
    def total(self) -> int:
        return len(self.missed) + len(self.false) + len(self.wrong_stage)


@dataclass(frozen=True, eq=False)
class DetectionScores:
    stages: tuple[str, ...]
    by_stage: dict[str, StageScore]  # only the stages that have organs on the photos
    # Rows are true stages and columns are detected ones. The last of each is the background.
    confusion: Array
    errors: tuple[PhotoErrors, ...]  # for each photo, in their order

    @property
    def map50(self) -> float:
        return self._mean("ap50")

    @property
    def map50_95(self) -> float:
        return self._mean("ap50_95")

    @property
    def precision(self) -> float:
        return self._mean("precision")

    @property
    def recall(self) -> float:
        return self._mean("recall")

    @property
    def f1(self) -> float:
        return self._mean("f1")

    @property
    def thresholds(self) -> dict[str, float]:
        return {name: score.threshold for name, score in self.by_stage.items()}

    def _mean(self, measure: str) -> float:
        values = [getattr(score, measure) for score in self.by_stage.values()]
        return sum(values) / len(values) if values else 0.0


def score_detections(
    photos: Sequence[LabelledPhoto],
    found: Sequence[Detections],
    stages: Sequence[str],
    any_stage: bool = False,
) -> DetectionScores:
    """Score each photo's detections, whose stage indices are those of the photos.

    A box may be repeated with a score for each stage. Average precision takes every row, as the
    COCO protocol does. The other measures take only the likeliest stage, as a count does.
    Boxes of a stage that a photo's set does not label are left out.
    """
    ranked = [boxes[np.argsort(-boxes.scores, kind="stable")] for boxes in found]
    likeliest = [boxes[_first_of_each(boxes.boxes)] for boxes in ranked]
    if any_stage:
        stages = (ANY_STAGE,)
        photos = [replace(p, stages=p.stages * 0, labelled=frozenset({0})) for p in photos]
        ranked = likeliest = [replace(boxes, stages=boxes.stages * 0) for boxes in likeliest]
    ranked, likeliest = (
        [_scorable(photo, boxes) for photo, boxes in zip(photos, each, strict=True)]
        for each in (ranked, likeliest)
    )
    by_stage = _score_stages(photos, ranked, likeliest, stages)
    # A stage without organs has no threshold of its own.
    usual = float(np.mean([score.threshold for score in by_stage.values()] or [FALLBACK_THRESHOLD]))
    floors = np.array([by_stage[name].threshold if name in by_stage else usual for name in stages])
    confusion = np.zeros((len(stages) + 1,) * 2, np.int64)
    errors = tuple(
        _compare(photo, boxes[boxes.scores >= floors[boxes.stages]], confusion)
        for photo, boxes in zip(photos, likeliest, strict=True)
    )
    return DetectionScores(tuple(stages), by_stage, confusion, errors)


def _first_of_each(boxes: Array) -> Array:
    return np.sort(np.unique(boxes, axis=0, return_index=True)[1])


def _scorable(photo: LabelledPhoto, found: Detections) -> Detections:
    found = found[np.isin(found.stages, list(photo.labelled))]
    return found[: max(BOXES_SCORED, 5 * len(photo.boxes))]


def _score_stages(
    photos: Sequence[LabelledPhoto],
    ranked: Sequence[Detections],
    likeliest: Sequence[Detections],
    stages: Sequence[str],
) -> dict[str, StageScore]:
    owed = [photo.stages[~photo.difficult] for photo in photos]
    if not any(map(len, owed)):
        return {}
    organs = np.bincount(np.concatenate(owed), minlength=len(stages))
    curves = _coco_precision(photos, ranked, len(stages))
    judged = [_judge(photo, boxes) for photo, boxes in zip(photos, likeliest, strict=True)]
    scores, detected, right = map(np.concatenate, zip(*judged, strict=True))
    return {
        stages[stage]: _score_stage(
            int(organs[stage]), scores[detected == stage], right[detected == stage], curves[stage]
        )
        for stage in np.flatnonzero(organs).tolist()
    }


def _coco_precision(
    photos: Sequence[LabelledPhoto], found: Sequence[Detections], stage_count: int
) -> Array:
    """Interpolated precision, shaped (stage, IoU from 0.5 to 0.95, recall)."""
    with needs_extra("train"):
        from faster_coco_eval import COCO, COCOeval_faster

    def coco(tables: list[tuple[Array, Array, Array]], field: str) -> Any:
        rows = [
            {"image_id": image, "category_id": stage, "bbox": box, "area": 1, field: value}
            for image, (boxes, stages, values) in enumerate(tables)
            for box, stage, value in zip(
                to_xywh(boxes).tolist(), stages.tolist(), values.tolist(), strict=True
            )
        ]
        for number, row in enumerate(rows, 1):
            row["id"] = number
        images = [{"id": image} for image in range(len(tables))]
        categories = [{"id": stage} for stage in range(stage_count)]
        return COCO({"images": images, "categories": categories, "annotations": rows})

    truth = coco([(p.boxes, p.stages, p.difficult.astype(int)) for p in photos], "iscrowd")
    detected = coco([(boxes.boxes, boxes.stages, boxes.scores) for boxes in found], "score")
    evaluation = COCOeval_faster(truth, detected, "bbox")
    del evaluation.params.areaRng[1:]  # all sizes together
    evaluation.params.maxDets = [MAX_BOXES_PER_FRAME]  # COCO's 100 would cut dense photos short
    evaluation.evaluate()
    evaluation.accumulate()
    return np.moveaxis(evaluation.eval["precision"][..., 0, -1], 2, 0)


def _judge(photo: LabelledPhoto, found: Detections) -> tuple[Array, Array, Array]:
    """The scores and stages of the boxes that count, and which of them are right."""
    organ, excused = _match(photo, found, found.stages[:, None] == photo.stages)
    return found.scores[~excused], found.stages[~excused], organ[~excused] >= 0


def _match(photo: LabelledPhoto, found: Detections, allowed: Array | bool) -> tuple[Array, Array]:
    """Each box's organ or -1, best box first, and which other boxes lie on difficult organs."""
    overlap = iou(found.boxes, photo.boxes) * (allowed & ~photo.difficult)
    organ = np.full(len(found), -1)
    for row in np.flatnonzero((overlap >= MATCH_IOU).any(1)):
        best = overlap[row].argmax()
        if overlap[row, best] >= MATCH_IOU:
            organ[row] = best
            overlap[:, best] = 0
    covered = intersections(found.boxes, photo.boxes) >= MATCH_IOU * areas(found.boxes)[:, None]
    return organ, (organ < 0) & (covered & allowed & photo.difficult).any(1)


def _score_stage(organs: int, scores: Array, right: Array, curves: Array) -> StageScore:
    order = np.argsort(-scores, kind="stable")
    # Entry k is the outcome of keeping the best k boxes, by a threshold between two scores.
    hits = np.r_[0, np.cumsum(right[order])]
    boxes = np.searchsorted(-scores[order], -CONFIDENCES, "right")
    found = hits[boxes]
    edges = np.r_[1.0, scores[order], 0.0]
    kept = np.flatnonzero(np.r_[True, edges[1:-1] > edges[2:]])  # no threshold parts equal scores
    thresholds, hits = (edges[kept] + edges[kept + 1]) / 2, hits[kept]
    f1 = 2 * hits / (kept + organs)
    best = f1.argmax()
    precision = np.where(boxes, found / boxes.clip(1), np.nan)
    return StageScore(
        organs=organs,
        ap50=float(curves[0].mean()),
        ap50_95=float(curves.mean()),
        precision=float(hits[best] / max(kept[best], 1)),
        recall=float(hits[best] / organs),
        f1=float(f1[best]),
        best_f1_threshold=float(thresholds[best]),
        threshold=float(thresholds[np.abs(kept - organs).argmin()]),
        curve=curves[0],
        by_confidence=np.array([precision, found / organs, 2 * found / (boxes + organs)]),
    )


def _compare(photo: LabelledPhoto, found: Detections, confusion: Array) -> PhotoErrors:
    """Match boxes whatever their stage, and add the outcome to the confusion matrix."""
    organ, excused = _match(photo, found, True)
    found, organ = found[~excused], organ[~excused]
    missed = np.setdiff1d(np.flatnonzero(~photo.difficult), organ)
    true_stages = np.r_[photo.stages, -1][organ]
    np.add.at(confusion, (true_stages, found.stages), 1)
    np.add.at(confusion[:, -1], photo.stages[missed], 1)
    wrong = (organ >= 0) & (true_stages != found.stages)
    return PhotoErrors(photo, missed, found[organ < 0], found[wrong])
