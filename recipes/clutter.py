"""What a house holds besides plants, and the sets lack: hands, pipes, twine, clips and sky."""

import math

import cv2
import numpy as np

from recipes import colours
from recipes.canvas import reshape, turn
from recipes.chance import between, field, pick

HAND_SIDE = 160


def add_clutter(canvas, rng):
    pick(rng, (_hand, _hand, _pipes, _sky, _sky, _clips, _walls))(canvas, rng)


def _hand(canvas, rng):
    mask = np.zeros((HAND_SIDE, HAND_SIDE), np.uint8)
    cv2.line(mask, (80, 159), (80, 105), 255, 36)
    cv2.ellipse(mask, (80, 92), (28, 32), 0, 0, 360, 255, cv2.FILLED)
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 3) / 14
    reach = rng.uniform(0.3, 1)  # a fist or an open hand
    for x, y, lean in (58, 100, -0.9), (61, 72, -0.2), (74, 66, 0), (87, 67, 0.1), (99, 74, 0.3):
        way = turn(1, 1, rng.normal(lean, 0.12)) @ (0, -50 * reach * rng.uniform(0.7, 1.1))
        finger = cv2.line(np.zeros_like(mask), (x, y), np.add(way, (x, y)).astype(int), 255, 14)
        depth, mask = (
            np.maximum(depth, cv2.distanceTransform(finger, cv2.DIST_L2, 3) / 7),
            mask | finger,
        )
    light = 0.5 + 0.5 * np.sqrt(depth.clip(0, 1)) + 0.07 * field(rng, mask.shape, 9)
    tone = colours.from_hsv(rng.uniform(5, 30), rng.uniform(0.2, 0.55), between(rng, 80, 235))
    hand = np.dstack([cv2.convertScaleAbs(light[..., None] * tone), cv2.blur(mask, (2, 2))])
    scale = between(rng, 0.6, 3.2)
    hand = reshape(hand, turn(scale * pick(rng, (-1, 1)), scale, rng.uniform(0, math.tau)))
    canvas.paste(hand, rng.uniform(0, canvas.side, 2))


def _pipes(canvas, rng):
    colour = colours.from_hsv(rng.uniform(0, 360), between(rng, 0.02, 0.8), between(rng, 30, 230))
    way = turn(1, 1, rng.normal(pick(rng, (0, math.pi / 2)), 0.15)) @ (0, canvas.side)
    width = between(rng, 1.5, 30)
    for middle in rng.uniform(0, canvas.side, (rng.integers(1, 4), 2)):
        canvas.stem((middle - way, middle + rng.normal(0, 15, 2), middle + way), width, colour)


def _sky(canvas, rng):
    """Bright gaps between the leaves, which a lens out of focus turns into discs."""
    shape = canvas.owners.shape
    if rng.random() < 0.3:
        gaps, radius = np.zeros(shape, np.float32), round(between(rng, 3, 16))
        for spot in rng.integers(0, canvas.side, (rng.integers(5, 30), 2)).tolist():
            cv2.circle(gaps, spot, radius, rng.uniform(0.3, 1), cv2.FILLED)
    else:
        bumps = field(rng, shape, rng.integers(8, 30)) + field(rng, shape, 3)
        gaps = ((bumps - rng.uniform(0.8, 2)) * between(rng, 2, 10)).clip(0, 1)
    gaps = cv2.blur(gaps * (canvas.owners == 0), (3, 3))
    sky = np.full_like(canvas.image, 250)
    sky[..., 2] = rng.integers(200, 256)
    canvas.image = cv2.blendLinear(sky, canvas.image, gaps, 1 - gaps)


def _walls(canvas, rng):
    """Crates, signs and walls: flat or graded colours, with straight edges."""
    for _ in range(rng.integers(1, 7)):
        corners = rng.uniform(0, 255, (rng.integers(1, 3), rng.integers(1, 7), 3))
        corners = corners if rng.random() < 0.5 else 0.2 * corners + rng.uniform(20, 200)
        size = round(between(rng, 30, 350)), round(between(rng, 30, 350))
        blend = pick(rng, (cv2.INTER_NEAREST, cv2.INTER_LINEAR))
        wall = cv2.resize(corners.astype(np.uint8), size, interpolation=blend)
        canvas.paste(cv2.cvtColor(wall, cv2.COLOR_RGB2RGBA), rng.uniform(0, canvas.side, 2))


def _clips(canvas, rng):
    """Rings and labels."""
    for _ in range(rng.integers(1, 5)):
        colour = colours.from_hsv(
            rng.uniform(0, 360), pick(rng, (0.05, 0.8)), between(rng, 90, 250)
        )
        patch = np.zeros((64, 64, 4), np.uint8)
        if rng.random() < 0.5:
            cv2.circle(patch, (32, 32), 25, (*colour.tolist(), 255), 6, cv2.LINE_AA)
        else:
            patch[12:52, 4:60] = (*colour, 255)
        scale = between(rng, 0.25, 1.3)
        patch = reshape(patch, turn(scale, scale * between(rng, 0.5, 1), rng.uniform(0, math.tau)))
        canvas.paste(patch, rng.uniform(0, canvas.side, 2))
