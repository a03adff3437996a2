"""The openly licensed photo sets, with the labels that this project adds to them."""

import csv
import json
import lzma
import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from croptally.core import boxes as geometry
from croptally.core.boxes import Array
from croptally.datasets.combine import load_datasets
from croptally.media.photos import read_photo
from croptally.tracking.assignment import match
from recipes.colours import stage_of

LABELS = Path(__file__).with_name("labels")
OUTLINES = LABELS / "outlines.json.xz"
FLOWERS, TEACHER = LABELS / "flowers.csv", LABELS / "teacher.csv"
DOUBTFUL = "doubtful"  # ignored in scoring
DECOY = "decoy"  # no organ, though a detector took it for one
BY_COLOUR = "fruit"  # a box whose stage the colour rule gives
LEAST_OUTLINE_IOU = 0.4  # the sets' boxes are often a third wider than the fruit
LEAST_SOLIDITY, LEAST_SQUARENESS = 0.88, 0.45
HELD_OUT_ONE_IN = 12


@dataclass(frozen=True)
class Source:
    credit: str
    stages: dict[str, str]  # from the set's names to ours; a name that is not here is dropped
    tiles: bool = False  # each is named after the photo that it was cut from
    fruit_share: float = 1.0  # of a box's side; the rest is margin


SOURCES = {
    "greenhouse-tomato": Source('Make ML, "Tomato Detection", CC0', {"tomato": BY_COLOUR}),
    "plant-factory-tomato": Source(
        "Wu, Wang, Liu and Sun 2023, doi:10.17632/8h3s6jkyff.1, CC BY 4.0",
        {"green": "green", "red": "red"},
    ),
    "field-tomato": Source(
        "Sriram Mahendran, MIT",
        {"b_green": "green", "b_half_ripened": "red", "b_fully_ripened": "red"},
    ),
    "apple": Source("Kodors et al. 2024, AppleBBCH81, CC BY 4.0", {"apple": "apple"}, True, 0.8),
    "apple-green": Source("Kodors et al., AppleBBCH76, CC BY 4.0", {"apple": "apple"}, True, 0.8),
    "pear": Source(
        "Kodors, Sondors, Lācis, Rubauskis, Apeināns and Zarembo, Pear640, CC BY 4.0",
        {"pear": "pear"},
        True,
        0.8,
    ),
    "cherry-ripening": Source(
        "Apeināns et al., CherryBBCH81, CC BY 4.0", {"cherry": "cherry"}, True, 0.8
    ),
    "cherry-fruitlet": Source(
        "Kodors et al. 2024, Drones 8(12):734, CherryBBCH72, CC BY 4.0",
        {"fruitlet": "cherry"},
        True,
        0.62,
    ),
    "grape-berry": Source("Roboflow Universe iagi/iagi v20, CC BY 4.0", {"berry": "grape"}),
    "strawberry": Source(
        "Pastell, Lemsalu and Bloch, Zenodo 6126677, CC BY 4.0",
        {"unripe": "unripe", "ripe": "ripe"},
    ),
}
# The set shows each plant many times, so flowers are held out by plant, not at random.
HELD_OUT_FLOWERS = {"0011", "0022", "0076", "0152", "0253", "0412", "0429"}


@dataclass(frozen=True, eq=False)
class Organ:
    stage: str
    box: Array
    outline: list[Array]  # polygons (n, 2) around what shows of it; empty where unknown


@dataclass(frozen=True, eq=False)
class Photo:
    source: str
    path: Path
    size: tuple[int, int]
    organs: list[Organ]
    leaves: list[list[Array]]  # outlines
    decoys: list[Array]  # boxes
    held_out: bool

    @property
    def key(self):
        return f"{self.source}/{self.path.stem}"


def read_sources(folder, outlines=None, taught=True):
    """Every photo of every set. `folder` holds the sets, each under its name."""
    if outlines is None:
        outlines = json.loads(lzma.decompress(OUTLINES.read_bytes()))
    added = _added_boxes([FLOWERS, TEACHER] if taught else [FLOWERS])
    photos = []
    for name, source in SOURCES.items():
        dataset = load_datasets([Path(folder, name)])
        for photo in dataset.photos:
            key = f"{name}/{photo.path.stem}"
            own = [
                (source.stages[dataset.stages[stage]], box)
                for stage, box in zip(photo.stages, photo.boxes, strict=True)
                if dataset.stages[stage] in source.stages
            ]
            shapes = outlines.get(key, {"organs": [], "leaves": []})
            own = [(stage, _scaled(box, source.fruit_share)) for stage, box in own]
            more = [(stage, box) for stage, box in added[key] if stage != DECOY]
            decoys = [box for stage, box in added[key] if stage == DECOY]
            organs = _organs(photo.path, own, more, [*map(unpack, shapes["organs"])])
            leaves = [*map(unpack, shapes["leaves"])]
            photos.append(
                Photo(name, photo.path, photo.size, organs, leaves, decoys, _held_out(name, photo))
            )
    return photos


def pack(outline):
    """Polygons as lists of steps in x and y, which compress well."""
    return [np.diff(polygon, axis=0, prepend=0).ravel().tolist() for polygon in outline]


def unpack(steps):
    return [np.reshape(each, (-1, 2)).cumsum(0).astype(np.int32) for each in steps]


def bounds(outline):
    points = np.concatenate(outline)
    return np.array([*points.min(0), *points.max(0) + 1], np.float32)


def draw_organ(canvas, organ, value):
    """Fill an organ's outline or, for want of one, the ellipse in its box."""
    if organ.outline:
        return cv2.fillPoly(canvas, organ.outline, value)
    middle, sides = geometry.centres(organ.box) - 0.5, geometry.sides(organ.box)
    return cv2.ellipse(canvas, (middle.tolist(), sides.tolist(), 0), value, cv2.FILLED)


def _scaled(box, share):
    return geometry.from_centres(geometry.centres(box), share * geometry.sides(box))


def _plain(outline):
    """Whether an outline is of one piece, nearly convex, and no sliver."""
    if len(outline) != 1:
        return False
    sides, hull = geometry.sides(bounds(outline)), cv2.convexHull(outline[0])
    solid = cv2.contourArea(outline[0]) >= LEAST_SOLIDITY * cv2.contourArea(hull)
    return solid and sides.min() >= LEAST_SQUARENESS * sides.max()


def _held_out(name, photo):
    if name == "strawberry":
        return photo.path.parent.parent.name == "val"
    if name == "plant-factory-tomato":
        return photo.path.stem in HELD_OUT_FLOWERS
    scene = photo.path.stem.rpartition("_")[0] if SOURCES[name].tiles else photo.path.stem
    return zlib.crc32(scene.encode()) % HELD_OUT_ONE_IN == 0


def _added_boxes(paths):
    added = defaultdict(list)
    for path in paths:
        with path.open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                box = [row[side] for side in ("left", "top", "right", "bottom")]
                added[row["photo"]].append((row["stage"], np.array(box, np.float32)))
    return added


def _organs(path, own, added, outlines):
    labels = own + added
    boxes = geometry.as_boxes([box for _, box in labels])
    overlap = geometry.iou(boxes, geometry.as_boxes([*map(bounds, outlines)]))
    paired = dict(zip(*match(1 - overlap, 1 - LEAST_OUTLINE_IOU), strict=True))
    image = read_photo(path) if any(stage == BY_COLOUR for stage, _ in labels) else None
    organs = []
    for index, (stage, box) in enumerate(labels):
        organ = Organ(stage, box, outlines[paired[index]] if index in paired else [])
        if stage == BY_COLOUR:
            inside = draw_organ(np.zeros(image.shape[:2], np.uint8), organ, 1)
            stage = stage_of(cv2.mean(image, inside)[:3])
            if stage == "green" and index < len(own) and not _plain(organ.outline):
                stage = DOUBTFUL  # often the outline is of the leaf before a red fruit
            organ = Organ(stage, box, organ.outline)
        organs.append(organ)
    return organs
