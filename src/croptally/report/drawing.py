"""Stage colours, and boxes drawn on pictures."""

import colorsys
import itertools
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import cv2
import numpy as np

from croptally.core.boxes import Array

if TYPE_CHECKING:
    from PIL.ImageFont import FreeTypeFont

Colour = tuple[int, int, int]  # RGB

# Bright enough to stand out on foliage. The first pattern that a name matches wins, so
# "half ripe" and "unripe" come before "ripe".
_NATURAL: tuple[tuple[str, Colour], ...] = (
    (r"over.?(ripe|mature)|rotten|过熟|過熟", (156, 96, 214)),
    (r"half|semi|turning|breaker|orange|半熟|转色", (247, 144, 30)),
    (r"green|un.?ripe|immature|growing|young|未熟|未成熟|生长|[绿青緑]", (96, 190, 62)),
    (r"flower|blossom|bloom|yellow|花", (250, 208, 40)),
    (r"\bred\b|ripe|mature|ready|[熟红赤]", (229, 57, 53)),
)
_OTHERS: tuple[Colour, ...] = (
    (47, 140, 235),
    (232, 92, 176),
    (24, 190, 190),
    (166, 116, 72),
    (100, 100, 225),
    (150, 160, 170),
)
# Pillow's own font has Latin letters only. These are found by name among the system's fonts.
_FONTS = (
    "DejaVuSans.ttf",
    "arial.ttf",
    "Arial Unicode.ttf",
    "NotoSansCJK-Regular.ttc",
    "DroidSansFallbackFull.ttf",
    "wqy-microhei.ttc",
    "msyh.ttc",
    "malgun.ttf",
)


def stage_colours(stages: Sequence[str]) -> dict[str, Colour]:
    """A different colour for each stage: its natural one where the name suggests any."""
    spare = _spare_colours()
    colours: dict[str, Colour] = {}
    for stage in stages:
        words = stage.casefold().replace("_", " ")
        natural = next((colour for name, colour in _NATURAL if re.search(name, words)), None)
        colours[stage] = natural if natural and natural not in colours.values() else next(spare)
    return colours


def css_colour(colour: Colour) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour)


def draw_boxes(
    image: Array, boxes: Array, colours: Sequence[Colour], labels: Sequence[str] | None = None
) -> None:
    """Outline each box on an RGB image, in place, with its label on a tag above it."""
    height, width = image.shape[:2]
    thickness = max(1, round(max(height, width) / 640))
    text_pixels = max(11, round(max(height, width) / 80))
    corners = np.rint(boxes).astype(int).tolist()
    for (left, top, right, bottom), colour in zip(corners, colours, strict=True):
        cv2.rectangle(image, (left, top), (right, bottom), colour, thickness)
    for (left, top, _, _), colour, label in zip(corners, colours, labels or (), strict=False):
        if label:
            tag = _tag(label, tuple(colour), text_pixels)[:height, :width]
            rows, columns = tag.shape[:2]
            x = min(max(left - thickness // 2, 0), width - columns)
            y = min(max(top - rows, 0), height - rows)
            image[y : y + rows, x : x + columns] = tag


def _spare_colours() -> Iterator[Colour]:
    yield from _OTHERS
    for step in itertools.count():
        # Turning by the golden ratio keeps each new hue far from those before it.
        red, green, blue = colorsys.hsv_to_rgb(step * 0.618034 % 1, 0.45 + step % 3 * 0.2, 0.85)
        yield round(red * 255), round(green * 255), round(blue * 255)


@lru_cache(maxsize=2048)
def _tag(label: str, colour: Colour, text_pixels: int) -> Array:
    """A label on its colour. A video shows the same ones frame after frame, hence the cache."""
    from PIL import Image, ImageDraw

    # A font for Chinese may lack digits, so each stretch of the label has its own font.
    words = ["".join(letters) for _, letters in itertools.groupby(label, str.isascii)]
    fonts = [_font("" if word.isascii() else word, text_pixels) for word in words]
    margin = text_pixels // 4
    widths = (font.getlength(word) for word, font in zip(words, fonts, strict=True))
    lefts = list(itertools.accumulate(widths, initial=float(margin)))
    tag = Image.new("RGB", (round(lefts[-1]) + margin, text_pixels + margin), colour)
    ink = "black" if np.dot(colour, (0.299, 0.587, 0.114)) > 140 else "white"
    for word, font, left in zip(words, fonts, lefts, strict=False):
        ImageDraw.Draw(tag).text((left, text_pixels - 1), word, ink, font, anchor="ls")
    return np.asarray(tag)


@lru_cache(maxsize=256)
def _font(letters: str, pixels: int) -> FreeTypeFont:
    """The first font that has all these letters, or else Pillow's own."""
    from PIL import ImageFont

    for name in _FONTS if letters else ():
        try:
            font = ImageFont.truetype(name, pixels)
        except OSError:
            continue
        missing = bytes(font.getmask("\uffff"))
        if all(bytes(font.getmask(letter)) != missing for letter in letters):
            return font
    own = ImageFont.load_default(pixels)
    assert isinstance(own, ImageFont.FreeTypeFont)
    return own
