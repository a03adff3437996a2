"""A result with corrections applied to it, in memory."""

from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np

from croptally.core.boxes import Array, centres, clip, sides
from croptally.core.errors import InputError
from croptally.runs import actions
from croptally.runs.records import Box, Organ, Result, View

MIN_BOX_PIXELS = 2
# A live count goes on numbering its organs, so those added to an unfinished run start far above.
FIRST_ID_WHILE_COUNTING = 1_000_001

Change = tuple[dict[int, Any], int, Any]  # a table, a key, and its value before (None if absent)


class Revision:
    """Every change goes through `_set`, which journals it. Undo plays the journal backwards."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self.organs = {organ.id: organ for organ in result.organs}
        self.rejected: dict[int, Organ] = {}
        self.reviewed_frames: dict[int, bool] = {}
        # An id is never given twice, even after an undo.
        self.next_id = max(self.organs, default=0) + 1
        if not result.complete:
            self.next_id = max(self.next_id, FIRST_ID_WHILE_COUNTING)
        self._original = self.organs.copy()
        self._views = {view.frame: view for view in result.views}  # with rejected organs' boxes
        self._journal: list[list[Change]] = []

    @property
    def standing(self) -> int:
        """How many corrections there are to undo."""
        return len(self._journal)

    def counted(self) -> tuple[Organ, ...]:
        return tuple(self.organs[id_] for id_ in sorted(self.organs))

    def views(self) -> tuple[View, ...]:
        return tuple(map(self._without_rejected, self._views.values()))

    def boxes_of(self, organ: int) -> dict[int, Box]:
        """By stored frame."""
        views = (self._views[frame] for frame in self._frames_of.get(organ, ()))
        return {view.frame: view.boxes[organ] for view in views if organ in view.boxes}

    def apply(self, correction: actions.Correction) -> set[int]:
        """Apply it whole or not at all. Returns the ids of the organs that changed."""
        if isinstance(correction, actions.Undo):
            if not self._journal:
                raise InputError("there is no correction to undo")
            changes = self._roll_back()
        else:
            self._journal.append(changes := [])
            try:
                self._change(correction)
            except InputError:
                self._roll_back()
                raise
        return {key for table, key, _ in changes if table is self.organs}

    def replay(self, correction: actions.Correction) -> None:
        """Apply a stored correction. A live count may since have withdrawn an organ that it names.

        It then changes nothing, but keeps its turn, so that a later undo takes back the same one.
        """
        try:
            self.apply(correction)
        except InputError:
            self._journal.append([])

    def _change(self, correction: actions.Correction) -> None:
        match correction:
            case actions.SetStage(organs=ids, stage=stage):
                for id_ in ids:
                    self._restage(id_, self._known_stage(stage))
            case actions.Confirm(organs=ids):
                for id_ in ids:
                    self._restage(id_, None)
            case actions.Reject(organs=ids):
                for id_ in ids:
                    self._set(self.rejected, id_, self.rejected.get(id_) or self._organ(id_))
                    self._set(self.organs, id_, None)
            case actions.Merge(organs=ids):
                self._merge([self._organ(id_) for id_ in dict.fromkeys(ids)])
            case actions.Add():
                self._add(correction)
            case actions.SetBox(organ=id_, frame=frame, box=box):
                self._rebox(self._organ(id_), self._view(frame), box and self._inside(box))
            case actions.MarkFrame(frame=frame, reviewed=reviewed):
                self._set(self.reviewed_frames, self._view(frame).frame, reviewed or None)

    def _restage(self, id_: int, stage: str | None) -> None:
        organ = self.rejected.get(id_) or self._organ(id_)
        self._set(self.rejected, id_, None)
        self._store(organ.model_copy(update={"stage": stage or organ.stage}))

    def _merge(self, organs: list[Organ]) -> None:
        keeper, *others = organs
        if not others:
            raise InputError("merging needs two different organs")
        for other in others:
            self._set(self.organs, other.id, None)
            for frame, box in self.boxes_of(other.id).items():
                self._draw(frame, keeper.id, self._views[frame].boxes.get(keeper.id, box))
                self._draw(frame, other.id, None)
        joined = {
            "tracks": tuple(track for organ in organs for track in organ.tracks),
            "sightings": sum(organ.sightings for organ in organs),
            "first_seconds": min(organ.first_seconds for organ in organs),
            "last_seconds": max(organ.last_seconds for organ in organs),
        }
        self._store(keeper.model_copy(update=joined))

    def _add(self, add: actions.Add) -> None:
        view, box = self._view(add.frame), self._inside(add.box)
        stage = self._known_stage(add.stage)
        id_ = add.organ or self.next_id
        if id_ < self.next_id:
            raise InputError(f"the id {id_} is taken")
        self.next_id = id_ + 1
        organ = Organ(
            id=id_,
            stage=stage,
            probabilities=tuple(float(stage == each) for each in self.result.stages),
            confidence=1.0,
            tracks=(),
            sightings=1,
            first_seconds=view.seconds,
            last_seconds=view.seconds,
            frame=view.frame,
            box=box,
            **self._place(view, box),
        )
        self._store(organ)
        self._draw(view.frame, id_, box)

    def _rebox(self, organ: Organ, view: View, box: Box | None) -> None:
        if organ.frame == view.frame and organ.review == "added":
            if box is None:
                raise InputError(f"organ {organ.id} was added by this box; reject it instead")
            self._store(organ.model_copy(update={"box": box, **self._place(view, box)}))
        self._draw(view.frame, organ.id, box)

    def _place(self, view: View, box: Box) -> dict[str, Any]:
        """A box's place on the map and along the row, measured from the nearest model's organ."""
        if view.pose is None:
            known = (self._original[id_] for id_ in view.boxes if id_ in self._original)
            middle = centres(np.array(box))
            nearest = min(
                known,
                key=lambda organ: np.hypot(*centres(np.array(view.boxes[organ.id])) - middle),
                default=None,
            )
            return {"position": nearest.position if nearest else None}
        point = np.reshape(view.pose, (2, 3)) @ [*centres(np.array(box)), 1]
        place: dict[str, Any] = {"map_point": tuple(point.round(1).tolist())}
        points, positions, gradient = self._row
        if len(points):
            anchor = np.hypot(*(points - point).T).argmin()
            position = positions[anchor] + gradient @ (point - points[anchor])
            place["position"] = round(float(np.clip(position, 0, 1)), 5)
        return place

    @cached_property
    def _row(self) -> tuple[Array, Array, Array]:
        """The model's organs on the map, their positions, and how position grows across the map."""
        rows = [
            (*organ.map_point, organ.position)
            for organ in self.result.organs
            if organ.map_point and organ.position is not None
        ]
        table = np.reshape(rows, (-1, 3))
        spread = table - table[:1]
        return table[:, :2], table[:, 2], np.linalg.lstsq(spread[:, :2], spread[:, 2])[0]

    @cached_property
    def _frames_of(self) -> dict[int, set[int]]:
        """By organ, the frames on which it has or once had a box."""
        frames = defaultdict(set)
        for view in self.result.views:
            for id_ in view.boxes:
                frames[id_].add(view.frame)
        return frames

    def _store(self, organ: Organ) -> None:
        original = self._original.get(organ.id)
        if original is None:
            review = "added"
        else:
            same = (organ.stage, organ.tracks) == (original.stage, original.tracks)
            review = "checked" if same else "changed"
        self._set(self.organs, organ.id, organ.model_copy(update={"review": review}))

    def _draw(self, frame: int, id_: int, box: Box | None) -> None:
        view = self._views[frame]
        boxes = {key: value for key, value in {**view.boxes, id_: box}.items() if value}
        self._set(self._views, frame, view.model_copy(update={"boxes": boxes}))
        self._frames_of[id_].add(frame)

    def _set(self, table: dict[int, Any], key: int, value: Any) -> None:
        self._journal[-1].append((table, key, table.get(key)))
        _put(table, key, value)

    def _roll_back(self) -> list[Change]:
        changes = self._journal.pop()
        for change in reversed(changes):
            _put(*change)
        return changes

    def _without_rejected(self, view: View) -> View:
        if self.rejected.keys().isdisjoint(view.boxes.keys()):
            return view
        boxes = {id_: box for id_, box in view.boxes.items() if id_ not in self.rejected}
        return view.model_copy(update={"boxes": boxes})

    def _organ(self, id_: int) -> Organ:
        if id_ not in self.organs:
            raise InputError(f"organ {id_} is not in the count")
        return self.organs[id_]

    def _view(self, frame: int) -> View:
        if frame not in self._views:
            raise InputError(f"frame {frame} is not one of the stored frames")
        return self._views[frame]

    def _known_stage(self, stage: str) -> str:
        if stage not in self.result.stages:
            raise InputError(f"{stage!r} is not one of {', '.join(self.result.stages)}")
        return stage

    def _inside(self, box: Box) -> Box:
        inside = clip(np.array(box), self.result.footage.size).round(1)
        if sides(inside).min() < MIN_BOX_PIXELS:
            raise InputError(f"a box is left, top, right, bottom, inside the frame; not {box}")
        return tuple(inside.tolist())


def _put(table: dict[int, Any], key: int, value: Any) -> None:
    if value is None:
        table.pop(key, None)
    else:
        table[key] = value
