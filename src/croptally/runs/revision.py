"""A result with corrections applied to it, in memory."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from croptally.core.boxes import Array, centres, clip, sides
from croptally.core.errors import InputError
from croptally.runs import actions
from croptally.runs.cuts import DEFAULT_CUTS, Cuts, checked_cuts, fitted_cuts
from croptally.runs.records import Box, Organ, Result, View

MIN_BOX_PIXELS = 2
MEASURES = "extent", "width_mm", "height_mm"
# A live count goes on numbering its organs, so those added to an unfinished run start far above.
FIRST_ID_WHILE_COUNTING = 1_000_001

Change = tuple[dict[Any, Any], Any, Any]  # a table, a key, and a value (None for no entry)


@dataclass
class Step:
    """A correction, with the changes that take it back or, once it is undone, bring it back."""

    correction: actions.Correction
    changes: list[Change]


class Revision:
    """Every change goes through `_set`, which journals it. Undo and redo play the journal."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self.organs = {organ.id: organ for organ in result.organs}
        self.behind = {organ.id: organ for organ in result.behind}
        self.rejected: dict[int, Organ] = {}
        self.reviewed_frames: dict[int, bool] = {}
        self.examples: dict[int, str] = {}  # organs that a grower put in a class
        self._cuts: dict[str, Cuts] = {}  # as last "set", and as "fitted" to the examples since
        self._fitted_to: dict[int, str] = {}
        self.original = self.organs | self.behind
        # An id is never given twice, even after an undo.
        self.next_id = max(self.original, default=0) + 1
        if not result.complete:
            self.next_id = max(self.next_id, FIRST_ID_WHILE_COUNTING)
        self.done: list[Step] = []
        self.undone: list[Step] = []
        self._views = {view.frame: view for view in result.views}  # with rejected organs' boxes
        self._drawn: dict[tuple[int, int], bool] = {}  # by frame and organ: a reviewer's exact box
        self._changes: list[Change] = []

    @property
    def cuts(self) -> Cuts | None:
        return self._cuts.get("fitted")

    def find(self, id_: int) -> Organ | None:
        """Whether it is counted, left out or rejected."""
        return self.organs.get(id_) or self.behind.get(id_) or self.rejected.get(id_)

    def drawn(self) -> dict[tuple[int, int], Box | None]:
        """By frame and organ, the boxes that a reviewer drew or removed."""
        return {(frame, id_): self._views[frame].boxes.get(id_) for frame, id_ in self._drawn}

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
            changes = _turn(self.done, self.undone, "undo")
        elif isinstance(correction, actions.Redo):
            changes = _turn(self.undone, self.done, "redo")
        else:
            changes = self._changes = []
            try:
                self._change(correction)
            except InputError:
                _play_back(changes)
                raise
            self._record(Step(correction, changes))
        return {key for table, key, _ in changes if table is self.organs}

    def replay(self, correction: actions.Correction) -> None:
        """Apply a stored correction. A live count may since have withdrawn an organ that it names.

        It then changes nothing, but keeps its turn, so that a later undo takes back the same one.
        """
        try:
            self.apply(correction)
        except InputError:
            self._record(Step(correction, []))

    def _record(self, step: Step) -> None:
        self.done.append(step)
        self.undone.clear()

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
                    self._set(self.rejected, id_, self._take(id_))
            case actions.Restore(organs=ids):
                self._restore(ids or tuple(self.behind))
            case actions.Merge(organs=ids):
                self._merge([self._organ(id_) for id_ in dict.fromkeys(ids)])
            case actions.Add(frame=frame, box=box, stage=stage, organ=id_):
                self._add(id_ or self.next_id, self._view(frame), self._inside(box), stage)
            case actions.AddMany(frame=frame, boxes=boxes, organ=first):
                for id_, new in enumerate(boxes, first or self.next_id):
                    self._add(id_, self._view(frame), self._inside(new.box), new.stage)
            case actions.SetBox(organ=id_, frame=frame, box=box, exact=exact):
                self._rebox(self._organ(id_), self._view(frame), box and self._inside(box), exact)
            case actions.MarkFrame(frame=frame, reviewed=reviewed):
                self._set(self.reviewed_frames, self._view(frame).frame, reviewed or None)
            case actions.SetCuts(classes=classes, cuts=values):
                self._cut(checked_cuts(classes or (self.cuts or DEFAULT_CUTS).classes, values))
            case actions.SetClass(organs=ids, name=name):
                self._classify(ids, name)

    def _cut(self, cuts: Cuts) -> None:
        for key in "set", "fitted":
            self._set(self._cuts, key, cuts)
        for id_, name in list(self.examples.items()):
            self._set(self._fitted_to, id_, None)
            self._set(self.examples, id_, name if name in cuts.classes else None)

    def _classify(self, ids: tuple[int, ...], name: str) -> None:
        cuts = self._cuts.get("set", DEFAULT_CUTS)
        for id_ in ids:
            for table in self.examples, self._fitted_to:
                self._set(table, self._organ(id_).id, cuts.named(name))
        examples = (
            (organ.ripeness, named)
            for id_, named in self._fitted_to.items()
            if (organ := self.organs.get(id_)) and organ.ripeness is not None
        )
        self._set(self._cuts, "fitted", fitted_cuts(cuts, examples))

    def _take(self, id_: int) -> Organ:
        """Take an organ from wherever it is, to put it elsewhere."""
        organ = self.find(id_) or self._organ(id_)
        for table in self.organs, self.behind, self.rejected:
            self._set(table, id_, None)
        return organ

    def _restage(self, id_: int, stage: str | None) -> None:
        organ = self._take(id_)
        self._store(organ.model_copy(update={"stage": stage or organ.stage}))

    def _restore(self, ids: tuple[int, ...]) -> None:
        """This says which row they hang in, and no more, so they keep the model's doubt."""
        if not ids:
            raise InputError("this run holds nothing of farther rows to restore")
        for id_ in ids:
            if id_ in self.rejected:
                raise InputError(f"organ {id_} was rejected, not left out; confirm it instead")
            self._set(self.organs, id_, self._take(id_))

    def _merge(self, organs: list[Organ]) -> None:
        keeper, *others = organs
        if not others:
            raise InputError("merging needs two different organs")
        for other in others:
            self._set(self.organs, other.id, None)
            for frame, box in self.boxes_of(other.id).items():
                if keeper.id not in self._views[frame].boxes:
                    self._draw(frame, keeper.id, box)
                    self._set(self._drawn, (frame, keeper.id), self._drawn.get((frame, other.id)))
                self._draw(frame, other.id, None)
        sized = next((organ for organ in organs if organ.extent or organ.width_mm), keeper)
        joined = {
            **{name: getattr(sized, name) for name in MEASURES},
            "ripeness": next((o.ripeness for o in organs if o.ripeness is not None), None),
            "tracks": tuple(track for organ in organs for track in organ.tracks),
            "sightings": sum(organ.sightings for organ in organs),
            "first_seconds": min(organ.first_seconds for organ in organs),
            "last_seconds": max(organ.last_seconds for organ in organs),
        }
        self._store(keeper.model_copy(update=joined))

    def _add(self, id_: int, view: View, box: Box, stage: str) -> None:
        self._known_stage(stage)
        if id_ < self.next_id:
            raise InputError(f"the id {id_} is taken")
        self.next_id = id_ + 1
        organ = Organ(
            id=id_,
            stage=stage,
            probabilities=(),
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

    def _rebox(self, organ: Organ, view: View, box: Box | None, exact: bool) -> None:
        if organ.frame == view.frame and organ.review == "added":
            if box is None:
                raise InputError(f"organ {organ.id} was added by this box; reject it instead")
            self._store(organ.model_copy(update={"box": box, **self._place(view, box)}))
        elif exact:
            self._set(self._drawn, (view.frame, organ.id), True)
            if own := self.original.get(organ.id):
                self._set(self.organs, organ.id, _best_sighting(organ, own, view.frame, box))
        self._draw(view.frame, organ.id, box)

    def _place(self, view: View, box: Box) -> dict[str, Any]:
        """A box's place on the map and along the row, measured from the nearest model's organ."""
        if view.pose is None:
            known = (self.original[id_] for id_ in view.boxes if id_ in self.original)
            middle = centres(np.array(box))
            nearest = min(
                known,
                key=lambda organ: np.hypot(*centres(np.array(view.boxes[organ.id])) - middle),
                default=None,
            )
            return nearest.model_dump(include={"position", "along", "metres"}) if nearest else {}
        point = np.reshape(view.pose, (2, 3)) @ [*centres(np.array(box)), 1]
        place: dict[str, Any] = {"map_point": tuple(point.round(1).tolist())}
        points, places, gradients = self._row
        if len(points):
            anchor = np.hypot(*(points - point).T).argmin()
            position, along = (places[anchor] + (point - points[anchor]) @ gradients).tolist()
            place["position"] = round(min(max(position, 0), 1), 5)
            if self.result.format == 1:
                along = place["position"]
            if any(organ.along is not None for organ in self.result.organs[:1]):
                place["along"] = round(along, 5)
                place["metres"] = (length := self.result.row_metres) and round(along * length, 3)
        return place

    @cached_property
    def _row(self) -> tuple[Array, Array, Array]:
        """The model's organs on the map, their `position` and `along`, and how those grow there."""
        rows = [
            (*organ.map_point, organ.position, organ.along or 0)
            for organ in self.result.organs
            if organ.map_point and organ.position is not None
        ]
        table = np.reshape(rows, (-1, 4))
        spread = table - table[:1]
        return table[:, :2], table[:, 2:], np.linalg.lstsq(spread[:, :2], spread[:, 2:])[0]

    @cached_property
    def _frames_of(self) -> dict[int, set[int]]:
        """By organ, the frames on which it has or once had a box."""
        frames = defaultdict(set)
        for view in self.result.views:
            for id_ in view.boxes:
                frames[id_].add(view.frame)
        return frames

    def _store(self, organ: Organ) -> None:
        """Count an organ as one that a reviewer has judged."""
        verdict: dict[str, Any]
        if original := self.original.get(organ.id):
            same = (organ.stage, organ.tracks) == (original.stage, original.tracks)
            verdict = {"review": "checked" if same else "changed"}
        else:  # the reviewer's is the only vote
            votes = tuple(float(organ.stage == stage) for stage in self.result.stages)
            verdict = {"review": "added", "probabilities": votes}
        self._set(self.organs, organ.id, organ.model_copy(update=verdict))

    def _draw(self, frame: int, id_: int, box: Box | None) -> None:
        view = self._views[frame]
        boxes = {key: value for key, value in {**view.boxes, id_: box}.items() if value}
        self._set(self._views, frame, view.model_copy(update={"boxes": boxes}))
        self._frames_of[id_].add(frame)

    def _set(self, table: dict[Any, Any], key: Any, value: Any) -> None:
        self._changes.append(_put(table, key, value))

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


def _best_sighting(organ: Organ, own: Organ, frame: int, box: Box | None) -> Organ:
    """A box that a reviewer drew is the best. Where it is removed, the model's `own` returns."""
    if box:
        return organ.model_copy(update={"frame": frame, "box": box})
    if frame == organ.frame:
        return organ.model_copy(update={"frame": own.frame, "box": own.box})
    return organ


def _turn(source: list[Step], target: list[Step], verb: str) -> list[Change]:
    """Move the latest step from done to undone, or back."""
    if not source:
        raise InputError(f"there is no correction to {verb}")
    step = source.pop()
    step.changes = _play_back(step.changes)
    target.append(step)
    return step.changes


def _play_back(changes: list[Change]) -> list[Change]:
    return [_put(*change) for change in reversed(changes)]


def _put(table: dict[Any, Any], key: Any, value: Any) -> Change:
    """Returns the change that takes this one back."""
    before = table.get(key)
    if value is None:
        table.pop(key, None)
    else:
        table[key] = value
    return table, key, before
