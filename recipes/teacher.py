"""Remake labels/teacher.csv. Rebuilding the models does not need this step.

    python -m recipes.teacher PHOTOS [--model base]

The detector searches each training photo at two sizes, once mirrored. DINOv2 judges every box that
the set lacks. One that both believe in is a missing organ. One that DINOv2 rejects is a decoy,
at which scenes are then aimed. The rest are doubtful, and so are not taught as background.
"""

import argparse
import csv

import cv2
import numpy as np
import timm
import torch
from torch.nn import functional

from croptally.core import boxes as geometry
from croptally.core.frames import ArrayFrame
from croptally.detection.detector import Detector
from croptally.media.photos import read_photo
from recipes.chance import between, pick
from recipes.distillation import DINO
from recipes.sources import BY_COLOUR, DECOY, DOUBTFUL, TEACHER, bounds, read_sources

PATCH_SIDE, PATCH_BOXES = 84, 1.8  # in pixels, and in sides of the box in its middle
# By set, the two zooms at which it is searched. Grapes and fruitlets are too dense or too small.
ZOOMS = {
    "greenhouse-tomato": (0.7, 1.3),
    "plant-factory-tomato": (0.35, 0.6),
    "field-tomato": (1.0, 1.5),
    "strawberry": (0.7, 1.3),
    "apple": (0.7, 1.2),
    "apple-green": (0.7, 1.2),
    "pear": (0.8, 1.3),
    "cherry-ripening": (0.7, 1.2),
}
LEAST_SCORE, SURE_SCORE = 0.2, 0.35  # the mean of the two searches
REJECTED, BELIEVED = 0.15, 0.9  # the judge's probability
EXAMPLES = 700  # of organs, and again of background, that the judge learns from


def propose(detector, photo):
    """The boxes that the photo's labels lack, with their scores and stages' names."""
    image, zooms, looks = read_photo(photo.path), ZOOMS[photo.source], []
    for zoom, mirrored in zip(zooms, (True, False), strict=True):
        pixels = cv2.resize(cv2.flip(image, 1) if mirrored else image, None, fx=zoom, fy=zoom)
        boxes, scores = detector.stage_scores(ArrayFrame.of(pixels), max(pixels.shape))
        boxes /= zoom
        if mirrored:
            boxes[:, [2, 0]] = photo.size[0] - boxes[:, [0, 2]]
        looks.append((boxes, scores.max(1), scores.argmax(1)))
    (far, far_scores, _), (boxes, scores, stages) = looks
    scores = (scores + ((geometry.iou(boxes, far) > 0.5) * far_scores).max(1, initial=0)) / 2
    new = (scores >= LEAST_SCORE) & _clear_of_labels(boxes, photo)
    names = np.array(detector.card.stages)[stages]
    return list(zip(boxes[new], scores[new], names[new], strict=True))


def judge(places, photos, rng):
    """For each (photo, box), the probability of an organ, from a linear probe on DINOv2."""
    organs = [(photo, each) for photo in photos for each in photo.organs if each.outline]
    organs = [(photo, bounds(each.outline)) for photo, each in organs if each.stage != DOUBTFUL]
    examples = [pick(rng, organs) for _ in range(EXAMPLES)]
    while len(examples) < 2 * EXAMPLES:
        photo, side = pick(rng, photos), between(rng, 12, 120)
        box = geometry.from_centres(rng.random((1, 2)) * photo.size, np.full((1, 2), side))
        if _clear_of_labels(box, photo)[0]:
            examples.append((photo, box[0]))
    known, unknown = _features(examples + places).split([len(examples), len(places)])
    truth = (torch.arange(len(known)) < EXAMPLES).float()
    probe = torch.nn.Linear(known.shape[1], 1)
    optimiser = torch.optim.Adam(probe.parameters(), 0.003, weight_decay=0.03)
    for _ in range(400):
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(probe(known)[:, 0], truth).backward()
        optimiser.step()
    return probe(unknown)[:, 0].sigmoid().tolist()


def verdict(photo, score, stage, belief):
    if belief < REJECTED:
        return DECOY
    if belief < BELIEVED or score < SURE_SCORE:
        return DOUBTFUL
    if photo.source == "strawberry":
        return stage if stage in ("ripe", "unripe") else DOUBTFUL
    if photo.source.endswith("tomato"):
        return BY_COLOUR if stage in ("green", "red") else DOUBTFUL
    return photo.organs[0].stage


def _clear_of_labels(boxes, photo):
    labels = geometry.as_boxes([organ.box for organ in photo.organs])
    smaller = np.minimum(geometry.areas(boxes)[:, None], geometry.areas(labels))
    return (geometry.intersections(boxes, labels) <= 0.4 * smaller).all(1)


@torch.no_grad()
def _features(places):
    net = timm.create_model(DINO, pretrained=True, img_size=PATCH_SIDE).eval()
    mean, deviation = (torch.tensor(net.pretrained_cfg[name]) for name in ("mean", "std"))
    features = []
    for start in range(0, len(places), 32):
        patches = torch.tensor(np.stack([_patch(*place) for place in places[start : start + 32]]))
        with torch.autocast("cpu", torch.bfloat16):
            tokens = net.forward_features(((patches / 255 - mean) / deviation).permute(0, 3, 1, 2))
        middle = tokens[:, 1:].unflatten(1, (6, 6))[:, 2:4, 2:4].mean((1, 2))
        features.append(torch.cat([tokens[:, 0], middle], 1).float())
    features = torch.cat(features)
    return (features - features.mean(0)) / features.std(0)


def _patch(photo, box):
    side = round(PATCH_BOXES * float(geometry.sides(box).max()))
    patch = cv2.getRectSubPix(read_photo(photo.path), (side, side), geometry.centres(box).tolist())
    return cv2.resize(patch, (PATCH_SIDE, PATCH_SIDE), interpolation=cv2.INTER_AREA)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photos", help="the folder that holds the sets")
    parser.add_argument("--model", default="base")
    asked = parser.parse_args()
    photos = read_sources(asked.photos, taught=False)
    photos = [photo for photo in photos if photo.source in ZOOMS and not photo.held_out]
    detector = Detector(asked.model, min_score=0.05)
    found = [(photo, *each) for photo in photos for each in propose(detector, photo)]
    torch.manual_seed(0)
    beliefs = judge([each[:2] for each in found], photos, np.random.default_rng(0))
    with TEACHER.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(("photo", "stage", "left", "top", "right", "bottom", "score", "belief"))
        for (photo, box, score, stage), belief in zip(found, beliefs, strict=True):
            stage = verdict(photo, score, stage, belief)
            table.writerow(
                (photo.key, stage, *box.round().astype(int), f"{score:.2f}", f"{belief:.2f}")
            )


if __name__ == "__main__":
    main()
