"""Where an organ should be on a stored frame on which the detector did not find it."""

import numpy as np

from croptally.core.boxes import Array, Size, areas, centres, clip, from_centres, sides
from croptally.runs.records import Box, View

NEIGHBOURS = 3
MIN_SHARE_IN_VIEW = 0.6


def pose_matrix(view: View) -> Array:
    """The 3×3 map from the view's source pixels to the map's."""
    assert view.pose is not None
    return np.reshape([*view.pose, 0, 0, 1], (3, 3))


def carry(box: Box, source: View, target: View) -> Array:
    """A box on one view, moved to another.

    Poses hold at the row's depth only. Organs near each other are at much the same depth, so the
    nearest ones that both views show correct for the parallax.
    """
    motion = _motion(source, target)
    middle = centres(np.array(box))
    moved = motion @ [*middle, 1]
    if shared := list(source.boxes.keys() & target.boxes.keys()):
        before = centres(np.array([source.boxes[id_] for id_ in shared]))
        after = centres(np.array([target.boxes[id_] for id_ in shared]))
        nearest = np.hypot(*(before - middle).T).argsort()[:NEIGHBOURS]
        moved += np.median((after - before @ motion[:, :2].T - motion[:, 2])[nearest], 0)
    return from_centres(moved, sides(np.array(box)) * np.hypot(*motion[:, 0]))


def expected_boxes(views: tuple[View, ...], target: View, size: Size) -> dict[int, Box]:
    """The organs that have no box on a view, though the views around it say that they are in it."""
    expected = {}
    settled = set(target.boxes)
    for view in _overlapping(views, target, size):
        for id_ in view.boxes.keys() - settled:
            whole = carry(view.boxes[id_], view, target)
            inside = clip(whole, size)
            if areas(inside) > MIN_SHARE_IN_VIEW * areas(whole):
                expected[id_] = tuple(inside.round(1).tolist())
        settled |= view.boxes.keys()
    return expected


def _motion(source: View, target: View) -> Array:
    if source.pose is None or target.pose is None:
        return np.eye(3)[:2]
    return (np.linalg.pinv(pose_matrix(target)) @ pose_matrix(source))[:2]


def _overlapping(views: tuple[View, ...], target: View, size: Size) -> list[View]:
    """Nearest first."""
    if target.pose is None:
        sharing = (view for view in views if not view.boxes.keys().isdisjoint(target.boxes))
        return sorted(sharing, key=lambda view: abs(view.frame - target.frame))
    posed = [view for view in views if view.pose]
    middle = [size[0] / 2, size[1] / 2, 1]
    on_map = np.reshape([view.pose for view in posed], (-1, 2, 3)) @ middle
    here = np.c_[on_map, np.ones(len(posed))] @ np.linalg.pinv(pose_matrix(target)).T
    frames_away = np.abs((here - middle)[:, :2] / size).max(1)
    return [posed[index] for index in frames_away.argsort() if frames_away[index] < 1]
