"""A bed of Chinese flowering cabbage from above. How far its bud has opened is a plant's stage."""

import numpy as np

from croptally.simulation.camera import Camera
from croptally.simulation.canvas import Canvas, Random, blade, blend, mottle, turn
from croptally.simulation.leaves import LeafShape, leaf
from croptally.simulation.scene import Card, Scene, spaced
from croptally.simulation.settings import RowSettings

STAGES = ("growing", "ripe", "over-ripe")
GROWING, RIPE, OVER_RIPE = range(3)
STAGE_SHARES = (0.29, 0.57, 0.14)  # those of the cabbage paper's manual counts
BUD_METRES = (0.011, 0.017, 0.024)  # radius, by stage
BUD_COLOURS = ((126, 172, 76), (198, 212, 96), (186, 204, 78))

BLADE = LeafShape(0.3, 0.56, 0.55, 0.025, 0.036, (66, 128, 58), (176, 208, 146))
LEAF_METRES = 0.135
PLANT_SPACING = 0.15
SOIL = ((52, 40, 30), (138, 112, 84))
SOIL_DEPTH, SOIL_TILE = 1.2, 0.8
GOLDEN_ANGLE = 2.39996


def cabbage_scene(settings: RowSettings, camera: Camera, rng: Random) -> Scene:
    leaves = [leaf(BLADE, LEAF_METRES * camera.resolution, rng) for _ in range(8)]

    def rosette(canvas: Canvas, rng: Random, lengths: np.ndarray, light: float) -> None:
        tint = rng.normal(light, (0.04, 0.025, 0.04))
        start = rng.uniform(0, 2 * np.pi)
        for place, length in enumerate(lengths * rng.uniform(0.85, 1.1, len(lengths))):
            heading = turn(start + place * GOLDEN_ANGLE + rng.normal(0, 0.15))
            shade = tint * (0.8 + 0.3 * place / len(lengths))
            canvas.stroke(np.array([0, 0.3 * length * heading]), 0.05 * length, shade * 0.8 * pale)
            sprite, squash = leaves[rng.integers(len(leaves))], rng.uniform(0.75, 1.1)
            canvas.stamp(
                sprite, 0.2 * length * heading, length * heading, squash=squash, tint=shade
            )

    def skirt(canvas: Canvas, rng: Random) -> None:
        rosette(canvas, rng, np.linspace(1, 0.7, 6) * LEAF_METRES, 0.82)

    def crown(canvas: Canvas, rng: Random) -> None:
        rosette(canvas, rng, np.linspace(0.6, 0.25, 5) * LEAF_METRES, 1.1)
        stage = int(rng.choice(3, p=STAGE_SHARES))
        radius = BUD_METRES[stage] * rng.uniform(0.85, 1.15)
        bud = _bud(stage, radius * canvas.resolution, rng)
        canvas.stamp(bud, 0, radius, stage=stage, bulge=radius / 2)

    pale = np.array(BLADE.vein_colour)
    soil_size = camera.span(0, SOIL_DEPTH), 1.25 * SOIL_TILE
    start, end = camera.reach(1, SOIL_DEPTH)
    cards = [
        Card((0, y, SOIL_DEPTH), soil_size, _soil)
        for y in np.arange(start, end + SOIL_TILE, SOIL_TILE).tolist()
    ]
    half_bed = camera.half_view[0] * 0.8
    columns = np.linspace(-half_bed, half_bed, round(2 * half_bed / PLANT_SPACING) + 1)
    for column in columns.tolist():
        for y in spaced((start, end), PLANT_SPACING, rng):
            sown = not settings.whole_row or camera.passes(1, y, by_metres=0.12)
            if sown and rng.random() < 0.93:  # some seeds never came up
                x = column + rng.normal(0, 0.014)
                cards.append(Card((x, y, rng.uniform(1.06, 1.12)), (0.38, 0.38), skirt))
                cards.append(Card((x, y, rng.uniform(0.96, 1.04)), (0.24, 0.24), crown))
    return Scene(STAGES, cards, np.array(SOIL[:1]))


def _soil(canvas: Canvas, rng: Random) -> None:
    """Crumbs lit from above. The upper edge fades in, so that tiles join without a seam."""
    shape = canvas.labels.shape
    relief = sum(
        cell**0.7 * mottle(rng, shape, cell * canvas.resolution) for cell in (0.004, 0.012, 0.04)
    )
    light = np.gradient(relief, axis=0) * canvas.resolution / 45
    _, y = canvas.grid()
    fade = (y - y[0, 0]) / (0.2 * SOIL_TILE) - 0.5
    canvas.fill(blend(*SOIL, 0.45 + light + 0.8 * relief), fade / canvas.resolution)


def _bud(stage: int, radius_pixels: float, rng: Random) -> Canvas:
    """A dome of florets, of radius 1: tight and green, then plump and pale, then in flower."""
    sprite = Canvas(2.8, 2.8, max(1.5 * radius_pixels, 6))
    colour = BUD_COLOURS[stage] * rng.normal(1, 0.035, 3)
    florets, dome = rng.integers(20, 32), 0.6 if stage == OVER_RIPE else 1
    circle = np.exp(1j * np.linspace(0, 2 * np.pi, 10))
    sprite.polygon(0.75 * dome * circle, 0.4 * colour)
    start = rng.uniform(0, 2 * np.pi)
    for place in reversed(range(florets)):
        out = np.sqrt(place / florets)
        heading = dome * turn(start + place * GOLDEN_ANGLE)
        centre = heading * (0.8 * out + rng.normal(0, 0.03))
        outline = heading * (0.12 + 0.06 * out) * (circle + 0.4 * out * circle.real)
        light = 1 - 0.12 * (centre.real + centre.imag) + rng.normal(0, 0.05)
        for share, shade in ((1.1, 0.55), (0.8, 0.95), (0.3, 1.15)):
            sprite.polygon(centre + share * outline - 0.04j * (1 - share), colour * light * shade)
    if stage == OVER_RIPE:
        for place in range(rng.integers(5, 9)):
            centre = rng.uniform(0.5, 0.72) * turn(start + place * GOLDEN_ANGLE)
            yellow = np.array([250, 226, 44]) * rng.uniform(0.9, 1.02)
            for heading in turn(rng.uniform(0, 2)) * np.array([1, 1j, -1, -1j]):
                petal = centre + 0.19 * heading + 0.14 * circle
                sprite.polygon(petal + 0.03j, 0.7 * yellow)
                sprite.polygon(petal, yellow)
                sprite.polygon(blade(centre, 0.16 * heading, 0.4), (176, 176, 30))
    return sprite.cast_shadow(0.3, 0.6)
