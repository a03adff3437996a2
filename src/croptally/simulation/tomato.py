"""A greenhouse row of cordon tomatoes: red fruit low, green above it, flowers at the top."""

from functools import partial

import numpy as np

from croptally.core.boxes import Array
from croptally.simulation import tomato_organs
from croptally.simulation.camera import Camera
from croptally.simulation.canvas import Canvas, Random, curve, turn
from croptally.simulation.leaves import LeafShape, leaf
from croptally.simulation.scene import Card, Scene, spaced
from croptally.simulation.settings import RowSettings

STAGES = ("flower", "green", "red")
FLOWER, GREEN, RED = range(3)

LEAFLET = LeafShape(0.26, 0.38, 0.9, 0.13, 0.016, (70, 118, 54), (150, 184, 106))
LEAFLET_METRES = 0.1
STALK = (100, 134, 62)
AIR = (206, 224, 196)
SKY_TO_FLOOR = ((238, 244, 242), (214, 228, 208), (132, 160, 116), (84, 104, 72), (96, 90, 74))
PLANT_SPACING = 0.4
AISLE_HALF_WIDTH = 0.52


def tomato_scene(settings: RowSettings, camera: Camera, rng: Random) -> Scene:
    grower = Grower(camera.resolution, rng)
    if settings.gait == "forward":
        cards = _aisle(grower, camera, rng)
    else:
        cards = _row(grower, camera, settings, rng)
    return Scene(STAGES, cards, np.array(SKY_TO_FLOOR))


def _row(grower: Grower, camera: Camera, settings: RowSettings, rng: Random) -> list[Card]:
    def places(depth: float, spacing: float) -> list[float]:
        return spaced(camera.reach(0, depth), spacing, rng)

    cards, far_row = [], settings.far_row
    for depth, leaves_per_m2, light, blur, haze in (
        (3.0, 40, 1.0, 0.011, 0.3),
        (1.4, 3 if far_row else 26, 0.72, 0.0024, 0.05),
    ):
        height = camera.span(1, depth)
        paint = partial(grower.thicket, density=leaves_per_m2, light=light, blur=blur, haze=haze)
        cards += [Card((x, 0, depth), (1.9, height), paint) for x in places(depth, 1.2)]
    for depth, far in ((2.0, True), (1.0, False))[not far_row :]:
        size = 0.72, camera.span(1, 1.1 * depth)
        paint = partial(grower.plant, haze=0.12 * far)
        for x in places(1.1 * depth, PLANT_SPACING):
            if not settings.whole_row or camera.passes(0, x, by_metres=0.25):
                cards.append(Card((x, 0, depth * rng.uniform(0.9, 1.1)), size, paint, far))
    for x in places(0.7, 0.62):
        y = rng.choice([-1, 1]) * rng.uniform(0.1, 0.2)
        cards.append(Card((x, y, rng.uniform(0.66, 0.76)), (0.4, 0.4), grower.near_leaf))
    return cards


def _aisle(grower: Grower, camera: Camera, rng: Random) -> list[Card]:
    """Plants on both sides of a camera that looks where it is going."""
    hedge = partial(grower.thicket, density=34, light=0.75, blur=0.002, haze=0.04)
    cards = []
    for side in (-1, 1):
        for z in spaced((0.8, camera.places[:, 2].max() + 4), 1.5 * PLANT_SPACING, rng):
            cards.append(Card((side * AISLE_HALF_WIDTH, 0, z), (0.72, 1.3), grower.plant))
            cards.append(Card((side * 2 * AISLE_HALF_WIDTH, 0, z + 0.2), (1.6, 1.6), hedge))
    return cards


class Grower:
    """Paints the plants of one variety."""

    def __init__(self, resolution: float, rng: Random) -> None:
        self.leaflets = [leaf(LEAFLET, 1.1 * LEAFLET_METRES * resolution, rng) for _ in range(8)]
        self.fruit_radius: float = rng.uniform(0.031, 0.038)
        self.leaf_tint = rng.uniform((0.92, 0.95, 0.85), (1.12, 1.05, 1.15))

    def plant(self, canvas: Canvas, rng: Random, haze: float = 0) -> None:
        top = -canvas.height / 2
        heights = np.linspace(top, -top, 40)
        lean, wave = rng.normal(0, 0.05), rng.uniform(0, 6)

        def stem(y: Array | float) -> Array:
            return lean * y + 0.012 * np.sin(17 * np.asarray(y) + wave) + 1j * y

        side = int(rng.choice([-1, 1]))
        for y in np.arange(top + 0.03, -top, 0.085):
            side = -side
            reach = rng.uniform(0.17, 0.26) * turn(rng.normal(-0.1, 0.3))
            reach = complex(side * reach.real, reach.imag)
            self._compound_leaf(canvas, complex(stem(y)), reach, rng.uniform(0.75, 1.15), rng)
        canvas.stroke(lean * heights + 0.004 + 1j * heights, 0.002, (226, 222, 200))  # twine
        canvas.stroke(stem(heights), 0.014, STALK)

        # Trusses hang to alternate sides, and are riper the lower they are.
        self._flowers(canvas, complex(stem(rng.uniform(-0.24, -0.19))), side, rng)
        for y, red_share in ((-0.17, 0.15), (0.04, 0.85)):
            side = -side
            self._truss(canvas, complex(stem(y + rng.normal(0, 0.02))), side, red_share, rng)
        if haze:
            canvas.recede(0.0015, haze, AIR)

    def thicket(
        self, canvas: Canvas, rng: Random, density: float, light: float, blur: float, haze: float
    ) -> None:
        """Leaves and stems without organs. The margins stay clear, so that no leaf is cut."""
        half_width, half_height = canvas.width / 2 - 0.35, canvas.height / 2
        for x in spaced((0.2 - half_width, half_width - 0.4), PLANT_SPACING, rng):
            ends = x + rng.normal(0, 0.04, 3) + 1j * half_height * np.array([-1, 0, 1])
            canvas.stroke(curve(*ends), 0.013, np.multiply(STALK, 0.8 * light))
        count = round(4 * half_width * half_height * density)
        for shade in np.linspace(0.65, 1.1, count):
            root = complex(*rng.uniform(-1, 1, 2) * (half_width, half_height))
            reach = complex(rng.choice([-1, 1]) * rng.uniform(0.14, 0.24), rng.normal(0, 0.08))
            self._compound_leaf(canvas, root, reach, light * shade, rng)
        canvas.recede(blur, haze, AIR)

    def near_leaf(self, canvas: Canvas, rng: Random) -> None:
        """A leaf that reaches into the frame from above or below, in front of the row."""
        reach = 0.13 * turn(rng.normal(np.pi / 2, 0.4))
        canvas.stroke(curve(-0.2j, -0.12j, -0.07j), 0.003, STALK)
        self._compound_leaf(canvas, -0.07j, reach, 1.15, rng, leaflet_metres=0.06)
        canvas.recede(0.0009, 0, AIR)

    def _compound_leaf(
        self,
        canvas: Canvas,
        root: complex,
        reach: complex,
        light: float,
        rng: Random,
        leaflet_metres: float = LEAFLET_METRES,
    ) -> None:
        """A drooping rib with pairs of leaflets, and one at its end."""
        rib = curve(root, root + 0.6 * reach - 0.2j * abs(reach), root + reach + 0.15j * abs(reach))
        tint = self.leaf_tint * light * rng.normal(1, (0.05, 0.015, 0.05))
        canvas.stroke(rib, 0.004, tint * STALK)
        joints = (4, -1), (4, 1), (7, -1), (7, 1), (10, -1), (10, 1), (11, 0)
        for joint, side in joints:
            heading = rib[joint] - rib[joint - 1]
            heading = heading / abs(heading) * turn(side * rng.normal(1, 0.2)) + 0.35j
            length = leaflet_metres * rng.uniform(0.65, 1) * (0.55 + 0.04 * joint)
            canvas.stamp(
                self.leaflets[rng.integers(len(self.leaflets))],
                rib[joint],
                length * heading / abs(heading),
                squash=rng.uniform(0.65, 1.1) * (1 if heading.real > 0 else -1),
                tint=tint * rng.uniform(0.85, 1.15),
            )

    def _truss(
        self, canvas: Canvas, root: complex, side: int, red_share: float, rng: Random
    ) -> None:
        """Fruit to either side of a hanging stalk. Those nearest the stem ripen and swell first."""
        count, size = int(rng.integers(3, 6)), self.fruit_radius * rng.uniform(0.88, 1.08)
        reds = int(rng.binomial(count, red_share))
        knee = root + complex(side * rng.uniform(0.055, 0.085), 0.015)
        step = size * 0.98 * turn(np.pi / 2 - side * rng.uniform(0, 0.35))
        canvas.stroke(curve(root, knee - 0.045j, knee), 0.006, STALK)
        canvas.stroke(np.array([knee, knee + (count - 1) * step]), 0.005, STALK)
        for place in reversed(range(count)):
            joint, ripe = knee + place * step, place < reds
            radius = size * (1.04 - 0.045 * place) * rng.uniform(0.92, 1.06) * (0.9 + 0.1 * ripe)
            swing = (-1) ** place * side
            centre = joint + size * complex(swing * rng.uniform(0.85, 1.05), rng.uniform(0.9, 1.1))
            axis = radius * turn(-swing * rng.uniform(0.1, 0.5))
            sprite = tomato_organs.fruit(ripe, radius * canvas.resolution, rng)
            shade = np.full(3, rng.uniform(0.9, 1.04))
            stage = RED if ripe else GREEN
            canvas.stamp(sprite, centre, axis, tint=shade, stage=stage, bulge=radius)
            scar = centre - 0.7j * axis
            sepals = tomato_organs.calyx(0.7 * radius * canvas.resolution, rng)
            canvas.stamp(sepals, scar, 0.7 * axis, squash=rng.uniform(0.5, 0.75), part=True)
            canvas.stroke(curve(joint, scar - 0.55j * axis, scar, 6), 0.0036, STALK)

    def _flowers(self, canvas: Canvas, root: complex, side: int, rng: Random) -> None:
        fork = root + complex(side * rng.uniform(0.05, 0.08), -0.025)
        canvas.stroke(curve(root, root + side * 0.02 - 0.03j, fork), 0.004, STALK)
        count = rng.integers(1, 4)
        for bearing in (np.arange(count) - count / 2 + rng.uniform(0.5, 1)) * 1.05:
            reach = rng.uniform(0.042, 0.056) * turn(bearing)
            centre = fork + complex(side * reach.real, reach.imag)
            canvas.stroke(curve(fork, (fork + centre) / 2 - 0.02j, centre, 6), 0.0022, STALK)
            radius = rng.uniform(0.019, 0.024)
            sprite = tomato_organs.flower(radius * canvas.resolution, rng)
            axis = radius * turn(rng.normal(0, 0.5))
            canvas.stamp(sprite, centre, axis, squash=rng.uniform(0.7, 1), stage=FLOWER)
