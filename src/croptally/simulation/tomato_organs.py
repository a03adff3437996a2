"""Sprites of tomato fruit and flowers, of radius 1."""

import numpy as np

from croptally.simulation.canvas import Canvas, Random, blade, blend, mottle, turn

# In shadow and in light, at the two ends of each stage's range.
RED = (((112, 8, 8), (226, 40, 24)), ((150, 30, 8), (244, 88, 34)))
GREEN = (((48, 84, 22), (146, 186, 78)), ((84, 112, 48), (192, 214, 132)))
SEPAL = (66, 104, 38)


def fruit(ripe: bool, radius_pixels: float, rng: Random) -> Canvas:
    """A glossy, slightly lobed fruit, with its stalk's scar near the top."""
    sprite = Canvas(2.7, 2.7, max(radius_pixels, 6))
    x, y = sprite.grid()
    y = y / rng.uniform(0.88, 1)
    bearing = np.arctan2(y, x)
    rim = 1 + 0.018 * np.cos(3 * bearing + rng.uniform(0, 6)) - 0.015 * np.cos(4 * bearing)
    rim -= 0.05 * np.exp(-(((bearing + np.pi / 2) / 0.35) ** 2))
    reach = np.hypot(x, y) / rim
    z = np.sqrt((1 - reach**2).clip(0))

    from_scar = np.hypot(x, (y + 0.72) * 1.5)
    ribs = np.cos(rng.integers(5, 8) * np.arctan2((y + 0.72) * 1.5, x) + rng.uniform(0, 6))
    ribs *= np.exp(-((from_scar / 0.75) ** 2))
    grain = mottle(rng, x.shape, sprite.resolution / 14)
    blush = mottle(rng, x.shape, sprite.resolution * 0.9)

    first, last = np.array(RED if ripe else GREEN, np.float32)
    dark, bright = first + (last - first) * rng.random() ** 1.5
    light = 0.36 - 0.26 * x - 0.3 * y + 0.48 * z + 0.07 * ribs + 0.035 * blush + 0.012 * grain
    colours = blend(dark, bright, light - 0.45 * np.exp(-((from_scar / 0.3) ** 2)))
    shoulder = (232, 122, 36) if ripe else (70, 122, 40)
    colours = blend(colours, shoulder, rng.uniform(0.1, 0.65) * np.exp(-(from_scar**2) / 0.5))
    colours = blend(colours, (226, 226, 214), (1 - z) ** 3 * (0.16 - 0.22 * y - 0.1 * x))

    # The highlight follows the curve of the skin, so it is measured between normals.
    hx, hy = rng.normal((-0.36, -0.24), 0.06).tolist()
    off = (x - hx) ** 2 + 0.7 * (y - hy) ** 2 + (z - (1 - hx**2 - hy**2) ** 0.5) ** 2
    glint = np.exp(-((off * (1 + 0.25 * grain) / rng.uniform(0.012, 0.03)) ** 2))
    gloss = rng.uniform(0.35, 0.75) * glint + 0.27 * np.exp(-off / 0.14)
    sprite.fill(blend(colours, (255, 250, 244), gloss), 1 - reach)
    return sprite.cast_shadow(0.26, 0.6)


def calyx(radius_pixels: float, rng: Random) -> Canvas:
    """The star of sepals, seen from above."""
    sprite = Canvas(2.6, 2.6, max(radius_pixels, 6))
    sepals = rng.integers(5, 7)
    for bearing in (np.arange(sepals) + rng.random()) * 2 * np.pi / sepals:
        reach, bend = rng.uniform(0.7, 1.05) * turn(bearing), rng.normal(0, 0.25)
        sprite.polygon(blade(0, reach, 0.22, bend), np.multiply(SEPAL, rng.uniform(0.6, 1)))
        sprite.polygon(blade(0, 0.85 * reach, 0.06, bend), np.multiply(SEPAL, 1.45))
    return sprite.cast_shadow(0.14)


def flower(radius_pixels: float, rng: Random) -> Canvas:
    """A yellow star whose cone of anthers points down."""
    sprite = Canvas(2.6, 2.6, max(1.5 * radius_pixels, 6))
    petals = rng.integers(5, 8)
    bearings = (np.arange(petals) + rng.random()) * 2 * np.pi / petals
    yellow = np.array([250, rng.uniform(208, 230), rng.uniform(24, 70)])
    for bearing in bearings:
        sprite.polygon(blade(0, 0.62 * turn(bearing + np.pi / petals), 0.2), SEPAL)
    for bearing in bearings:
        reach, bend = rng.uniform(0.85, 1.05) * turn(bearing), rng.normal(0, 0.14)
        lit = 0.92 - 0.08 * np.sin(bearing) + rng.normal(0, 0.02)
        sprite.polygon(blade(0, reach, 0.36, bend), yellow * lit)
        sprite.polygon(blade(0, 0.8 * reach, 0.07, bend), yellow * (0.84, 0.82, 0.5))
    cone = rng.uniform(0.5, 0.8) * turn(rng.normal(np.pi / 2, 0.35))
    sprite.polygon(blade(-0.2 * cone, 1.2 * cone, 0.46), (190, 140, 10))
    sprite.polygon(blade(-0.2 * cone - 0.04, 1.1 * cone, 0.28), (252, 204, 22))
    return sprite.cast_shadow(0.2, 0.4)
