"""A surface to paint plants on, which remembers the organ that each pixel shows.

Points are complex numbers, x + yj with y down, so that turning and scaling are multiplication.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from croptally.core.boxes import Array, centres, from_xywh, sides

type Random = np.random.Generator
EMPTY, FOLIAGE = 0, -1  # labels; organs are numbered from 1
SOLID_ALPHA = 190  # shadows stay below this, so that they hide nothing
SUBPIXEL_BITS = 4


@dataclass(frozen=True, eq=False)
class PaintedOrgan:
    stage: int
    area: int  # in pixels, before anything hid it
    whole: Array  # its box on the canvas, hidden parts included
    bulge: float  # how far its middle stands out towards the camera


class Canvas:
    """A rectangle around the origin. Pixels are premultiplied RGBA."""

    def __init__(self, width: float, height: float, resolution: float) -> None:
        shape = max(2, round(height * resolution)), max(2, round(width * resolution))
        self.width, self.height = width, height
        self.resolution = resolution  # pixels a unit
        self.origin = complex(shape[1] - 1, shape[0] - 1) / 2
        self.pixels: Array = np.zeros((*shape, 4), np.uint8)
        self.labels = np.zeros(shape, np.float32)
        self.organs: list[PaintedOrgan] = []  # organ 1, 2, ...

    def grid(self) -> tuple[Array, Array]:
        """The x and y of every pixel."""
        y, x = np.indices(self.labels.shape, np.float32)
        return (x - self.origin.real) / self.resolution, (y - self.origin.imag) / self.resolution

    def fill(self, colours: Array, inside: Array) -> None:
        """Paint every pixel. `inside` is the distance from the shape's edge, negative outside."""
        alpha = (inside * self.resolution + 0.5).clip(0, 1)[..., None]
        self.pixels = np.dstack([colours.clip(0, 255) * alpha, 255 * alpha]).astype(np.uint8)

    def stroke(self, points: Array, width: float, colour: ArrayLike) -> None:
        """A round stalk, lit from the upper left."""
        for share, light in ((1, 0.55), (0.68, 0.95), (0.25, 1.3)):
            line = self._fixed_point(points - (1 - share) * width * (0.25 + 0.25j))
            thickness = max(1, round(share * width * self.resolution - 1))  # smoothing adds 1
            ink = _ink(np.asarray(colour) * light)
            cv2.polylines(self.pixels, [line], False, ink, thickness, cv2.LINE_AA, SUBPIXEL_BITS)
            if share == 1:
                cv2.polylines(self.labels, [line], False, FOLIAGE, thickness, shift=SUBPIXEL_BITS)

    def polygon(self, points: Array, colour: ArrayLike) -> None:
        """A flat detail, which belongs to whatever it is painted on."""
        outline = self._fixed_point(points)
        cv2.fillPoly(self.pixels, [outline], _ink(colour), cv2.LINE_AA, SUBPIXEL_BITS)

    def stamp(
        self,
        sprite: Canvas,
        at: complex,
        axis: complex,
        *,
        squash: float = 1,
        tint: ArrayLike = (1, 1, 1),
        stage: int | None = None,
        bulge: float = 0,
        part: bool = False,
    ) -> None:
        """Paint a sprite with its origin at `at` and its unit x along `axis`.

        `squash` scales its y, and mirrors it if negative. With a `stage`, it is a new organ.
        A `part` belongs to whatever it is painted on.
        """
        across = axis * self.resolution / sprite.resolution
        down = across * 1j * squash
        corner = at * self.resolution + self.origin
        corner -= across * sprite.origin.real + down * sprite.origin.imag
        height, width = sprite.labels.shape
        ends = [corner + across * x + down * y for x in (0, width) for y in (0, height)]
        xs, ys = [end.real for end in ends], [end.imag for end in ends]
        left, right = max(0, int(min(xs))), min(self.labels.shape[1], int(max(xs)) + 1)
        top, bottom = max(0, int(min(ys))), min(self.labels.shape[0], int(max(ys)) + 1)
        if left >= right or top >= bottom:
            return
        columns = np.array([across, down, corner - complex(left, top)])
        affine = np.array([columns.real, columns.imag])
        patch = cv2.warpAffine(sprite.pixels, affine, (right - left, bottom - top))
        patch = cv2.transform(patch, np.diag(np.append(tint, 1.0)))
        window = np.s_[top:bottom, left:right]
        paint_over(self.pixels[window], patch, transparency(patch))
        if part:
            return
        solid = patch[..., 3] > SOLID_ALPHA
        if stage is not None:
            start = np.floor([min(xs), min(ys)])  # the canvas's edge may have cut the patch
            affine[:, 2] += [left, top] - start
            extent = (np.ceil([max(xs), max(ys)]) - start).astype(int).tolist()
            alpha = cv2.warpAffine(sprite.pixels, affine, extent)[..., 3]
            whole = mask_box(alpha > SOLID_ALPHA) + np.tile(start, 2)
            self.organs.append(PaintedOrgan(stage, int(solid.sum()), whole, bulge))
        self.labels[window][solid] = FOLIAGE if stage is None else len(self.organs)

    def relief(self) -> Array:
        """How far each pixel stands out towards the camera, and NaN where nothing is painted."""
        relief = np.where(self.pixels[..., 3] > SOLID_ALPHA, np.float32(0), np.nan)
        for label, organ in enumerate(self.organs, 1):
            y, x = np.nonzero(self.labels == label)
            out = (np.column_stack([x, y]) + 0.5 - centres(organ.whole)) / sides(organ.whole) * 2
            relief[y, x] = organ.bulge * np.sqrt((1 - (out**2).sum(1)).clip(0))
        return relief

    def cast_shadow(self, reach: float, darkness: float = 0.45) -> Canvas:
        """Add a soft dark halo, which sets the shape off from whatever it is stamped on."""
        alpha = self.pixels[..., 3].astype(np.float32)
        halo = cv2.GaussianBlur(alpha, (0, 0), reach * self.resolution / 2) * darkness
        self.pixels[..., 3] = alpha + halo * (1 - alpha / 255)
        return self

    def recede(self, blur: float, haze: float, air: ArrayLike) -> Canvas:
        """Put the picture out of focus, and fade it towards the colour of the air."""
        mix = np.diag([1 - haze] * 3 + [1.0])
        mix[:3, 3] = np.asarray(air) * (haze / 255)
        sharp = cv2.transform(self.pixels, mix)
        self.pixels = cv2.GaussianBlur(sharp, (0, 0), blur * self.resolution)
        return self

    def _fixed_point(self, points: Array) -> Array:
        scaled = (points * self.resolution + self.origin) * 2**SUBPIXEL_BITS
        return scaled.astype(complex).view(float).reshape(-1, 2).astype(np.int32)


def mask_box(mask: Array) -> Array:
    return from_xywh(np.array(cv2.boundingRect(mask.view(np.uint8))))


def transparency(pixels: Array) -> Array:
    return cv2.merge([cv2.bitwise_not(cv2.extractChannel(pixels, 3))] * 4)


def paint_over(below: Array, above: Array, clear: Array) -> None:
    """Composite in place. `clear` is `transparency(above)`, which a caller may keep."""
    cv2.multiply(below, clear, below, 1 / 255)
    cv2.add(below, above, below)


def curve(start: complex, pull: complex, end: complex, points: int = 12) -> Array:
    """A quadratic Bézier curve."""
    t = np.linspace(0, 1, points)
    return (1 - t) ** 2 * start + 2 * t * (1 - t) * pull + t**2 * end


def turn(radians: float) -> complex:
    return complex(np.exp(1j * radians))


def blade(root: complex, reach: complex, width: float, bend: float = 0) -> Array:
    """The outline of a pointed petal or sepal. Width and bend are shares of its length."""
    spine = curve(0, 0.5, 1 + 1j * bend, 7)
    half = 0.5j * width * np.array([0.5, 0.9, 1, 0.85, 0.6, 0.3, 0])
    return root + reach * np.concatenate([spine + half, (spine - half)[::-1]])


def mottle(rng: Random, shape: tuple[int, ...], cell_pixels: float) -> Array:
    """Smooth noise around 0, with a deviation near 1."""
    cells = [int(side / max(cell_pixels, 1)) + 2 for side in shape]
    coarse = rng.standard_normal(cells, np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def blend(first: ArrayLike, second: ArrayLike, share: Array) -> Array:
    """Per pixel, a colour that is `share` of the way from the first to the second."""
    start = np.asarray(first, np.float32)
    return start + (np.asarray(second, np.float32) - start) * share.clip(0, 1)[..., None]


def _ink(colour: ArrayLike) -> list[float]:
    return [*np.asarray(colour, float).tolist(), 255]
