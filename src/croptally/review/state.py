"""A run under review, as plain records. These are what the app's JSON API answers with."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal

import numpy as np
from pydantic import BaseModel

from croptally.core.errors import InputError
from croptally.report import facts
from croptally.report.drawing import css_colour, stage_colours
from croptally.report.page import asset
from croptally.review.expected import found_boxes
from croptally.review.proposals import Proposal, read_proposals
from croptally.review.session import Correction, Review, is_labelling
from croptally.runs.carry import expected_boxes
from croptally.runs.cuts import DEFAULT_CUTS, Cuts
from croptally.runs.doubt import DOUBTFUL_BELOW, certainty, doubtful_first
from croptally.runs.harvest import read_harvest
from croptally.runs.pictures import box_in_picture
from croptally.runs.records import Box, Organ
from croptally.runs.title import read_title

NEAR_VIEWS = 6  # in time, among which an organ with no box is looked for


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
    ready_ripeness: float | str | None  # a cut or a class, which takes the place of the stages
    cuts: Cuts | None  # the grower's classes of ripeness
    examples: Mapping[int, str]  # the organs that were put in one
    ready: bool | None  # None where the count allows no verdict
    left_out: int  # organs of farther rows
    revision: int  # grows by one with every correction, an undo included
    corrections: int  # how many can be undone
    undo: Correction | None  # what an undo would take back
    redo: Correction | None
    reviewed_frames: list[int]
    teaching_order: tuple[int, ...]  # of frames to label, once a model has proposed boxes


class RunSummary(BaseModel):
    id: str
    path: str  # within the served folder
    kind: Literal["count", "labels"]
    name: str  # of the footage
    title: str
    noun: str  # what was counted, such as "fruit and flowers"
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
    metres: float | None
    width_mm: float | None
    ripeness: float | None
    seconds: float
    sightings: int
    review: Literal["", "checked", "changed", "added", "rejected", "behind"]
    mark: Box  # its box within its picture, in shares of the side


class RunState(RunSummary):
    size: tuple[int, int]
    row_metres: float | None
    fits: bool  # its model fitted the footage
    in_farm: bool = False  # it is one of the served farm's filmings
    farm_cuts: Cuts | None = None
    usual_cuts: Cuts = DEFAULT_CUTS
    warnings: list[tuple[str, str]]  # when, and what
    frames: list[tuple[int, float]]  # each stored frame's number and seconds
    organs: list[OrganState]  # the doubtful first; then those left out, and the rejected


class Corrected(BaseModel):
    totals: Totals
    organs: list[OrganState]  # those that changed
    gone: list[int]  # merged into another, or added and then undone
    stored: Correction  # as the log has it, with the id of an added organ


class FrameState(BaseModel):
    frame: int
    boxes: dict[int, Box]  # by organ, in source pixels
    expected: dict[int, Box]  # counted organs that should be here and have no box
    proposed: list[Proposal]


class Sighting(BaseModel):
    frame: int
    box: Box | None


def theme_css() -> str:
    return asset("theme.css")


def totals(review: Review) -> Totals:
    with review.lock:
        run, log = review.run, review.log
        done, undone = log.revision.done, log.revision.undone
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
        readiness = harvest.readiness(run)
        has_verdict = facts.no_verdict(run) is None
        return Totals(
            total=run.total,
            total_range=run.total_range,
            stages=stages,
            ready_share=readiness.share,
            ready_target=harvest.share,
            ready_ripeness=harvest.ripeness,
            cuts=run.cuts,
            examples=run.examples,
            ready=readiness.met if has_verdict else None,
            left_out=run.left_out,
            revision=log.entries,
            corrections=len(done),
            undo=done[-1].correction if done else None,
            redo=undone[-1].correction if undone else None,
            reviewed_frames=sorted(log.revision.reviewed_frames),
            teaching_order=read_proposals(run.folder).order,
        )


def title(review: Review, path: str) -> str:
    """The user's, or else the folder's name, which tells apart two counts of one video."""
    own = review.result.footage.name if path == "." else path.removeprefix("labels/")
    return read_title(review.folder) or own


def run_summary(review: Review, id_: str, path: str) -> RunSummary:
    result = review.result
    cover = max(result.views, key=lambda view: len(view.boxes), default=None)
    return RunSummary(
        id=id_,
        path=path,
        kind="labels" if is_labelling(result) else "count",
        name=result.footage.name,
        title=title(review, path),
        noun=facts.noun(result),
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
            *doubtful_first(run.behind, result.stages),
            *review.log.revision.rejected.values(),
        )
        return RunState(
            **dict(summary),
            size=result.footage.size,
            row_metres=result.row_metres,
            fits=all(notice.kind != "no-crop" for notice in result.warnings),
            warnings=[(facts.when(notice), notice.message) for notice in result.warnings],
            frames=[(view.frame, view.seconds) for view in run.views if summary.cover],
            organs=[_organ_state(review, organ) for organ in organs],
        )


def corrected_state(review: Review, changed: set[int], key: str | None) -> Corrected:
    with review.lock:
        organs = {id_: review.log.revision.find(id_) for id_ in sorted(changed)}
        return Corrected(
            totals=totals(review),
            organs=[_organ_state(review, organ) for organ in organs.values() if organ],
            gone=[id_ for id_, organ in organs.items() if not organ],
            stored=review.log.latest if key is None else review.log.by_key[key],
        )


def frame_state(review: Review, frame: int) -> FrameState:
    run = review.run
    view = next((view for view in run.views if view.frame == frame), None)
    if view is None:
        raise InputError(f"frame {frame} is not one of the stored frames")
    return FrameState(
        frame=frame,
        boxes=view.boxes,
        expected=found_boxes(run, view),
        proposed=read_proposals(run.folder).beside(view),
    )


def sightings(review: Review, id_: int) -> list[Sighting]:
    """An organ's boxes on the stored frames, the most central first, even if it is rejected.

    For one that was seen only between them, this gives where it is expected, or else the frame
    that is nearest in time, with no box.
    """
    with review.lock:
        run, revision = review.run, review.log.revision
        organ, boxes = revision.find(id_), revision.boxes_of(id_)
    if organ and not boxes:
        near = sorted(run.views, key=lambda view: abs(view.frame - organ.frame))[:NEAR_VIEWS]
        boxes = {view.frame: box for view in near if (box := expected_boxes(run, view).get(id_))}
        if not boxes:
            return [Sighting(frame=view.frame, box=None) for view in near[:1]]
    size = np.array(review.result.footage.size)
    order = sorted(boxes, key=lambda f: np.abs(np.add(boxes[f][:2], boxes[f][2:]) / size - 1).max())
    return [Sighting(frame=frame, box=boxes[frame]) for frame in order]


def _organ_state(review: Review, organ: Organ) -> OrganState:
    revision, sure = review.log.revision, certainty(organ, review.result.stages)
    counted = organ.id in revision.organs
    uncounted: Literal["behind", "rejected"] = (
        "behind" if organ.id in revision.behind else "rejected"
    )
    pictured = revision.original.get(organ.id, organ)
    return OrganState(
        id=organ.id,
        stage=organ.stage,
        certainty=round(sure, 3),
        doubtful=counted and sure < DOUBTFUL_BELOW,
        position=organ.position,
        metres=organ.metres,
        width_mm=organ.width_mm,
        ripeness=organ.ripeness,
        seconds=organ.first_seconds,
        sightings=organ.sightings,
        review=organ.review if counted else uncounted,
        mark=box_in_picture(pictured.box, review.result.footage.size),
    )
