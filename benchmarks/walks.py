"""Film labelled photos with a virtual camera, so that the true count is known.

python -m benchmarks.walks COCO_JSON PHOTO_FOLDER OUT [--gait steady] [--photos 16] [--seed 0]

Each photo stands as a flat card at its own depth, between posts and foliage. That gives parallax,
occlusion and motion blur, but no organ ever hides behind a leaf of its own photo.

OUT gets walk.mp4, gt.txt, det.txt (see `noise`), classes.txt and places.json, which holds the
metres that the camera covered and each organ's place and size. Lengths in this file are pixels
of a card at depth 1. The order of the random draws is part of every figure measured on walks.
"""

import argparse
import json
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import uniform_filter1d

from benchmarks.noise import spoil, write_rows
from benchmarks.scoring import VISIBILITY, XYWH
from croptally.core.boxes import Array, areas, centres, clip, from_centres, sides, to_xywh
from croptally.core.files import write_text
from croptally.datasets.coco import read_coco
from croptally.datasets.folder import PhotoIndex
from croptally.datasets.records import Faults
from croptally.media.photos import list_photos, read_photo
from croptally.media.writer import VideoWriter

SIZE = WIDTH, HEIGHT = 1920, 1080
FPS, EXPOSURE_FRAMES = 30, 0.25
PHOTO_SIDE, PHOTO_SPACING, POST_SPACING, MM_PER_PIXEL = 860, 1000, 2700, 0.4
# Inverse depths.
FOLIAGE, PHOTOS, POSTS = 0.4, (0.85, 1.15), 1.8
LEAF_GREEN, POST_BROWN = (45, 75, 40), (120, 105, 90)
# A walker's drift, steps and tremor, and how far they move each part of a pose.
SWAY_HERTZ, SWAY_WEIGHTS, SWAY_REACH = (0.4, 1.8, 5.0), (0.5, 0.4, 0.1), (15, 12, 10, 0.012)
EASING_FRAMES = 11


@dataclass(frozen=True)
class Gait:
    pace: float  # frame lengths a frame
    shake: float = 1
    pause_seconds: int = 0  # twice on the way, and so is the next
    back: float = 0  # frame lengths
    portrait: bool = False  # then the camera moves down the frame, as it does over a bed


GAITS = {
    "steady": Gait(0.012),
    "fast": Gait(0.05),
    "shaky": Gait(0.015, shake=4),
    "pause": Gait(0.015, pause_seconds=3),
    "backtrack": Gait(0.018, back=1.5),
    "bed": Gait(0.012, portrait=True),
}


@dataclass(frozen=True)
class Card:
    """A flat picture that faces the camera."""

    pixels: Array
    along: float  # of its middle
    inverse_depth: float
    boxes: Array = field(default_factory=lambda: np.zeros((0, 4)))
    organs: tuple[tuple[int, int], ...] = ()  # each box's id and stage

    @property
    def size(self):
        return np.array(self.pixels.shape[1::-1])

    def to_frame(self, pose):
        """The affine matrix from its pixels to a frame's."""
        along, *pan, roll = pose
        linear = cv2.getRotationMatrix2D((0, 0), -np.degrees(roll), self.inverse_depth)[:, :2]
        origin = (self.along - along, 0) - self.size / 2
        return np.column_stack([linear, linear @ origin + np.divide(SIZE, 2) + pan])


def photo_cards(labels, stages, number, gait, rng):
    """A portrait walk is filmed transposed, so that the camera always moves along x."""
    ids = count(1)
    for place, photo in enumerate(rng.permutation(labels)[:number]):
        rgb = read_photo(photo.photo)
        boxes = np.reshape([box.corners for box in photo.boxes], (-1, 2, 2))
        boxes = boxes * (PHOTO_SIDE / np.array(rgb.shape[1::-1]))
        rgb = cv2.resize(rgb, (PHOTO_SIDE, PHOTO_SIDE), interpolation=cv2.INTER_CUBIC)
        if gait.portrait:
            rgb, boxes = cv2.transpose(rgb), boxes[..., ::-1]
        organs = tuple((next(ids), stages.index(box.stage)) for box in photo.boxes)
        yield Card(rgb, place * PHOTO_SPACING, rng.uniform(*PHOTOS), boxes.reshape(-1, 4), organs)


def mottled(size, colour, rng):
    octaves = (rng.random(np.array(size[::-1]) // cell + 2, np.float32) for cell in (6, 20, 70))
    light = sum(cv2.resize(octave, size, interpolation=cv2.INTER_CUBIC) for octave in octaves)
    return cv2.convertScaleAbs(light[..., None] * np.float32(colour) / 1.5)


def backdrop_and_posts(length, rng):
    leaves = mottled((int(length + 4 * WIDTH / FOLIAGE) // 4, 900), LEAF_GREEN, rng)
    yield Card(cv2.resize(leaves, None, fx=4, fy=4), length / 2, FOLIAGE)
    for along in np.arange(rng.uniform(300, 2000), length, POST_SPACING):
        yield Card(mottled((70, HEIGHT), POST_BROWN, rng), along, POSTS)


def poses(gait, length, rng):
    """For each frame: the place along the row, the pan in x and y, and the roll in radians."""
    step, run_up = gait.pace * WIDTH, 0.4 * WIDTH
    halts = sorted(length * rng.uniform(0.3, 0.9, 2)) if gait.pause_seconds or gait.back else ()
    track = np.array([-run_up])
    for halt in halts:
        track = np.r_[track, np.arange(track[-1] + step, halt, step)]
        standing = np.full(gait.pause_seconds * FPS, track[-1])
        track = np.r_[track, standing, np.arange(track[-1], track[-1] - gait.back * WIDTH, -step)]
    track = np.r_[track, np.arange(track[-1] + step, length + run_up, step)]
    draws = rng.random((len(SWAY_REACH), len(SWAY_HERTZ), 2))
    hertz, phases = SWAY_HERTZ * (0.8 + 0.4 * draws[..., 0]), draws[..., 1]
    cycles = np.multiply.outer(np.arange(len(track)) / FPS, hertz) + phases
    path = np.sin(2 * np.pi * cycles) @ SWAY_WEIGHTS * SWAY_REACH * gait.shake
    path[:, 0] += uniform_filter1d(track, EASING_FRAMES, mode="nearest")
    return path


def moved(boxes, matrix):
    """The boxes around these, once an affine matrix has moved them."""
    half = sides(boxes) / 2 @ abs(matrix[:, :2].T)
    return from_centres(centres(boxes) @ matrix[:, :2].T + matrix[:, 2], 2 * half)


def paste(canvas, pixels, matrix, interpolation):
    canvas[:] = cv2.warpAffine(
        pixels, matrix, canvas.shape[1::-1], canvas.copy(), interpolation, cv2.BORDER_TRANSPARENT
    )


def shoot(cards, pose):
    """A sharp frame, and its MOT rows without their first column. Cards come farthest first."""
    rgb, top_card = np.zeros((HEIGHT, WIDTH, 3), np.uint8), np.zeros((HEIGHT, WIDTH), np.uint16)
    matrices = [card.to_frame(pose) for card in cards]
    for index, (card, matrix) in enumerate(zip(cards, matrices, strict=True)):
        left, top, right, bottom = clip(moved(np.r_[0, 0, card.size], matrix), SIZE).astype(int)
        if left < right:
            window, shifted = np.s_[top:bottom, left:right], matrix - [[0, 0, left], [0, 0, top]]
            paste(rgb[window], card.pixels, shifted, cv2.INTER_LINEAR)
            if index:
                flat = np.full(card.size[::-1], index, np.uint16)
                paste(top_card[window], flat, shifted, cv2.INTER_NEAREST)
    rows = []
    for index, (card, matrix) in enumerate(zip(cards, matrices, strict=True)):
        whole = moved(card.boxes, matrix)
        inside = clip(whole, SIZE).round().astype(int)
        for (organ, stage), area, box in zip(card.organs, areas(whole), inside, strict=True):
            if shown := (top_card[box[1] : box[3], box[0] : box[2]] == index).sum():
                rows.append([organ, *to_xywh(box), 1, stage, min(shown / area, 1)])
    return rgb, rows


def film(cards, path, gait, video):
    """Write the video, and return its true MOT rows."""
    smears = abs(np.gradient(path[:, 0] - path[:, 1])) * EXPOSURE_FRAMES
    truth = []
    with VideoWriter(video, SIZE[::-1] if gait.portrait else SIZE, FPS, crf=21) as writer:
        for frame, pose, smear in zip(count(1), path, smears):
            rgb, rows = shoot(cards, pose)
            rgb = cv2.blur(rgb, (int(smear) | 1, 1))
            writer.write(cv2.transpose(rgb) if gait.portrait else rgb)
            truth += [[frame, *row] for row in rows]
    truth = np.array(truth, float)
    if gait.portrait:
        truth[:, XYWH] = truth[:, XYWH][:, [1, 0, 3, 2]]
    return truth


def places(cards, path, gait):
    def metres(along):
        return (along - path[0, 0]) * MM_PER_PIXEL / 1000

    organs = {}
    for card in cards:
        for (organ, _), box in zip(card.organs, card.boxes, strict=True):
            size = sides(box) * MM_PER_PIXEL
            width, height = size[::-1] if gait.portrait else size
            along = metres(card.along - PHOTO_SIDE / 2 + centres(box)[0])
            organs[organ] = {"metres": along, "width_mm": width, "height_mm": height}
    return {"length": metres(path[:, 0].max()), "organs": organs}


def make_walk(coco, photo_folder, out, gait="steady", photos=16, seed=0):
    """Film `photos` photos of a COCO file into the folder `out`. classes.txt is written last."""
    out, gait, rng = Path(out), GAITS[gait], np.random.default_rng(seed)
    index = PhotoIndex(list_photos(Path(photo_folder)))
    labels, stages = read_coco(Path(coco), None, index, Faults())
    row = list(photo_cards(labels, stages, photos, gait, rng))
    length = row[-1].along
    cards = sorted([*row, *backdrop_and_posts(length, rng)], key=lambda card: card.inverse_depth)
    path = poses(gait, length, rng)
    out.mkdir(parents=True, exist_ok=True)
    truth = film(cards, path, gait, out / "walk.mp4")
    write_rows(out / "det.txt", spoil(truth, rng))
    truth[:, VISIBILITY] = truth[:, VISIBILITY].round(2)
    write_rows(out / "gt.txt", truth)
    write_text(out / "places.json", json.dumps(places(cards, path, gait)))
    write_text(out / "classes.txt", "".join(f"{stage}\n" for stage in stages))
    return out


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "coco", "photo_folder", "out":
        parser.add_argument(name)
    parser.add_argument("--gait", choices=GAITS, default="steady")
    parser.add_argument("--photos", type=int, default=16)
    parser.add_argument("--seed", type=int, default=0)
    make_walk(**vars(parser.parse_args()))
