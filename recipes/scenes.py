"""Training scenes composed from the photos: what the sets lack is made from what they have.

They hold few green tomatoes, few flowers, no large or ribbed fruit and few dense bunches. So a
scene is one or more photos with their fruit repainted, under pasted bunches, stems and leaves.
"""

import math
from collections import defaultdict
from dataclasses import dataclass

import cv2
import numpy as np

from croptally.media.photos import read_photo
from recipes import colours
from recipes.canvas import EMPTY, Canvas, reshape, turn
from recipes.cutouts import cut_out_all

SIDE = 384
MOST_PHOTOS = 6
# The least and the most zoom, which bring a set's fruit and leaves to the sizes met in use.
ZOOMS = {
    "greenhouse-tomato": (0.35, 1.9),
    "plant-factory-tomato": (0.22, 1.3),
    "field-tomato": (0.7, 2.6),
    "apple": (0.45, 2.2),
    "strawberry": (0.25, 1.5),
}


@dataclass(frozen=True)
class Mix:
    """What a crop's scenes are made of. A share is the chance of the effect."""

    backgrounds: dict[str, float]  # by set, how often it is drawn
    fruit: dict[str, float]  # by kind of cutout, likewise
    pasted: float = 0.65  # the scene gets bunches
    repainted: float = 0.7  # a photo's tomatoes change colour
    flowering: float = 0.0
    leafy: float = 0.35  # the scene gets a layer of leaves behind its bunches


def between(rng, least, most):
    """Even in the logarithm."""
    return least * (most / least) ** rng.random()


def pick(rng, items):
    return items[rng.integers(len(items))]


def weighted(rng, weights):
    shares = np.array(list(weights.values()))
    return list(weights)[rng.choice(len(shares), p=shares / shares.sum())]


class Composer:
    def __init__(self, photos, mix):
        self.mix, self.cutouts = mix, cut_out_all(photos)
        self.photos = defaultdict(list)
        for photo in photos:
            self.photos[photo.source].append(photo)

    def compose(self, rng):
        """An RGB picture, its boxes and their stages' names."""
        canvas, mix = Canvas(SIDE), self.mix
        self._background(canvas, rng)
        if "tomato" in mix.fruit and rng.random() < mix.repainted:
            _repaint_all(canvas, rng)
        if rng.random() < mix.leafy:
            size = between(rng, 25, 130)
            for _ in range(rng.integers(4, int(8 + 2000 / size))):
                self._leaf(canvas, rng.uniform(0, SIDE, 2), size * between(rng, 0.6, 1.6), rng)
        if rng.random() < mix.pasted:
            if rng.random() < 0.15:  # the background is out of focus
                canvas.image = cv2.GaussianBlur(canvas.image, (0, 0), rng.uniform(0.7, 1.8))
            for size in sorted(between(rng, 14, 170) for _ in range(rng.integers(1, 5))):
                self._bunch(canvas, size, rng)
        if rng.random() < mix.flowering:
            self._flowers(canvas, rng)
        return colours.relight(canvas.image, rng), *canvas.labels()

    def _background(self, canvas, rng):
        """Photos of one set at one zoom, each over a part that the others left empty."""
        source = weighted(rng, self.mix.backgrounds)
        zoom = between(rng, *ZOOMS[source])
        for count in range(1, MOST_PHOTOS + 1):
            empty = np.flatnonzero(canvas.owners[::2, ::2] == EMPTY)
            if not len(empty):
                break
            photo = pick(rng, self.photos[source])
            image, whole = read_photo(photo.path), np.array(photo.size)
            if source == "plant-factory-tomato" and rng.random() < 0.75:
                image = colours.in_daylight(image)
            if count == MOST_PHOTOS:
                zoom = max(zoom, 1.3 * SIDE / whole.min())
            stretch = between(rng, 0.82, 1.22)
            angle = pick(rng, (0, 0, 0, 1, 2, 3)) * math.pi / 2
            linear = turn(zoom * stretch * pick(rng, (-1, 1)), zoom / stretch, angle)
            aim = whole * rng.random(2)
            if photo.organs and rng.random() < 0.7:
                aim = pick(rng, photo.organs).box.reshape(2, 2).mean(0)
            spot = 2.0 * np.array(divmod(pick(rng, empty), SIDE // 2))[::-1]
            # Slide the photo to cover as much of the canvas as it can.
            reach = np.abs(linear) @ whole / 2 - 1
            low, high = np.minimum(reach, SIDE - reach), np.maximum(reach, SIDE - reach)
            middle = (spot + linear @ (whole / 2 - aim)).clip(low, high)
            middle = middle.clip(spot - reach, spot + reach)
            canvas.fill(image, photo.organs, linear, middle - linear @ whole / 2)
        canvas.owners[canvas.owners == EMPTY] = 0

    def _bunch(self, canvas, size, rng):
        """Fruit of about one size that touch and hide each other, behind stems and leaves."""
        dense = size < 55 and rng.random() < 0.3
        count = rng.integers(12, 45) if dense else rng.integers(1, 5 if size > 90 else 8)
        # Above 1 is a beef tomato, and below it a plum tomato.
        wideness = between(rng, 0.62, 1.1) if dense else between(rng, 0.8, 1.5)
        spread = size * np.array([wideness, 1 / wideness]) ** 0.5
        places = _pack(count, dense, rng) * spread + rng.uniform(0.05, 0.95, 2) * SIDE
        green, ripeness = colours.green_skin(rng), pick(rng, (0, 0, 0.15, 0.5, 0.9))
        stalk = colours.from_hsv(
            rng.uniform(65, 115), rng.uniform(0.35, 0.8), between(rng, 45, 170)
        )
        light, shadow = between(rng, 70, 215), rng.uniform(0, 0.9)
        for order, place in enumerate(places):
            kind = weighted(rng, self.mix.fruit)
            cutout, stage = self._fruit(kind, size, rng), kind
            scale = size * between(rng, 0.75, 1.2) / math.sqrt(np.prod(cutout.shape[:2]))
            linear = turn(scale * wideness**0.5, scale / wideness**0.5, rng.normal(0, 0.3))
            if kind == "tomato":
                linear = linear @ turn(1, 1, rng.normal(0, 0.8))
            cutout = reshape(cutout, linear @ np.diag([pick(rng, (-1, 1)), 1]))
            if kind == "tomato":
                skin = _skin(cutout.shape[:2], ripeness, green, rng)
                cutout, stage = _as_tomato(cutout, skin, stalk, rng)
            # Those at the back of the bunch are in its shade.
            depth = 0.7 + 0.3 * (order + 1) / len(places)
            canvas.paste(_lit(cutout, light * depth, rng), place, stage, shadow)
            if rng.random() < 0.45:
                top = place + spread * (rng.normal(0, 0.15), -rng.uniform(0.3, 0.5))
                ends = top + size * rng.normal(((0, -0.4), (0, -0.6)), ((0.15,), (0.4,)))
                canvas.stem((top, *ends), size * rng.uniform(0.03, 0.08), stalk)
        for _ in range(rng.poisson(0.7)):
            near = pick(rng, places) + rng.normal(0, 0.5 * size, 2)
            way = turn(1, 1, rng.normal(0, 0.6)) @ (0, SIDE * rng.uniform(0.3, 1))
            bend = near + rng.normal(0, 20, 2)
            canvas.stem((near - way, bend, near + way), size * between(rng, 0.04, 0.3), stalk)
        for _ in range(rng.poisson(1.2)):
            near = pick(rng, places) + rng.normal(0, 0.7 * size, 2)
            self._leaf(canvas, near, min(size * between(rng, 0.6, 2), 200), rng)

    def _fruit(self, kind, size, rng):
        """A cutout that needs little enlarging, if a few draws find one."""
        for _ in range(8):
            cutout = pick(rng, self.cutouts[kind])
            if len(cutout) > 0.7 * size:
                break
        return cutout

    def _leaf(self, canvas, place, size, rng):
        leaf = pick(rng, self.cutouts["leaf"])
        scale = size / math.sqrt(np.prod(leaf.shape[:2]))
        leaf = reshape(leaf, turn(scale, scale * between(rng, 0.6, 1.2), rng.uniform(0, math.tau)))
        # Some are yellow or brown, lest every such patch be taken for a flower or a fruit.
        hue = rng.uniform(28, 65) if rng.random() < 0.12 else rng.uniform(65, 140)
        wanted = colours.from_hsv(hue, rng.uniform(0.3, 0.85), between(rng, 45, 200))
        mean = np.array(cv2.mean(leaf, leaf[..., 3])[:3]) + 1
        matrix = np.eye(4)
        matrix[:3, 1] += (wanted - mean) / mean[1]
        canvas.paste(cv2.transform(leaf, matrix), place, shadow=rng.uniform(0, 0.7))

    def _flowers(self, canvas, rng):
        size, middle = between(rng, 14, 80), rng.uniform(0.1, 0.9, 2) * SIDE
        stalk = colours.from_hsv(rng.uniform(70, 115), rng.uniform(0.4, 0.7), between(rng, 70, 170))
        for place in middle + 1.2 * size * _pack(rng.integers(1, 6), False, rng):
            flower = pick(rng, self.cutouts["flower"])
            scale = size * between(rng, 0.75, 1.3) / math.sqrt(np.prod(flower.shape[:2]))
            linear = turn(
                scale * pick(rng, (-1, 1)),
                scale * between(rng, 0.8, 1.25),
                rng.uniform(0, math.tau),
            )
            flower = reshape(flower, linear)
            flower = cv2.transform(
                flower, np.diag([rng.uniform(0.97, 1.1), 1, rng.uniform(0.4, 1.1), 1])
            )
            root = middle - (0, 1.5 * size)
            canvas.stem((root, (place[0], root[1]), place), size * 0.05, stalk)
            canvas.paste(_lit(flower, between(rng, 140, 235), rng), place, "flower")


def _pack(count, dense, rng):
    """Centres, in fruit widths, of fruit that each touch another. A dense truss hangs long."""
    places = np.zeros((1, 2))
    for _ in range(12 * count):
        if len(places) == count:
            break
        step = turn(1, 1, rng.uniform(0, math.tau)) @ (rng.uniform(0.5, 1.05), 0)
        place = pick(rng, places) + step
        if np.hypot(*(places - place).T).min() > 0.5 and not (dense and abs(place[0]) > 1.8):
            places = np.vstack([places, place])
    return rng.permutation(places)


def _skin(shape, ripeness, green, rng):
    if rng.random() < 0.12:
        return colours.turning_skin(shape, rng)
    if rng.random() < ripeness:
        return colours.red_skin(rng)
    return green * rng.uniform(0.92, 1.06, 3).astype(np.float32)


def _repaint_all(canvas, rng):
    """Give the photos' own tomatoes new colours, often that of the leaves around them."""
    green, ripeness = colours.green_skin(rng), pick(rng, (0, 0, 0.2, 0.5))
    around = np.array(cv2.mean(canvas.image)[:3], np.float32) + 1
    if (
        rng.random() < 0.5
        and 60 < colours.hue_degrees(around) < 125
        and around[2] < 0.75 * around[1]
    ):
        green = around / around.max()
    for index, span in canvas.regions():
        if canvas.stages[index] not in ("green", "red") or rng.random() < 0.1:
            continue
        span = tuple(slice(max(0, each.start - 4), each.stop + 4) for each in span)
        owners = canvas.owners[span]
        inside = owners == index + 1
        rim = cv2.dilate(inside.view(np.uint8), np.ones((9, 9))).view(bool) & (owners == 0)
        skin = _skin(inside.shape, ripeness, green, rng)
        canvas.image[span], canvas.stages[index] = colours.repaint(
            canvas.image[span], inside, inside | rim, skin, rng
        )


def _as_tomato(cutout, skin, stalk, rng):
    """A cutout in a new skin, at times with ribs and a calyx, and its stage."""
    inside = cutout[..., 3] >= cutout[..., 3].max() // 2
    pixels, stage = colours.repaint(cutout[..., :3], inside, True, skin, rng)
    radius = math.sqrt(inside.sum() / math.pi)
    pole = np.array(inside.shape[::-1]) / 2 + radius * rng.normal((0, -0.6), 0.2)
    rows, columns = np.indices(inside.shape, np.float32)
    across, down = 2 * columns / inside.shape[1] - 1, 2 * rows / inside.shape[0] - 1
    # Many cutouts were lit flat or are overexposed, so give them back a ball's shading.
    light = 1.1 - rng.uniform(0, 0.55) * np.minimum(across**2 + (down + 0.15) ** 2, 1.2) ** 1.5
    if radius > 14 and rng.random() < 0.4:
        away, angle = cv2.cartToPolar(columns - float(pole[0]), rows - float(pole[1]))
        angle = rng.integers(2, 5) * (angle + 0.25 * np.sin(3 * angle + rng.uniform(0, 6)))
        crease = (1 - np.abs(np.sin(angle))) * rng.uniform(0.3, 0.9) + rng.uniform(0, 0.5)
        crease *= np.exp(-((away / (radius * rng.uniform(0.5, 1.1))) ** 2))
        light *= cv2.GaussianBlur(
            (1 - crease).clip(0.2, 1), (0, 0), radius * rng.uniform(0.02, 0.06)
        )
    shaded = pixels * light[..., None]
    for _ in range(rng.integers(3)):  # the sky's reflection
        (x, y), (wide, tall) = rng.normal((0, -0.2), 0.25), rng.uniform(0.06, 0.35, 2)
        shine = np.exp(-(((across - x) / wide) ** 2) - ((down - y) / tall) ** 2)
        shaded += (rng.uniform(0.1, 0.6) * shine)[..., None] * (255 - shaded)
    pixels = shaded.clip(0, 255).astype(np.uint8)
    if rng.random() < 0.45:
        for angle in np.arange(5) * math.tau / 5 + rng.normal(rng.uniform(0, math.tau), 0.2, 5):
            blade = np.array([(0, 0), (0.35, 0.09), (1, rng.normal(0, 0.15)), (0.35, -0.09)])
            blade = blade @ turn(1, 1, angle).T * (1, 0.7) * radius * rng.uniform(0.35, 0.85)
            colour = (stalk * rng.uniform(0.4, 1)).tolist()
            cv2.fillPoly(pixels, [(pole + blade).astype(np.int32)], colour, cv2.LINE_AA)
    return np.dstack([pixels, cutout[..., 3]]), stage


def _lit(cutout, light, rng):
    """A cutout brought most of the way to a brightness, and shaded from one side."""
    mean = max(cv2.mean(cutout, cutout[..., 3])[:3]) + 1
    corners = (light / mean) ** 0.7 * np.exp(rng.normal(0, 0.2, (2, 2)) + np.array([[0.1], [-0.1]]))
    gain = cv2.resize(corners.astype(np.float32), cutout.shape[1::-1])
    return cv2.multiply(cutout, cv2.merge([gain, gain, gain, np.ones_like(gain)]), dtype=cv2.CV_8U)
