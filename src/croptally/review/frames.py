"""Reviewed frames as a dataset.

A frame is exported once a reviewer has marked it, since only a person can say that it has no
missed organ. An organ without a box would teach a detector that it is background.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from croptally.core.boxes import Array, as_boxes, iou
from croptally.core.errors import InputError
from croptally.core.frames import shrink
from croptally.core.progress import Progress, silent
from croptally.datasets.writing import LabelFormat, NewPhoto, write_dataset
from croptally.media.footage import open_footage
from croptally.media.photos import read_photo
from croptally.review.expected import found_boxes
from croptally.review.session import Review, is_labelling
from croptally.runs import layout
from croptally.runs.records import Box, View
from croptally.runs.run import Run
from croptally.tables.mot import MotTable, read_mot

__all__ = ["Exported", "LabelFormat", "check_reviewed", "export_frames"]

SAME_ORGAN_IOU = 0.5
FAR_ROW_SCORE = 0.25
SAME_PICTURE_LEVELS = 8  # the mean difference that JPEG leaves between a frame and its stored copy

Folders = str | Path | Sequence[str | Path]


@dataclass(frozen=True)
class Exported:
    folder: Path
    frames: int
    boxes: int


def export_frames(
    runs: Folders,
    out: str | Path,
    *,
    format: LabelFormat = "voc",
    unreviewed: bool = False,
    progress: Progress = silent,
) -> Exported:
    """Write a new folder that `train` takes, and that LabelImg and CVAT open.

    `unreviewed` takes every stored frame, for checking in one of those editors.
    """
    folders = [runs] if isinstance(runs, str | os.PathLike) else runs
    reviews = [Review(folder) for folder in dict.fromkeys(Path(each).resolve() for each in folders)]
    if not unreviewed:
        check_reviewed(reviews)
    chosen = [_chosen_views(review, unreviewed) for review in reviews]
    total = sum(map(len, chosen))
    if not total:
        raise InputError(f"{reviews[0].folder}: has no stored frames")
    stages = tuple(dict.fromkeys(stage for review in reviews for stage in review.result.stages))
    # Frames of one video share the start of their name, which keeps them in one split.
    videos = list(dict.fromkeys(review.result.footage.location for review in reviews))
    box_counts: dict[str, int] = {}  # by photo

    def photos() -> Iterator[NewPhoto]:
        for review, views in zip(reviews, chosen, strict=True):
            run, footage = review.run, review.result.footage
            prefix = f"{videos.index(footage.location) + 1}-" if len(videos) > 1 else ""
            unnamed = run.result.left_out and not run.result.behind  # as release 0.1 stored them
            table = read_mot(run.folder / layout.DETECTIONS) if unnamed else None
            stage_of = {organ.id: organ.stage for organ in run.organs}
            for view, rgb in _pictures(run, views):
                name = f"{prefix}{Path(footage.name).stem[-60:].lstrip('.')}_frame{view.frame:06}"
                if name in box_counts:  # two counts of one video can store the same frame
                    continue
                labels = [
                    (box, stage_of[id_]) for id_, box in view.boxes.items() if id_ in stage_of
                ]
                box_counts[name] = len(labels)
                if format == "voc":
                    labels += _unsure(run, view, stage_of, table)
                yield NewPhoto(
                    name,
                    rgb,
                    boxes=as_boxes([box for box, _ in labels]) * (rgb.shape[1] / footage.size[0]),
                    stages=np.array([stages.index(stage) for _, stage in labels], int),
                    difficult=np.arange(len(labels)) >= box_counts[name],
                )
                progress("Exporting frames", len(box_counts), total)

    frames = write_dataset(Path(out), stages, photos(), format)
    return Exported(Path(out), frames, sum(box_counts.values()))


def check_reviewed(reviews: Sequence[Review]) -> None:
    for review in reviews:
        if not _chosen_views(review, unreviewed=False):
            raise InputError(
                f"{review.folder.name}: no frame is marked as reviewed; in the app, open Frames, "
                "give every organ a box, and mark the frame"
            )
        # A frame says nothing of a stage that its reviewer could not choose.
        if set(review.result.stages) != set(reviews[0].result.stages):
            raise InputError(
                f"{review.folder.name} and {reviews[0].folder.name} have different stages; "
                "export each on its own, and give both folders to train"
            )


def _chosen_views(review: Review, unreviewed: bool) -> list[View]:
    views = review.run.views
    marked = review.log.revision.reviewed_frames
    stored = (view for view in views if review.frame_picture(view.frame).exists())
    return [view for view in stored if unreviewed or view.frame in marked]


def _unsure(
    run: Run, view: View, stage_of: dict[int, str], table: MotTable | None
) -> list[tuple[Box, str]]:
    """Boxes to mark as difficult, which a detector is taught neither to find nor to avoid.

    They are the counted organs that have no box here, and those of farther rows. Where the run
    has only their number, they are the detections in its `table` that it never counted.
    """
    labels = [(box, stage_of[id_]) for id_, box in found_boxes(run, view).items()]
    labels += [(view.boxes[each.id], each.stage) for each in run.behind if each.id in view.boxes]
    if table is not None:
        counted = [track for organ in run.result.organs for track in organ.tracks]
        found = table.at(view.frame)[~np.isin(table.ids[table.rows(view.frame)], counted)]
        found = found[found.scores >= FAR_ROW_SCORE]
        labels += zip(found.boxes.tolist(), np.take(run.result.stages, found.stages), strict=True)
    sure = as_boxes([box for id_, box in view.boxes.items() if id_ in stage_of])
    overlaps = iou(as_boxes([box for box, _ in labels]), sure)
    return [labels[index] for index in np.flatnonzero((overlaps < SAME_ORGAN_IOU).all(1))]


def _pictures(run: Run, views: list[View]) -> Iterator[tuple[View, Array]]:
    """At full size while the footage is there, and else as they were stored."""
    waiting = {view.frame: view for view in views}
    size, location = run.result.footage.size, run.result.footage.location
    shrunk = max(size) > layout.VIEW_LONG_SIDE and not is_labelling(run.result)
    if shrunk and location and Path(location).exists():
        with open_footage(location, topic=run.result.settings.get("topic")) as footage:
            for frame in footage:
                if view := waiting.get(frame.index + 1):
                    stored = read_photo(layout.view_path(run.folder, view.frame))
                    if frame.size != size or _differs(frame.rgb(), stored):
                        break  # another video has taken its place
                    yield waiting.pop(view.frame), frame.rgb()
                if not waiting:
                    break
    for view in waiting.values():
        yield view, read_photo(layout.view_path(run.folder, view.frame))


def _differs(full: Array, stored: Array) -> bool:
    small = shrink(full, (stored.shape[1], stored.shape[0]))
    return bool(np.abs(small.astype(np.int16) - stored).mean() > SAME_PICTURE_LEVELS)
