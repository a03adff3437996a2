"""Fruit to paste: a cutout or a drawn ball, in a new skin and a new light."""

import math

import cv2
import numpy as np

from recipes import colours
from recipes.canvas import turn
from recipes.chance import between, field


def skin(shape, ripeness, green, rng):
    """A tomato's colour. `ripeness` is the chance of red."""
    if rng.random() < 0.12:
        return colours.turning_skin(shape, rng)
    if rng.random() < ripeness:
        return colours.red_skin(rng)
    return green * rng.uniform(0.92, 1.06, 3).astype(np.float32)


def ball(side, rng):
    """A grey fruit of any size, lit from anywhere. The large ones may have lobes."""
    down, across = np.indices((side, side), np.float32) * (2.3 / side) - 1.15
    away, angle = cv2.cartToPolar(across, down)
    for lobes in (3, 4, *(rng.integers(5, 11, 2) if side > 50 and rng.random() < 0.5 else ())):
        away *= 1 + rng.uniform(0, 0.035) * np.sin(int(lobes) * angle + rng.uniform(0, math.tau))
    x, y = rng.normal((0, -0.35), 0.45).tolist()
    facing = (x * across + y * down + np.sqrt((1 - away**2).clip(0))) / math.hypot(x, y, 1)
    ambient = rng.uniform(0.35, 0.85)
    light = ambient + (1 - ambient) * facing.clip(-0.2)
    light *= 1 + rng.uniform(0, 0.05) * field(rng, light.shape, rng.integers(3, 14))
    grey, alpha = (170 * light).clip(0, 255), 255 * ((1 - away) * side / 3 + 0.5).clip(0, 1)
    return cv2.merge([grey, grey, grey, alpha]).astype(np.uint8)


def repainted(cutout, skin, rng):
    """A cutout in a new skin, and its stage as a tomato."""
    pixels, stage = colours.repaint(cutout[..., :3], _inside(cutout), True, skin, rng)
    return np.dstack([pixels, cutout[..., 3]]), stage


def without_seeds(cutout, rng):
    """A ripe strawberry as video shows it, when only its shape tells it from a tomato."""
    side = min(cutout.shape[:2])
    smooth = cv2.medianBlur(np.ascontiguousarray(cutout[..., :3]), 3 + 2 * min(side // 20, 3))
    skin = colours.from_hsv(rng.uniform(-10, 10), rng.uniform(0.6, 0.92), 1)
    return repainted(np.dstack([smooth, cutout[..., 3]]), skin, rng)[0]


def stage_of(cutout):
    return colours.stage_of(cutout[_inside(cutout)][:, :3].mean(0) + 1)


def as_tomato(cutout, stalk, rng):
    """A round cutout with a tomato's gloss and, at times, its ribs, dark shoulders and calyx."""
    shape = cutout.shape[:2]
    radius = math.sqrt(_inside(cutout).sum() / math.pi)
    pole = np.array(shape[::-1]) / 2 + radius * rng.normal((0, -0.6), 0.22)
    rows, columns = np.indices(shape, np.float32)
    across, down = 2 * columns / shape[1] - 1, 2 * rows / shape[0] - 1
    # Many cutouts were lit flat or are overexposed, so give them back a ball's shading.
    light = 1.1 - rng.uniform(0, 0.45) * np.minimum(across**2 + (down + 0.15) ** 2, 1.2) ** 1.5
    if radius > 14 and rng.random() < 0.5:
        away, angle = cv2.cartToPolar(columns - float(pole[0]), rows - float(pole[1]))
        angle = int(rng.integers(2, 7)) * (angle + 0.25 * np.sin(3 * angle + rng.uniform(0, 6)))
        crease = (1 - np.abs(np.sin(angle))) * rng.uniform(0.1, 0.9) + rng.uniform(0, 0.5)
        crease *= np.exp(-((away / (radius * rng.uniform(0.5, 1.4))) ** 2))
        softness = max(2, round(radius * rng.uniform(0.04, 0.18)))
        light *= cv2.blur((1 - crease).clip(0.2, 1), (softness, softness))
    gloss = np.zeros(shape, np.float32)
    for _ in range(rng.integers(3)):  # the sky's reflection
        (x, y), (wide, tall) = (
            rng.normal((0, -0.2), 0.25).tolist(),
            rng.uniform(0.04, 0.35, 2).tolist(),
        )
        shine = np.exp(-(((across[:1] - x) / wide) ** 2)) * np.exp(
            -(((down[:, :1] - y) / tall) ** 2)
        )
        gloss += rng.uniform(0.05, 0.5) * shine
    shaded = cutout[..., :3] * (light * (1 - gloss))[..., None] + 255 * gloss[..., None]
    pixels = cv2.convertScaleAbs(shaded)
    if rng.random() < 0.3:
        for angle in np.arange(5) * math.tau / 5 + rng.normal(rng.uniform(0, math.tau), 0.2, 5):
            blade = np.array([(0, 0), (0.35, 0.09), (1, rng.normal(0, 0.15)), (0.35, -0.09)])
            blade = blade @ turn(1, 1, angle).T * (1, 0.7) * radius * rng.uniform(0.35, 0.85)
            colour = (stalk * rng.uniform(0.4, 1)).tolist()
            cv2.fillPoly(pixels, [(pole + blade).astype(np.int32)], colour, cv2.LINE_AA)
    return np.dstack([pixels, cutout[..., 3]])


def calyx(size, stalk, rng):
    """The long, curled sepals and thick stalk of a large tomato of this size."""
    side = round(1.1 * size)
    pixels = np.zeros((side, side, 4), np.uint8)
    pixels[..., :3] = stalk
    along = np.linspace(0, 1, 7)
    width = rng.uniform(0.03, 0.075) * (1.05 - along)
    for angle in np.arange(6) * math.tau / 6 + rng.normal(rng.uniform(0, math.tau), 0.3, 6):
        length, curl = rng.uniform(0.2, 0.5), rng.normal(0, 0.12) * along**2
        blade = np.r_[
            np.c_[along * length, curl + width], np.c_[along * length, curl - width][::-1]
        ]
        blade = (blade @ turn(1, 1, angle).T * (1, 0.7) + 0.5) * side
        colour = (stalk * rng.uniform(0.45, 1.3)).tolist()
        cv2.fillPoly(pixels, [blade.astype(np.int32)], (*colour, 255), cv2.LINE_AA)
    end = side * rng.normal((0.5, 0.2), 0.15)
    thickness = max(1, round(size * rng.uniform(0.05, 0.11)))
    cv2.line(
        pixels, (side // 2,) * 2, end.astype(int), (*stalk.tolist(), 255), thickness, cv2.LINE_AA
    )
    return cv2.blur(pixels, (2, 2))


def lit(cutout, light, rng):
    """A cutout brought most of the way to a brightness, and shaded from one side."""
    mean = max(cv2.mean(cutout, cutout[..., 3])[:3]) + 1
    corners = (light / mean) ** 0.8 * np.exp(rng.normal(0, 0.2, (2, 2)) + np.array([[0.1], [-0.1]]))
    gain = cv2.resize(corners.astype(np.float32), cutout.shape[1::-1])
    if rng.random() < 0.15:  # a leaf's shadow falls across it
        shadow = (field(rng, gain.shape, 3) * between(rng, 1.5, 8)).clip(0, 1)
        gain *= 1 - rng.uniform(0.2, 0.55) * shadow
    return cv2.multiply(cutout, cv2.merge([gain, gain, gain, np.ones_like(gain)]), dtype=cv2.CV_8U)


def _inside(cutout):
    return cutout[..., 3] >= cutout[..., 3].max() // 2
