"""The row as a picture with every organ marked: a stitched strip, a film strip, or a plan."""

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

import cv2
import numpy as np

from croptally.core.boxes import Array, centres, fit, sides
from croptally.report.pictures import encode, read_view
from croptally.report.strip_layout import Placed, StripLayout, backbone, lay_out
from croptally.runs import layout
from croptally.runs.carry import carry, from_map
from croptally.runs.records import Organ, View
from croptally.runs.run import Run

FRAME_LONG_SIDE = 480  # half of a stored view's, which JPEG decodes much faster
MAX_PIXELS = 10_000_000  # of all the panels; a longer row is drawn smaller
MAX_BYTES = 2_000_000
PANEL_ASPECT = 4  # a panel is one line of the printed strip
BLEND_PIXELS = 8
BACKGROUND = (27, 33, 28)
PLAN_HEIGHT = 270


@dataclass(frozen=True)
class Mark:
    organ: Organ
    x: float
    y: float
    radius: float


@dataclass(frozen=True)
class Panel:
    width: int
    height: int
    jpeg: bytes | None
    marks: list[Mark] = field(default_factory=list)
    seconds: float | None = None  # of a film strip's frame


@dataclass(frozen=True)
class Strip:
    kind: Literal["stitched", "film", "plan"]
    panels: list[Panel]
    turned: bool = False


def draw_strip(run: Run) -> Strip | None:
    counted = {organ.id for organ in run.organs}
    views = [
        view.model_copy(update={"boxes": {i: view.boxes[i] for i in view.boxes if i in counted}})
        for view in run.views
        if layout.view_path(run.folder, view.frame).exists()
    ]
    if not views:
        return _plan(run)
    placing = lay_out(views, run.result.footage.size) if all(view.pose for view in views) else None
    return _stitch(run, placing) if placing else _film(run, views)


def _stitch(run: Run, placing: StripLayout) -> Strip:
    """Each view of the backbone fills the stretch between two seams."""
    spine = backbone(placing)
    seams = np.array([_seam(*pair) for pair in itertools.pairwise(spine)])
    spots, underlays = _spots(run, placing, spine, seams)
    corners = np.concatenate([placed.corners for placed in (*spine, *underlays)])
    corner = complex(corners.real.min(), corners.imag.min())
    extent = complex(np.ptp(corners.real), np.ptp(corners.imag))
    size = run.result.footage.size
    scale = min(1, FRAME_LONG_SIDE / max(size), math.sqrt(MAX_PIXELS / extent.real / extent.imag))
    width, height = math.ceil(extent.real * scale), math.ceil(extent.imag * scale)
    canvas = cv2.repeat(np.full((height, 1, 3), BACKGROUND, np.uint8), 1, width)

    edges = np.rint([0, *(seams - corner.real) * scale, width]).clip(0, width).astype(int)
    stretches = [(placed, 0, width) for placed in underlays]
    stretches += zip(spine, edges[:-1].tolist(), edges[1:].tolist(), strict=True)
    for placed, left, right in stretches:
        image = read_view(run.folder, placed.view.frame, fit(size, math.ceil(max(size) * scale)))
        turn = placed.turn * scale * size[0] / image.shape[1]
        _paint(canvas, image, turn, (placed.origin - corner) * scale, left, right)

    marks = [
        Mark(organ, (at := (point - corner) * scale).real, at.imag, radius * scale)
        for organ, point, radius in spots
    ]
    return Strip("stitched", _panels(width, height, marks, canvas), placing.turned)


def _seam(left: Placed, right: Placed) -> float:
    """Where to change from one view to the next: near the middle, and through few organs."""
    start, end = left.centre.real, right.centre.real
    low = max(start, np.sort(right.corners.real)[1])
    high = min(end, np.sort(left.corners.real)[2])
    if low >= high:
        return (start + end) / 2
    shares = np.linspace(0.1, 0.9, 17)
    candidates = low + shares * (high - low)
    cost = np.abs(shares - 0.5)
    for placed in left, right:
        points, radii = _circles(placed)
        cost += (1 - np.abs(candidates[:, None] - points.real) / (radii + 1)).clip(0).sum(1)
    return float(candidates[cost.argmin()])


def _circles(placed: Placed) -> tuple[Array, Array]:
    boxes = np.reshape(list(placed.view.boxes.values()), (-1, 4))
    return placed.to_strip(centres(boxes)), sides(boxes).mean(1) / 2 * abs(placed.turn)


def _spots(
    run: Run, placing: StripLayout, spine: list[Placed], seams: Array
) -> tuple[list[tuple[Organ, complex, float]], list[Placed]]:
    """Each organ's centre and radius on the strip, and the further views needed to show them all.

    Parallax puts an organ at another place in each view, so its mark comes from the view that is
    painted there.
    """
    sightings: dict[int, list[tuple[Placed, complex, float]]] = defaultdict(list)
    for placed in placing.placed:
        points, radii = _circles(placed)
        for id_, point, radius in zip(placed.view.boxes, points, radii, strict=True):
            sightings[id_].append((placed, complex(point), float(radius)))

    spots, underlays = [], {}
    organs = {organ.id: organ for organ in run.organs}
    frames = np.array([placed.view.frame for placed in placing.placed])
    for organ in run.organs:
        seen = sightings.get(organ.id)
        if not seen:
            if organ.map_point:
                placed = placing.placed[np.abs(frames - organ.frame).argmin()]
                box = from_map(organ, organs, placed.view)
                spots.append((organ, complex(placed.to_strip(centres(box))), sides(box).mean() / 2))
            continue
        shown = (each for each in seen if spine[seams.searchsorted(each[1].real)] is each[0])
        if not (sighting := next(shown, None)):
            sighting = source, point, radius = min(seen, key=lambda s: abs(s[1] - s[0].centre))
            owner = spine[seams.searchsorted(point.real)]
            middle = centres(carry(source.view.boxes[organ.id], source.view, owner.view))
            if ((middle >= 0) & (middle <= run.result.footage.size)).all():
                sighting = owner, complex(owner.to_strip(middle)), radius
            else:
                underlays[source.view.frame] = source
        spots.append((organ, *sighting[1:]))
    return spots, list(underlays.values())


def _paint(
    canvas: Array, image: Array, turn: complex, origin: complex, left: int, right: int
) -> None:
    """Lay an image between two columns, fading in over what the previous one left past its own."""
    reach = abs(turn) * math.hypot(*image.shape[:2])
    start = max(left - BLEND_PIXELS // 2, int(origin.real - reach), 0)
    stop = min(right + BLEND_PIXELS // 2, int(origin.real + reach), canvas.shape[1])
    if stop <= start:
        return
    patch = canvas[:, start:stop].copy()
    affine = [[turn.real, -turn.imag, origin.real - start], [turn.imag, turn.real, origin.imag]]
    size = patch.shape[1], patch.shape[0]
    cv2.warpAffine(image, np.array(affine), size, patch, cv2.INTER_LINEAR, cv2.BORDER_TRANSPARENT)
    if left > 0 and stop - start > BLEND_PIXELS:
        fade = np.linspace(0, 1, BLEND_PIXELS + 2, dtype=np.float32)[1:-1, None]
        under = canvas[:, start : start + BLEND_PIXELS]
        patch[:, :BLEND_PIXELS] = patch[:, :BLEND_PIXELS] * fade + under * (1 - fade)
    canvas[:, start:stop] = patch


def _panels(width: int, height: int, marks: list[Mark], canvas: Array | None) -> list[Panel]:
    count = max(1, round(width / height / PANEL_ASPECT))
    edges = np.linspace(0, width, count + 1).round().astype(int).tolist()
    spans = list(itertools.pairwise(edges))
    jpegs = [None] * count if canvas is None else _encoded([canvas[:, a:b] for a, b in spans])
    panels = [Panel(b - a, height, jpeg) for (a, b), jpeg in zip(spans, jpegs, strict=True)]
    for mark in marks:
        x, y = min(max(mark.x, 0), width - 1), min(max(mark.y, 0), height)
        index = int(x * count / width)
        panels[index].marks.append(Mark(mark.organ, x - edges[index], y, mark.radius))
    return panels


def _encoded(images: list[Array]) -> list[bytes]:
    for quality in 72, 50, 30, 15:
        jpegs = [encode(image, quality) for image in images]
        if sum(map(len, jpegs)) <= MAX_BYTES:
            break
    return jpegs


def _film(run: Run, views: list[View]) -> Strip:
    """Frames in the order of filming, enough of them to show every organ."""
    organs = {organ.id: organ for organ in run.organs}
    last_seen = {id_: view.frame for view in views for id_ in view.boxes}
    regular = views[:: math.ceil(len(views) / 8)]  # so that bare stretches are shown too
    chosen, covered = [], set[int]()
    for view in views:
        if view in regular or any(
            last_seen[id_] == view.frame for id_ in view.boxes.keys() - covered
        ):
            chosen.append(view)
            covered |= view.boxes.keys()

    size = run.result.footage.size
    affordable = max(size) * math.sqrt(MAX_PIXELS / len(chosen) / math.prod(size))
    width, height = fit(size, min(FRAME_LONG_SIDE, int(affordable)))
    jpegs = _encoded([read_view(run.folder, view.frame, (width, height)) for view in chosen])
    panels = []
    for view, jpeg in zip(chosen, jpegs, strict=True):
        boxes = np.reshape(list(view.boxes.values()), (-1, 4)) * width / size[0]
        circles = zip(view.boxes, centres(boxes), sides(boxes).mean(1) / 2, strict=True)
        marks = [Mark(organs[id_], x, y, radius) for id_, (x, y), radius in circles]
        panels.append(Panel(width, height, jpeg, marks, view.seconds))
    return Strip("film", panels)


def _plan(run: Run) -> Strip | None:
    """For boxes alone: the organs' places on the map, with no picture under them."""
    organs = [organ for organ in run.organs if organ.map_point]
    if not organs:
        return None
    points = np.array([organ.map_point for organ in organs])
    turned = bool(np.ptp(points[:, 1]) > max(np.ptp(points[:, 0]), run.result.footage.size[1]))
    points = points[:, ::-1] * [1, -1] if turned else points
    radii = sides(np.array([organ.box for organ in organs])).mean(1) / 2
    margin = 2 * radii.max() + 1
    points = points - points.min(0) + margin
    extent = points.max(0) + margin
    scale = PLAN_HEIGHT / max(extent[1], min(run.result.footage.size) / 2, extent[0] / 400)
    circles = zip(organs, points * scale, radii * scale, strict=True)
    marks = [Mark(organ, x, y, radius) for organ, (x, y), radius in circles]
    return Strip("plan", _panels(math.ceil(extent[0] * scale), PLAN_HEIGHT, marks, None), turned)
