"""What light, lenses and video encoders do to a picture. None of these moves a box."""

import cv2
import numpy as np
from numpy.random import Generator

from croptally.core.boxes import Array, areas
from croptally.training.settings import Augment

# The longest is that of a brisk walk in a dim house, at the finest size of search.
BLUR_PIXELS = 3, 23
MOST_BLUR_OF_ORGAN = 0.6  # of its side


def recolour(image: Array, augment: Augment, rng: Generator) -> Array:
    hue, saturation, value, red, blue = rng.uniform(-1, 1, 5)
    levels = np.arange(256)
    table = np.stack(
        [
            np.round(levels + 180 * augment.hue * hue) % 180,  # OpenCV's circle is 180 long
            levels * (1 + augment.saturation * saturation),
            levels * (1 + augment.value * value),
        ],
        -1,
    )
    hsv = cv2.LUT(cv2.cvtColor(image, cv2.COLOR_RGB2HSV), table.clip(0, 255).astype(np.uint8)[None])
    gains = 1 + augment.white_balance * np.array([red, 0, blue])
    return cv2.transform(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB), np.diag(gains))


def motion_blur(image: Array, length: float, rng: Generator) -> Array:
    """Motion blur, along a line through each pixel so that boxes stay put."""
    angle = rng.normal(rng.choice((0, np.pi / 2)), 0.3)  # rows are filmed along a side of the frame
    along = np.linspace(-1, 1, 64) * (length - 1) / 2
    reach = round(along[-1])
    columns, rows = (
        np.round(along * share).astype(int) + reach for share in (np.cos(angle), np.sin(angle))
    )
    kernel = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
    np.add.at(kernel, (rows, columns), 1 / len(along))
    return cv2.filter2D(image, -1, kernel)


def soften(image: Array, rng: Generator) -> Array:
    """Lose fine detail and colour resolution, as compressed video does."""
    share = rng.uniform(0.6, 1)
    small = cv2.resize(image, None, fx=share, fy=share)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 90))]
    _, encoded = cv2.imencode(".jpg", cv2.cvtColor(small, cv2.COLOR_RGB2BGR), quality)
    decoded = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return cv2.resize(cv2.cvtColor(decoded, cv2.COLOR_BGR2RGB), image.shape[1::-1])


def apply_effects(image: Array, boxes: Array, augment: Augment, rng: Generator) -> Array:
    image = recolour(image, augment, rng)
    if rng.random() < augment.motion_blur:
        side = np.sqrt(np.median(areas(boxes))) if len(boxes) else np.inf
        longest = np.clip(MOST_BLUR_OF_ORGAN * side, *BLUR_PIXELS)
        image = motion_blur(image, rng.uniform(BLUR_PIXELS[0], longest), rng)
    if rng.random() < augment.softness:
        image = soften(image, rng)
    return image
