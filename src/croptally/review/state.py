"""A run under review, as plain records. These are what the app's JSON API answers with."""

from datetime import datetime
from typing import Literal

import numpy as np
from pydantic import BaseModel

from croptally.core.errors import InputError
from croptally.report import facts
from croptally.report.drawing import css_colour, stage_colours
from croptally.report.page import asset
from croptally.review.session import Review, is_labelling
from croptally.runs.carry import expected_boxes
from croptally.runs.doubt import DOUBTFUL_BELOW, certainty, doubtful_first
from croptally.runs.harvest import read_harvest
from croptally.runs.records import Box, Organ


class StageState(BaseModel):
    name: str
    colour: str
    count: int
    range: tuple[int, int]
    ready: bool


class Totals(BaseModel):
    total: int
    total_range: tuple[int, int]
    stages: list[StageState]
    ready_share: float
    ready_target: float
    revision: int  # grows by one with every correction, an undo included
    corrections: int  # how many can be undone
    reviewed_frames: list[int]


class RunSummary(BaseModel):
    id: str
    path: str  # within the served folder
    kind: Literal["count", "labels"]
    name: str
    created: datetime
    model: str | None
    complete: bool
    cover: int | None  # the stored frame with the most organs
    totals: Totals


class OrganState(BaseModel):
    id: int
    stage: str
    certainty: float
    doubtful: bool
    position: float | None
    seconds: float
    sightings: int
    review: Literal["", "checked", "changed", "added", "rejected"]


class RunState(RunSummary):
    size: tuple[int, int]
    row_metres: float | None
    warnings: list[tuple[str, str]]  # when, and what
    frames: list[tuple[int, float]]  # each stored frame's number and seconds
    organs: list[OrganState]  # the doubtful first, and the rejected last


class Corrected(BaseModel):
    totals: Totals
    organs: list[OrganState]  # those that changed
    gone: list[int]  # merged into another, or added and then undone


class FrameState(BaseModel):
    frame: int
    boxes: dict[int, Box]  # by organ, in source pixels
    expected: dict[int, Box]  # counted organs that should be here and have no box


class Sighting(BaseModel):
    frame: int
    box: Box


def theme_css() -> str:
    return asset("theme.css")


def totals(review: Review) -> Totals:
    with review.lock:
        run, log = review.run, review.log
        harvest, colours = read_harvest(run), stage_colours(run.result.stages)
        stages = [
            StageState(
                name=name,
                colour=css_colour(colours[name]),
                count=count,
                range=run.ranges[name],
                ready=name in harvest.stages,
            )
            for name, count in run.stages.items()
        ]
        return Totals(
            total=run.total,
            total_range=run.total_range,
            stages=stages,
            ready_share=harvest.ready_share(run.stages),
            ready_target=harvest.share,
            revision=log.entries,
            corrections=log.revision.standing,
            reviewed_frames=sorted(log.revision.reviewed_frames),
        )


def run_summary(review: Review, id_: str, path: str) -> RunSummary:
    result = review.result
    cover = max(result.views, key=lambda view: len(view.boxes), default=None)
    return RunSummary(
        id=id_,
        path=path,
        kind="labels" if is_labelling(result) else "count",
        name=result.footage.name,
        created=result.created,
        model=result.model.name if result.model else None,
        complete=result.complete,
        cover=cover.frame if cover and review.frame_picture(cover.frame).exists() else None,
        totals=totals(review),
    )


def run_state(review: Review, id_: str, path: str) -> RunState:
    with review.lock:
        run, result, summary = review.run, review.result, run_summary(review, id_, path)
        organs = (
            *doubtful_first(run.organs, result.stages),
            *review.log.revision.rejected.values(),
        )
        return RunState(
            **dict(summary),
            size=result.footage.size,
            row_metres=result.row_metres,
            warnings=[(facts.when(notice), notice.message) for notice in result.warnings],
            frames=[(view.frame, view.seconds) for view in run.views if summary.cover],
            organs=[_organ_state(review, organ) for organ in organs],
        )


def corrected_state(review: Review, changed: set[int]) -> Corrected:
    with review.lock:
        revision = review.log.revision
        organs = {id_: revision.organs.get(id_) or revision.rejected.get(id_) for id_ in changed}
        return Corrected(
            totals=totals(review),
            organs=[_organ_state(review, organ) for organ in organs.values() if organ],
            gone=[id_ for id_, organ in organs.items() if not organ],
        )


def frame_state(review: Review, frame: int) -> FrameState:
    run = review.run
    view = next((view for view in run.views if view.frame == frame), None)
    if view is None:
        raise InputError(f"frame {frame} is not one of the stored frames")
    return FrameState(frame=frame, boxes=view.boxes, expected=expected_boxes(run, view))


def sightings(review: Review, organ: int) -> list[Sighting]:
    """An organ's boxes on the stored frames, the most central first, even if it is rejected."""
    with review.lock:
        boxes = review.log.revision.boxes_of(organ)
    size = np.array(review.result.footage.size)
    order = sorted(boxes, key=lambda f: np.abs(np.add(boxes[f][:2], boxes[f][2:]) / size - 1).max())
    return [Sighting(frame=frame, box=boxes[frame]) for frame in order]


def _organ_state(review: Review, organ: Organ) -> OrganState:
    sure = certainty(organ, review.result.stages)
    rejected = organ.id in review.log.revision.rejected
    return OrganState(
        id=organ.id,
        stage=organ.stage,
        certainty=round(sure, 3),
        doubtful=sure < DOUBTFUL_BELOW and not rejected,
        position=organ.position,
        seconds=organ.first_seconds,
        sightings=organ.sightings,
        review="rejected" if rejected else organ.review,
    )
