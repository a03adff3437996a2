"""Leaf sprites, shaded from a relief of folds, veins and wrinkles."""

from dataclasses import dataclass

import numpy as np

from croptally.simulation.canvas import Canvas, Random, blend, mottle


@dataclass(frozen=True)
class LeafShape:
    """Lengths are shares of the leaf's own."""

    half_width: float
    widest_at: float
    pointedness: float  # 0.5 is round at both ends, 1 is sharp
    teeth: float
    midrib: float
    colour: tuple[int, int, int]
    vein_colour: tuple[int, int, int]


def leaf(shape: LeafShape, resolution: float, rng: Random) -> Canvas:
    """A leaf from its base at the origin to its tip at x = 1."""
    sprite = Canvas(1.25, 2 * shape.half_width + 0.36, max(resolution, 16))
    sprite.origin -= 0.5 * sprite.resolution
    x, y = sprite.grid()
    along = x.clip(0, 1)
    y = y - rng.uniform(-0.25, 0.25) * along * (1 - along)
    side = np.abs(y)

    # Side veins leave the midrib at a slant, in turn to the left and right, and end in teeth.
    phase = (x - 1.1 * side**0.85) * rng.uniform(5, 6.5) + 0.4 * (y > 0) + rng.random()
    between_veins = np.abs(np.sin(np.pi * phase))
    swell = np.abs(np.sin(np.pi * along ** (np.log(0.5) / np.log(shape.widest_at))))
    edge = shape.half_width * swell**shape.pointedness
    edge *= 1 + shape.teeth * (1 - 2 * between_veins) + 0.05 * _noise(sprite, rng, 0.15)

    relief = rng.uniform(0.15, 0.5) * side - 0.9 * side**2 - rng.uniform(0, 0.5) * (x - 0.4) ** 2
    relief += 0.011 * np.sqrt(between_veins) * np.minimum(side * 14, 1)
    relief += 0.014 * _noise(sprite, rng, 0.25) + 0.002 * _noise(sprite, rng, 0.04)
    slope_y, slope_x = np.gradient(relief * sprite.resolution)
    light = 0.85 * slope_y + 0.35 * slope_x

    colours = np.array(shape.colour, np.float32) * (1 + 0.75 * light.clip(-0.7, 0.7))[..., None]
    colours = blend(colours, (190, 212, 185), 0.55 * (light - 0.2))  # the sky's sheen
    midrib = np.exp(-((y / (shape.midrib * (1.1 - along))) ** 2))
    veins = 0.4 * np.exp(-((between_veins / 0.16) ** 2)) * (1 - side / shape.half_width / 1.3)
    colours = blend(colours, shape.vein_colour, np.maximum(0.85 * midrib, veins))
    sprite.fill(colours, np.minimum(edge - side, np.minimum(x, 1 - x)))
    return sprite.cast_shadow(0.09)


def _noise(sprite: Canvas, rng: Random, cell: float) -> np.ndarray:
    return mottle(rng, sprite.labels.shape, cell * sprite.resolution)
