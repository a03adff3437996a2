"""Boxes that a model proposes on frames to label. None is a label until a reviewer accepts it."""

from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import ValidationError

from croptally.core.boxes import as_boxes, iou
from croptally.core.errors import RunError
from croptally.core.files import write_text
from croptally.core.progress import Progress, silent
from croptally.detection.detector import Detector
from croptally.media.photos import read_photo
from croptally.runs import layout
from croptally.runs.corrections import CorrectionLog
from croptally.runs.records import Box, Record, View
from croptally.runs.run import read_result

PROPOSALS = "proposals.json"
SAME_ORGAN_IOU = 0.3


class Proposal(Record):
    box: Box
    stage: str


class Proposals(Record):
    format: Literal[1] = 1
    boxes: dict[int, tuple[Proposal, ...]]  # by frame
    # The frames that it has not learnt from. Those on which it is least sure teach most, and lead.
    order: tuple[int, ...] = ()

    def beside(self, view: View) -> list[Proposal]:
        """Those on a view that no box has taken the place of."""
        proposed = self.boxes.get(view.frame, ())
        drawn = as_boxes(list(view.boxes.values()))
        overlaps = iou(as_boxes([each.box for each in proposed]), drawn)
        return [proposed[index] for index in np.flatnonzero((overlaps < SAME_ORGAN_IOU).all(1))]


def read_proposals(folder: Path) -> Proposals:
    path = folder / PROPOSALS
    return _parsed(path, path.stat().st_mtime_ns) if path.exists() else Proposals(boxes={})


@lru_cache(maxsize=8)
def _parsed(path: Path, changed: int) -> Proposals:
    try:
        return Proposals.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise RunError(f"{path}: damaged, or written by a newer croptally") from error


def propose(
    folder: Path, model: str | Path, out: Path, progress: Progress = silent, leniency: float = 1
) -> None:
    """Search every stored frame, and write what is found at the run's stages to the file `out`.

    A box needs its stage's threshold times `leniency`.
    """
    result, detector = read_result(folder), Detector(model)
    stages = np.array(detector.card.stages)
    boxes, doubts = {}, {}
    for view in result.views:
        found = detector(read_photo(layout.view_path(folder, view.frame)))
        found = found[np.isin(stages[found.stages], result.stages)]
        ratios = found.scores / (detector.thresholds[found.stages] * leniency)
        sure = found[ratios >= 1]
        boxes[view.frame] = tuple(
            Proposal(box=box, stage=stages[stage])
            for box, stage in zip(sure.boxes.astype(float).round(1), sure.stages, strict=True)
        )
        # A box at its threshold is a toss-up. One at none of it, or at twice it, is settled.
        doubts[view.frame] = float((1 - np.abs(ratios - 1)).clip(0).sum())
        progress("Proposing boxes", len(boxes), len(result.views))
    order = teaching_order(doubts, CorrectionLog(folder, result).revision.reviewed_frames)
    write_text(out, Proposals(boxes=boxes, order=order).model_dump_json())


def teaching_order(doubts: dict[int, float], taught: Collection[int] = ()) -> tuple[int, ...]:
    """The most doubtful frame first. Neighbours teach the same, so those of a taken frame wait."""
    frames, worth = list(doubts), np.array(list(doubts.values())) + 1.0
    first = [index for index, frame in enumerate(frames) if frame in taught]
    order = []
    for _ in frames:
        order.append(best := first.pop() if first else int(worth.argmax()))
        worth *= 1 - 0.5 ** np.abs(np.arange(len(frames)) - best)
    return tuple(frames[index] for index in order if frames[index] not in taught)
