"""Small scenes with a known count, and the map run over them."""

from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

import cv2
import numpy as np

from croptally.core.boxes import areas, clip, from_centres
from croptally.core.detections import Detections
from croptally.core.frames import Frame
from croptally.counting.ledger import Ledger
from croptally.tracking.map.row_map import RowMap
from croptally.tracking.map.settings import MapSettings

SIZE = WIDTH, HEIGHT = 640, 360
MIDDLE = np.array(SIZE) / 2
FPS = 30
SCALE = 0.75  # of the luma that the map asks for


@cache
def foliage(seed):
    rng = np.random.default_rng(seed)
    layers = (rng.random((1024 // cell, 4096 // cell), np.float32) for cell in (4, 16, 64))
    return (sum(cv2.resize(layer, (4096, 1024)) for layer in layers) * 70).astype(np.uint8)


@dataclass
class Scene:
    """Organs in pixels at depth 1, before a wall of foliage. The camera starts at x = y = 0."""

    points: np.ndarray
    depths: np.ndarray | float = 1.0
    side: float = 20
    wall_depth: float = 1.3
    seed: int = 0

    def project(self, x, y=0, forward=0, roll=0, zoom=1):
        """For each organ and then the wall: the affine from its plane to the frame."""
        depths = np.append(np.broadcast_to(self.depths, len(self.points)), self.wall_depth)
        scales = zoom / np.maximum(depths - forward, 1e-3)
        turn = np.array([[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]])
        middles = (np.vstack([self.points, [0, 0]]) - [x, y]) @ turn.T * scales[:, None] + MIDDLE
        wall = np.c_[turn * scales[-1], middles[-1]]
        return from_centres(middles[:-1], self.side * scales[:-1, None]), wall

    def paint(self, boxes, wall):
        grain = max(1, self.wall_depth / 1.3)
        corner = np.array([[grain, 0, -700 * grain], [0, grain, -512 * grain], [0, 0, 1]])
        luma = cv2.warpAffine(foliage(self.seed), SCALE * wall @ corner, (480, 270))
        for left, top, right, bottom in boxes * SCALE * 16:
            middle = round((left + right) / 2), round((top + bottom) / 2)
            cv2.circle(luma, middle, round((right - left) / 2), 225, -1, cv2.LINE_AA, 4)
            cv2.circle(luma, middle, round((right - left) / 6), 60, -1, cv2.LINE_AA, 4)
        return luma

    def film(self, path, jitter=0.0, dropout=0.0, hidden=lambda index: ()):
        """A shot for each camera of the path: its x, or a tuple of `project`'s arguments."""
        rng, shots = np.random.default_rng(self.seed), []
        for index, camera in enumerate(path):
            boxes, wall = self.project(*np.atleast_1d(camera))
            showing = areas(clip(boxes, SIZE)) / areas(boxes) * (boxes[:, 2] - boxes[:, 0] > 7)
            showing[list(hidden(index))] = 0
            truth = np.flatnonzero((showing > 0.5) & (rng.random(len(boxes)) >= dropout))
            found = clip(boxes[truth] + rng.normal(0, jitter * self.side, (len(truth), 4)), SIZE)
            shots.append(
                Shot(
                    lambda boxes=boxes[showing > 0], wall=wall: self.paint(boxes, wall),
                    Detections.of(found, np.full(len(truth), 0.8), np.zeros(len(truth))),
                    truth,
                )
            )
        return shots


def row(organs, length, seed=0, **options):
    """Organs scattered from x = 0 to `length`, none on top of another."""
    rng = np.random.default_rng(seed)
    columns = max(1, round(length / 50))
    x, y = np.divmod(np.sort(rng.choice(columns * 6, organs, replace=False)), 6)
    points = np.c_[x * length / columns, y * 50 - 125] + rng.uniform(-13, 13, (organs, 2))
    return Scene(points, seed=seed, **options)


def walk(*stops, speed=16):
    legs = [np.arange(a, b, np.copysign(speed, b - a)) for a, b in pairwise(stops)]
    return np.append(np.concatenate(legs), stops[-1])


def shaken(path, pixels=4, seed=0):
    rng = np.random.default_rng(seed)
    x, y, roll = rng.normal(0, [pixels, pixels, pixels / 1000], (len(path), 3)).T
    return np.c_[path + x, y, 0 * x, roll]


@dataclass
class Shot:
    paint: object
    detections: Detections = field(default_factory=Detections.of)
    truth: np.ndarray = field(default_factory=lambda: np.zeros(0, int))

    def filtered(self, change):
        return Shot(lambda: change(self.paint()), self.detections, self.truth)


@dataclass(eq=False)
class PaintedFrame(Frame):
    shot: Shot
    has_pixels = True

    def luma(self, long_side):
        return self.shot.paint()


class Count:
    """The map's result over some shots."""

    def __init__(self, shots, pixels=True, **settings):
        self.map, self.ledger = RowMap(MapSettings(**settings)), Ledger(2)
        self.looks, self.confirmed, truth = 0, [], {}
        for index, shot in enumerate(shots):
            place = index, index / FPS, SIZE
            frame = PaintedFrame(*place, shot) if pixels else Frame(*place)
            frame.due = index == len(shots) - 1
            step = self.map.update(frame, lambda shot=shot: shot.detections)
            self.ledger.record(frame, step)
            self.looks += step.detections is not None
            self.confirmed += step.confirmed
            truth.update(zip(step.ids.tolist(), shot.truth.tolist(), strict=False))
        self.survey = self.map.survey()
        self.total = len(self.survey.counted)
        # The scene's organ behind each counted one.
        self.organs = [truth.get(track.ids[0], -1) for track in self.survey.counted]

    def has_each_once(self, organs):
        return sorted(self.organs) == list(range(organs))

    def spells(self, *kinds):
        """The frames at which each warning of these kinds starts and ends."""
        return [
            (round(notice.start_seconds * FPS), round(notice.end_seconds * FPS))
            for notice in self.survey.notices
            if notice.kind in kinds
        ]
