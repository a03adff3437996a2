"""Where an organ should be on a stored frame on which the detector did not find it.

Poses hold at the row's depth only. Organs near each other are at much the same depth, so the
nearest ones whose place on the frame is known correct for the parallax.
"""

from collections.abc import Mapping

import numpy as np

from croptally.core.boxes import Array, Size, areas, centres, clip, from_centres, sides
from croptally.runs.records import Box, Organ, View
from croptally.runs.run import Run

NEIGHBOURS = 3
MIN_SHARE_IN_VIEW = 0.6


def carry(box: Box, source: View, target: View) -> Array:
    """A box on one view, moved to another."""
    motion = np.eye(3) if None in (source.pose, target.pose) else _to_view(target) @ _pose(source)
    shared = {i: centres(np.array(source.boxes[i])) for i in source.boxes.keys() & target.boxes}
    middle = _moved(centres(np.array(box)), motion, shared, target)
    return from_centres(middle, sides(np.array(box)) * np.hypot(*motion[:2, 0]))


def from_map(organ: Organ, organs: Mapping[int, Organ], target: View) -> Array:
    """A box for an organ that was detected only between the stored frames."""
    known = {i: point for i in target.boxes if i in organs and (point := organs[i].map_point)}
    middle = _moved(np.array(organ.map_point), _to_view(target), known, target)
    return from_centres(middle, sides(np.array(organ.box)))


def expected_boxes(run: Run, target: View) -> dict[int, Box]:
    """The counted organs that should be in a view and have no box on it.

    Without them, a reviewer would take each for a missed organ, and count it again.
    """
    size, settled = run.result.footage.size, {*target.boxes, *(organ.id for organ in run.behind)}
    boxes: dict[int, Array] = {}
    for view in _overlapping(run.views, target, size):
        boxes |= {id_: carry(view.boxes[id_], view, target) for id_ in view.boxes.keys() - settled}
        settled |= view.boxes.keys()
    unplaced = [organ for organ in run.organs if organ.map_point and organ.id not in settled]
    if target.pose and unplaced:
        organs = {organ.id: organ for organ in run.organs}
        away = _frames_away(np.array([organ.map_point for organ in unplaced]), target, size)
        nearby = (unplaced[index] for index in np.flatnonzero(away < 1))
        boxes |= {organ.id: from_map(organ, organs, target) for organ in nearby}
    return {
        id_: tuple(inside.round(1).tolist())
        for id_, whole in boxes.items()
        if areas(inside := clip(whole, size)) > MIN_SHARE_IN_VIEW * areas(whole)
    }


def _pose(view: View) -> Array:
    """The 3×3 map from the view's source pixels to the map's."""
    assert view.pose
    return np.reshape([*view.pose, 0, 0, 1], (3, 3))


def _to_view(view: View) -> Array:
    return np.linalg.pinv(_pose(view))


def _moved(point: Array, motion: Array, known: Mapping[int, Array | tuple], target: View) -> Array:
    """`known` gives organs that have a box on the target, by their place before the motion."""
    moved = motion[:2] @ [*point, 1]
    if known:
        before = np.array(list(known.values()))
        after = centres(np.array([target.boxes[id_] for id_ in known]))
        nearest = np.hypot(*(before - point).T).argsort()[:NEIGHBOURS]
        moved += np.median((after - before @ motion[:2, :2].T - motion[:2, 2])[nearest], 0)
    return moved


def _frames_away(on_map: Array, target: View, size: Size) -> Array:
    """From the target's middle, in its widths or heights."""
    here = np.c_[on_map, np.ones(len(on_map))] @ _to_view(target)[:2].T
    return np.abs(here / size - 0.5).max(1)


def _overlapping(views: tuple[View, ...], target: View, size: Size) -> list[View]:
    """Nearest first."""
    if target.pose is None:
        sharing = (view for view in views if not view.boxes.keys().isdisjoint(target.boxes))
        return sorted(sharing, key=lambda view: abs(view.frame - target.frame))
    posed = [view for view in views if view.pose]
    middles = np.array([view.pose for view in posed]).reshape(-1, 2, 3) @ [*np.divide(size, 2), 1]
    away = _frames_away(middles, target, size)
    return [posed[index] for index in away.argsort() if away[index] < 1]
