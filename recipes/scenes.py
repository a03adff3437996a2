"""Training scenes composed from the photos: what the sets lack is made from what they have.

They hold few green tomatoes, few flowers, no large or ribbed fruit and few dense bunches. So a
scene is one or more photos with their fruit repainted, under pasted bunches, stems and leaves.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from croptally.media.photos import read_photo
from recipes import colours, fruit
from recipes.canvas import EMPTY, Canvas, reshape, turn
from recipes.chance import between, pick, weighted
from recipes.clutter import add_clutter
from recipes.cutouts import cut_out_all

SIDE = 384
MOST_PHOTOS = 6
DEEP_SHARE = 0.3  # of the bunches, which hang behind the photo's own leaves
# The least and the most zoom, which bring a set's fruit and leaves to the sizes met in use.
ZOOMS = {
    "greenhouse-tomato": (0.5, 2.0),
    "plant-factory-tomato": (0.28, 1.5),
    "field-tomato": (0.65, 2.6),
    "strawberry": (0.4, 1.7),
    "apple": (0.5, 2.4),
    "apple-green": (0.6, 2.6),
    "pear": (0.7, 2.6),
    "cherry-ripening": (0.55, 2.6),
    "cherry-fruitlet": (0.8, 2.8),
    "grape-berry": (0.3, 1.2),
}
# The least and the most side of pasted fruit, in pixels.
SIZES = {"tomato": (17, 220), "ripe": (15, 130), "unripe": (13, 90), "grape": (7, 26)}
ORCHARD_SIZES = (16, 110)
ORCHARD_FRUIT = ("apple", "pear", "cherry")

_pixels = cache(read_photo)  # all the sets take 2.2 GB


@dataclass(frozen=True)
class Mix:
    """What a crop's scenes are made of. A share is the chance of the effect."""

    backgrounds: dict[str, float]  # by set, how often it is drawn
    fruit: dict[str, float]  # by kind of cutout, likewise
    pasted: float  # the scene gets bunches
    repainted: float = 0.0  # the photos' own fruit changes colour
    flowering: float = 0.0
    leafy: float = 0.25  # the scene gets a layer of leaves behind its bunches
    cluttered: float = 0.2
    stand_ins: bool = False  # orchard fruit is labelled as a tomato of its colour


class Composer:
    def __init__(self, photos):
        self.cutouts = cut_out_all(photos)
        self.photos = defaultdict(list)
        for photo in photos:
            self.photos[photo.source].append(photo)

    def compose(self, mix, rng):
        """An RGB picture, its boxes and their stages' names."""
        canvas = Canvas(SIDE)
        self._background(canvas, weighted(rng, mix.backgrounds), rng)
        if rng.random() < mix.repainted:
            _repaint_all(canvas, rng)
        if mix.stand_ins:
            _stand_in(canvas)
        pasted = rng.random() < mix.pasted
        if rng.random() < mix.leafy * (1.5 if pasted else 0.5):
            size = between(rng, 18, 170)
            for _ in range(rng.integers(3, int(6 + 1200 / size))):
                self._leaf(canvas, rng.uniform(0, SIDE, 2), size * between(rng, 0.6, 1.6), rng)
        if rng.random() < mix.cluttered:
            add_clutter(canvas, rng)
        if rng.random() < mix.leafy:  # lone leaflets, which are as round and small as far fruit
            for place in rng.uniform(0, SIDE, (rng.integers(4, 16), 2)):
                self._leaf(canvas, place, between(rng, 10, 45), rng)
        if pasted:
            sizes = SIZES.get(weighted(rng, mix.fruit), ORCHARD_SIZES)
            for size in sorted(between(rng, *sizes) for _ in range(rng.integers(1, 4))):
                if rng.random() < 0.12:  # what lies behind is out of focus
                    canvas.image = cv2.GaussianBlur(canvas.image, (0, 0), rng.uniform(0.7, 2))
                if "grape" in mix.fruit:
                    self._grapes(canvas, size, rng)
                elif rng.random() < DEEP_SHARE:
                    with canvas.behind(_lit_foliage(canvas, size, rng)):
                        self._bunch(canvas, mix.fruit, size, rng)
                else:
                    self._bunch(canvas, mix.fruit, size, rng)
        if rng.random() < mix.flowering:
            self._flowers(canvas, rng)
        return canvas.image, *canvas.labels()

    def _background(self, canvas, source, rng):
        """Photos of one set at one zoom, each over a part that the others left empty."""
        zoom = between(rng, *ZOOMS[source])
        for count in range(1, MOST_PHOTOS + 1):
            empty = np.flatnonzero(canvas.owners[::2, ::2] == EMPTY)
            if not len(empty):
                break
            photo = pick(rng, self.photos[source])
            if rng.random() < 0.5:  # photos with more unripe fruit come up more often
                photo = max(photo, pick(rng, self.photos[source]), key=_unripe_organs)
            image, whole = _pixels(photo.path), np.array(photo.size)
            if source == "plant-factory-tomato" and rng.random() < 0.75:
                image = colours.in_daylight(image)
            if count == MOST_PHOTOS:
                zoom = max(zoom, 1.3 * SIDE / whole.min())
            stretch = between(rng, 0.82, 1.22)
            angle = pick(rng, (0, 0, 0, 1, 2, 3)) * math.pi / 2
            linear = turn(zoom * stretch * pick(rng, (-1, 1)), zoom / stretch, angle)
            aim = whole * rng.random(2)
            if photo.decoys and rng.random() < 0.3:
                aim = pick(rng, photo.decoys).reshape(2, 2).mean(0)
            elif photo.organs and rng.random() < 0.75:
                aim = pick(rng, photo.organs).box.reshape(2, 2).mean(0)
            spot = 2.0 * np.array(divmod(pick(rng, empty), SIDE // 2))[::-1]
            # Slide the photo to cover as much of the canvas as it can.
            reach = np.abs(linear) @ whole / 2 - 1
            low, high = np.minimum(reach, SIDE - reach), np.maximum(reach, SIDE - reach)
            middle = (spot + linear @ (whole / 2 - aim)).clip(low, high)
            middle = middle.clip(spot - reach, spot + reach)
            canvas.fill(image, photo.organs, linear, middle - linear @ whole / 2)
        canvas.owners[canvas.owners == EMPTY] = 0

    def _bunch(self, canvas, kinds, size, rng):
        """Fruit of about one size that touch and hide each other, behind stems and leaves."""
        tomato = "tomato" in kinds
        dense = tomato and size < 60 and rng.random() < 0.35
        most = 5 if size > 110 else 7 if tomato or size > 50 else 12
        count = rng.integers(10, 36) if dense else rng.integers(1, most)
        # Above 1 is a beef tomato, and below it a plum tomato.
        wideness = between(rng, 0.62, 1.1) if dense else between(rng, 0.8, 1.45 if tomato else 1.2)
        spread = size * np.array([wideness, 1 / wideness]) ** 0.5
        places = _pack(count, dense, rng) * spread + rng.uniform(0.1, 0.9, 2) * SIDE
        green, ripeness = _green(canvas, rng), pick(rng, (0, 0, 0, 0.15, 0.5, 0.9))
        stalk = colours.from_hsv(
            rng.uniform(65, 115), rng.uniform(0.35, 0.8), between(rng, 45, 170)
        )
        light, shadow = between(rng, 70, 215), rng.uniform(0, 0.9)
        if rng.random() < 0.5:  # in the same light as the leaves
            light = np.clip(cv2.mean(canvas.image)[1] * between(rng, 0.7, 1.7), 40, 215)
        for order, place in enumerate(places):
            stage = weighted(rng, kinds)
            cutout = self._fruit(stage, size, rng)
            scale = size * between(rng, 0.7, 1.2) / math.sqrt(np.prod(cutout.shape[:2]))
            linear = turn(scale * wideness**0.5, scale / wideness**0.5, rng.normal(0, 0.3))
            linear = linear @ turn(pick(rng, (-1, 1)), 1, rng.normal(0, 0.8 if tomato else 0.15))
            grey = np.array_equal(cutout[..., 0], cutout[..., 2])
            cutout = reshape(cutout, linear)
            if tomato:
                stage = fruit.stage_of(cutout)
                if grey or rng.random() < (0.5 if stage == "green" else 0.9):
                    skin = fruit.skin(cutout.shape[:2], ripeness, green, rng)
                    cutout, stage = fruit.repainted(cutout, skin, rng)
                cutout = fruit.as_tomato(cutout, stalk, rng)
            elif stage == "ripe" and rng.random() < 0.15:
                skin = colours.unripe_strawberry_skin(rng)
                cutout, stage = fruit.repainted(cutout, skin, rng)[0], "unripe"
            elif stage == "ripe" and rng.random() < 0.5:
                cutout = fruit.without_seeds(cutout, rng)
            # Those at the back of the bunch are in its shade.
            depth = 0.65 + 0.35 * (order + 1) / len(places)
            canvas.paste(fruit.lit(cutout, light * depth, rng), place, stage, shadow)
            if tomato and size > 35 and rng.random() < 0.4:
                calyx = fruit.calyx(size, stalk, rng)
                canvas.paste(calyx, place + spread * rng.normal((0, -0.3), 0.13), shadow=0.5)
            if rng.random() < 0.45:
                top = place + spread * (rng.normal(0, 0.15), -rng.uniform(0.3, 0.5))
                ends = top + size * rng.normal(((0, -0.4), (0, -0.6)), ((0.15,), (0.4,)))
                canvas.stem((top, *ends), size * rng.uniform(0.03, 0.08), stalk)
        for _ in range(rng.poisson(1.1)):
            near = pick(rng, places) + rng.normal(0, 0.35 * size, 2)
            way = turn(1, 1, rng.normal(0, 0.8)) @ (0, SIDE * rng.uniform(0.3, 1))
            bend = near + rng.normal(0, 20, 2)
            canvas.stem(
                (near - way, bend, near + way),
                size * between(rng, 0.04, 0.3),
                stalk * between(rng, 0.7, 1.4),
            )
        for _ in range(rng.poisson(1.5)):
            near = pick(rng, places) + rng.normal(0, 0.7 * size, 2)
            self._leaf(canvas, near, min(size * between(rng, 0.6, 2), 220), rng)

    def _grapes(self, canvas, size, rng):
        """A tight cone of berries."""
        top, count = rng.uniform((0.1, 0), (0.9, 0.7)) * SIDE, rng.integers(25, 60)
        down = rng.triangular(0, 0.25, 1, count)
        across = rng.uniform(-1, 1, count) * (0.42 - 0.3 * down)
        skin, light = colours.grape_skin(rng), between(rng, 50, 170)
        berry, _ = fruit.repainted(fruit.ball(round(1.15 * size), rng), skin, rng)
        for order, place in enumerate(np.c_[across, down] * 1.15 * size * count**0.5 + top):
            canvas.paste(
                fruit.lit(berry, light * (0.6 + 0.4 * order / count), rng), place, "grape", 0.6
            )

    def _fruit(self, kind, size, rng):
        """A cutout that needs little enlarging, if a few draws find one."""
        if kind == "tomato" and rng.random() < (0.4 if size > 80 else 0.15):
            return fruit.ball(round(size), rng)
        if kind == "tomato" and size < 80 and rng.random() < 0.3:
            kind = pick(rng, ("apple", "apple", "pear", "cherry"))
        for _ in range(12):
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
        if rng.random() < 0.12:  # the sun shines through it
            wanted = colours.from_hsv(
                rng.uniform(62, 95), rng.uniform(0.45, 0.9), rng.uniform(170, 245)
            )
        mean = np.array(cv2.mean(leaf, leaf[..., 3])[:3]) + 1
        matrix = np.eye(4)
        matrix[:3, 1] += (wanted - mean) / mean[1]
        leaf = cv2.transform(leaf, matrix)
        if rng.random() < 0.3:  # shaded as fruit is, lest shading alone tell them apart
            leaf = fruit.lit(leaf, wanted.max(), rng)
        canvas.paste(leaf, place, shadow=rng.uniform(0, 0.7))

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
            canvas.paste(fruit.lit(flower, between(rng, 140, 235), rng), place, "flower")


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


def _lit_foliage(canvas, size, rng):
    """The brightest of what is green, which is mostly what is in front. It has real edges."""
    smooth = cv2.GaussianBlur(canvas.image, (0, 0), 1 + size / 60)
    red, green, blue = cv2.split(smooth)
    bright = green > np.quantile(green[::4, ::4], rng.uniform(0.5, 0.8))
    front = (bright & (green > red) & (green > 1.2 * blue) & (canvas.owners == 0)).view(np.uint8)
    return cv2.medianBlur(front, 5)


def _unripe_organs(photo):
    return sum(organ.stage in ("green", "unripe") for organ in photo.organs)


def _green(canvas, rng):
    """A green tomato's colour, which is often that of the leaves around it."""
    around = np.array(cv2.mean(canvas.image)[:3], np.float32) + 1
    leafy = 60 < colours.hue_degrees(around) < 135 and around[2] < 0.85 * around[1]
    return around / around.max() if leafy and rng.random() < 0.45 else colours.green_skin(rng)


def _repaint_all(canvas, rng):
    """Give the photos' own fruit new colours, mostly those of unripe fruit."""
    green, ripeness = _green(canvas, rng), pick(rng, (0, 0, 0, 0.2, 0.5))
    for index, span in canvas.regions():
        stage = canvas.stages[index]
        if stage not in ("red", "ripe", *ORCHARD_FRUIT) or rng.random() < 0.1:
            continue
        span = tuple(slice(max(0, each.start - 4), each.stop + 4) for each in span)
        owners, pixels = canvas.owners[span], canvas.image[span]
        inside = owners == index + 1
        if colours.stage_of(pixels[inside].mean(0) + 1) == "green":
            continue  # real green fruit is worth more as it is
        rim = cv2.dilate(inside.view(np.uint8), np.ones((9, 9))).view(bool) & (owners == 0)
        skin = (
            colours.unripe_strawberry_skin(rng)
            if stage == "ripe"
            else fruit.skin(inside.shape, ripeness, green, rng)
        )
        pixels[:], painted = colours.repaint(pixels, inside, inside | rim, skin, rng)
        canvas.stages[index] = {"red": painted, "ripe": "unripe"}.get(stage, stage)


def _stand_in(canvas):
    for index, span in canvas.regions():
        if canvas.stages[index] in ORCHARD_FRUIT:
            inside = canvas.owners[span] == index + 1
            canvas.stages[index] = colours.stage_of(canvas.image[span][inside].mean(0) + 1)
