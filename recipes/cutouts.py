"""Whole fruit, flowers and leaves cut from the photos, as RGBA pictures."""

from collections import defaultdict

import cv2
import numpy as np

from croptally.media.photos import read_photo
from recipes.colours import hue_degrees, in_daylight
from recipes.sources import bounds

MARGIN_PIXELS = 3
LEAST_SIDE_PIXELS = 24
# The share of its fitted ellipse that a fruit must match to count as whole.
WHOLE_TOMATO = 0.87
WHOLE_AS_THEY_ARE = {"ripe": 0.78, "unripe": 0.78, "apple": 0.87, "pear": 0.87, "cherry": 0.87}


def cut_out_all(photos):
    """By kind: "tomato", "leaf", or another organ's stage."""
    found = defaultdict(list)
    for photo in photos:
        image = read_photo(photo.path)
        if photo.source == "plant-factory-tomato":
            image = in_daylight(image)
        for organ in photo.organs:
            if not organ.outline or _on_edge(organ.outline, photo.size) > 0:
                continue
            if np.ptp(np.concatenate(organ.outline), axis=0).min() < LEAST_SIDE_PIXELS:
                continue
            # The hull takes in the sepals that lie over a fruit.
            hull = [cv2.convexHull(np.concatenate(organ.outline))[:, 0]]
            roundness = _roundness(organ.outline)
            if organ.stage == "flower":
                found["flower"].append(_cut(image, organ.outline))
            elif roundness > WHOLE_AS_THEY_ARE.get(organ.stage, 1):
                found[organ.stage].append(_cut(image, organ.outline))
            elif organ.stage in ("green", "red") and roundness > WHOLE_TOMATO:
                cutout = _cut(image, hull)
                if max(cutout.shape[:2]) < 1.4 * min(cutout.shape[:2]):
                    found["tomato"].append(cutout)
        for outline in photo.leaves:
            leaf = _cut(image, outline)
            red, green, blue, _ = cv2.mean(leaf, leaf[..., 3])
            leafy = 70 < hue_degrees((red, green, blue)) < 150 and green > 1.25 * blue
            # A round one may be a fruit that the set left without a box.
            if leafy and _on_edge(outline, photo.size) < 0.25 and _roundness(outline) < 0.85:
                found["leaf"].append(leaf)
    return dict(found)


def _cut(image, outline):
    left, top, right, bottom = bounds(outline).astype(int)
    left, top = max(0, left - MARGIN_PIXELS), max(0, top - MARGIN_PIXELS)
    pixels = image[top : bottom + MARGIN_PIXELS, left : right + MARGIN_PIXELS]
    alpha = cv2.fillPoly(np.zeros(pixels.shape[:2], np.uint8), outline, 255, offset=(-left, -top))
    # Pull the edge in, so that none of the old background comes along.
    alpha = cv2.erode(alpha, np.ones((3, 3)), borderValue=0)
    return np.dstack([pixels, cv2.GaussianBlur(alpha, (0, 0), 0.8)])


def _on_edge(outline, size):
    """The share of an outline's length that runs along the photo's edge."""
    points = np.concatenate(outline)
    edge = ((points <= 1) | (points >= np.array(size) - 2)).any(1)
    lengths = np.hypot(*(points - np.roll(points, 1, 0)).T)
    return lengths[edge & np.roll(edge, 1)].sum() / lengths.sum()


def _roundness(outline):
    """The IoU of an outline with the ellipse fitted to its hull."""
    points = np.concatenate(outline)
    hull = cv2.convexHull(points - points.min(0) + 20)
    if len(hull) < 5:
        return 0.0
    blank = np.zeros(np.ptp(points, axis=0)[::-1] + 40, np.uint8)
    shape = cv2.fillPoly(blank.copy(), outline, 1, offset=(20 - points.min(0)).tolist())
    ellipse = cv2.ellipse(blank, cv2.fitEllipseDirect(hull), 1, cv2.FILLED)
    return (shape & ellipse).sum() / (shape | ellipse).sum()
