"""Laying the stored frames out along a straight strip.

Points are complex numbers here, so that one product both turns and scales.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from croptally.core.boxes import Array, Size
from croptally.runs.records import View

DRIFT_VIEWS = 9  # a change of scale, roll or height that lasts this many views is drift
MIN_SPACING = 0.4  # of a frame, between the views that are used
SHORT_FRAMES = 2
MAX_BREADTH = 2.2  # of the strip, in frames
# Past this change of log scale for each frame of travel, the camera is moving forward or zooming.
MAX_ZOOM_PER_TRAVEL = 0.6
ZOOM_ALLOWANCE = 0.5


@dataclass(frozen=True)
class Placed:
    """A view on the strip: its source pixel z lands at `origin + turn * z`."""

    view: View
    turn: complex
    origin: complex
    corners: Array  # (4,) complex

    @property
    def centre(self) -> complex:
        return complex(self.corners.mean())

    def to_strip(self, points: Array) -> Array:
        """(n, 2) source pixels to (n,) complex."""
        return self.origin + self.turn * (points @ [1, 1j])


@dataclass(frozen=True)
class StripLayout:
    placed: tuple[Placed, ...]  # from left to right
    frame_length: float  # of one frame along the strip
    frame_breadth: float
    turned: bool  # the camera moved up or down the picture


def lay_out(views: Sequence[View], size: Size) -> StripLayout | None:
    """Place views, given in the order of filming. None where their motion allows no strip."""
    poses = np.reshape([view.pose for view in views], (-1, 2, 3))
    middle = complex(*size) / 2
    centres = poses @ [middle.real, middle.imag, 1] @ [1, 1j]
    turns = poses[:, :, 0] @ [1, 1j]
    if not (np.isfinite(centres).all() and np.abs(turns).min() > 0):
        return None
    travel = np.abs(np.diff(centres) / turns[1:]).sum() / max(size)
    if np.ptp(np.log(np.abs(turns))) > ZOOM_ALLOWANCE + MAX_ZOOM_PER_TRAVEL * travel:
        return None

    order = (centres / _direction(centres)).real.argsort()
    centres, turns = _without_drift(centres[order], turns[order])
    along, span = _direction(centres), np.ptp(centres.real) + np.ptp(centres.imag)
    turned = bool(abs(along.imag) > abs(along.real) and span > min(size) / 2)
    if span < SHORT_FRAMES * max(size):  # tilting the pictures would save little height
        along = 1j if turned else 1
    # Sideways travel stays upright. Travel up or down is laid on its side, its start to the left.
    start = centres[order.argmin()] - centres.mean()
    if (start / along).real > 0 if turned else along.real < 0:
        along = -along
    centres, turns = centres / along, turns / along
    length, breadth = size[::-1] if turned else size
    if np.ptp(centres.real) > 2 * length:
        centres -= 1j * _smooth(centres.imag)

    outline = np.array([0, size[0], complex(*size), 1j * size[1]])
    origins = centres - turns * middle
    corners = origins[:, None] + turns[:, None] * outline
    if np.ptp(corners.imag) > MAX_BREADTH * breadth:
        return None
    placed = (
        Placed(views[order[index]], turns[index], origins[index], corners[index])
        for index in centres.real.argsort()
    )
    return StripLayout(tuple(placed), length, breadth, turned)


def backbone(layout: StripLayout) -> list[Placed]:
    """Few views that together span the strip. Every seam shows, and every view takes time."""
    chosen = [layout.placed[0]]
    for placed, following in zip(layout.placed[1:], layout.placed[2:], strict=False):
        gap, next_gap = ((each.centre - chosen[-1].centre).real for each in (placed, following))
        if (gap + next_gap) / 2 >= MIN_SPACING * layout.frame_length:
            chosen.append(placed)
    if (layout.placed[-1].centre - chosen[-1].centre).real > 0.05 * layout.frame_length:
        chosen.append(layout.placed[-1])
    return chosen


def _direction(points: Array) -> complex:
    """The unit step along which points spread most. Squaring makes opposite offsets agree."""
    return complex(np.exp(0.5j * np.angle(((points - points.mean()) ** 2).sum())))


def _without_drift(centres: Array, turns: Array) -> tuple[Array, Array]:
    """Undo the slow change of scale and roll that would bend and taper a long row."""
    drift = np.exp(_smooth(np.log(np.abs(turns))) + 1j * _smooth(np.unwrap(np.angle(turns))))
    steps = np.diff(centres) / drift[1:]
    return np.concatenate([[0], steps.cumsum()]), turns / drift


def _smooth(values: Array) -> Array:
    padded = np.pad(values, DRIFT_VIEWS // 2, "edge")
    return np.convolve(padded, np.full(DRIFT_VIEWS, 1 / DRIFT_VIEWS), "valid")
