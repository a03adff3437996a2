"""The annotated copy of a video: every counted organ, with its id, on every frame."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from croptally.core.boxes import Array, Size, areas, centres, fit, from_centres, sides
from croptally.core.frames import Frame
from croptally.media.writer import VideoWriter
from croptally.report.drawing import draw_boxes, stage_colours
from croptally.runs.run import Tally

LONG_SIDE = 1920
MOST_TAGS = 40  # in a crowd, only the largest organs show their ids, or the tags would hide them
# A box is carried over this many keyframes, or frames, on which the detector missed it.
BRIDGED_KEYFRAMES, BRIDGED_FRAMES = 3, 20


@dataclass(frozen=True, eq=False)
class Trail:
    """Where organs were detected, and how the camera moved in between. Frames count from 0."""

    frames: Array
    tracks: Array
    boxes: Array
    keyframes: Array
    poses: Array  # (frames, 2, 3), from each frame to the map


def write_video(
    path: Path, frames: Iterable[Frame], size: Size, fps: float, tally: Tally, trail: Trail
) -> None:
    colours = stage_colours(tally.result.stages)
    organs = {organ.id: organ for organ in tally.organs}
    spans = _Spans(trail, {track: organ.id for organ in tally.organs for track in organ.tracks})
    extents = {organ.id: areas(np.array(organ.box)) for organ in tally.organs}
    shown_size = fit(size, LONG_SIDE)
    seen: set[int] = set()
    counts = dict.fromkeys(tally.result.stages, 0)
    with VideoWriter(path, shown_size, fps) as writer:
        for frame in frames:
            ids, boxes = spans.on(frame.index, size)
            for organ in set(ids) - seen:
                counts[organs[organ].stage] += 1
            seen.update(ids)
            image = frame.rgb(LONG_SIDE).copy()
            organ_colours = [colours[organs[organ].stage] for organ in ids]
            tagged = set(sorted(ids, key=extents.__getitem__)[-MOST_TAGS:])
            tags = [str(organ) if organ in tagged else "" for organ in ids]
            draw_boxes(image, boxes * (shown_size[0] / size[0]), organ_colours, tags)
            # The running totals are the tags of boxes that have no size.
            line = max(11, max(shown_size) / 80) * 1.5
            corners = np.array(
                [[4, line * row, 4, line * row] for row in range(1, len(counts) + 1)]
            )
            draw_boxes(image, corners, [*colours.values()], [f"{s} {n}" for s, n in counts.items()])
            writer.write(image, frame.seconds)


class _Spans:
    """Each sighting, paired with the organ's next, so that its box can glide between them."""

    def __init__(self, trail: Trail, owners: Mapping[int, int]) -> None:
        organs = np.array([owners.get(track, 0) for track in trail.tracks.tolist()], int)
        _, order = np.unique(np.c_[organs, trail.frames], axis=0, return_index=True)
        order = order[organs[order] > 0]
        organs, frames, boxes = organs[order], trail.frames[order].astype(int), trail.boxes[order]
        rank = np.searchsorted(trail.keyframes, frames)
        keyframes_apart, frames_apart = np.diff(rank, append=0), np.diff(frames, append=0)
        near = (keyframes_apart <= BRIDGED_KEYFRAMES + 1) | (frames_apart <= BRIDGED_FRAMES + 1)
        joined = near & (np.diff(organs, append=-1) == 0)
        self._following = following = np.arange(len(order)) + joined
        next_keyframe = np.append(trail.keyframes, len(trail.poses))[rank + 1]
        self._poses, self._organs, self._frames = trail.poses, organs, frames
        self._ends = np.where(joined, frames[following], next_keyframe)
        self._sides = sides(boxes)
        self._points = np.einsum(
            "nij,nj->ni", trail.poses[frames], np.c_[centres(boxes), np.ones(len(boxes))]
        )
        self._by_start = np.argsort(frames, kind="stable")
        self._starts = frames[self._by_start]
        self._active = np.zeros(0, int)

    def on(self, frame: int, size: Size) -> tuple[list[int], Array]:
        """The organs in view, and their boxes. Call it for every frame, in order."""
        first, last = np.searchsorted(self._starts, [frame, frame + 1])
        here = np.append(self._active, self._by_start[first:last])
        self._active = here = here[self._ends[here] > frame]
        there = self._following[here]
        share = ((frame - self._frames[here]) / (self._ends[here] - self._frames[here]))[:, None]
        points = self._points[here] * (1 - share) + self._points[there] * share
        pose = self._poses[min(frame, len(self._poses) - 1)]
        middles = (points - pose[:, 2]) @ np.linalg.pinv(pose[:, :2]).T
        box_sides = self._sides[here] * (1 - share) + self._sides[there] * share
        inside = ((middles >= 0) & (middles <= size)).all(1)
        return self._organs[here[inside]].tolist(), from_centres(middles, box_sides)[inside]
