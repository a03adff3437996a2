"""The colour rule for a tomato's stage, and repainting fruit."""

import colorsys

import cv2
import numpy as np

# A fruit whose mean colour is on the orange side of this hue is red: half-ripe fruit turns red
# when orange covers about half of it.
TURNING_HUE_DEGREES = 45
DAYLIGHT_FOLIAGE = np.array([0.98, 1.08, 0.8])  # the mean colour of a crop, against its grey


def hue_degrees(colour):
    """From -120 to 240, so that crimson is next to red."""
    return (360 * colorsys.rgb_to_hsv(*colour)[0] + 120) % 360 - 120


def stage_of(colour):
    return "red" if hue_degrees(colour) < TURNING_HUE_DEGREES else "green"


def from_hsv(degrees, saturation, value):
    return np.array(colorsys.hsv_to_rgb(degrees / 360 % 1, saturation, value), np.float32)


def green_skin(rng):
    return from_hsv(rng.triangular(54, 80, 125), rng.triangular(0.15, 0.55, 0.92), 1)


def red_skin(rng):
    return from_hsv(rng.triangular(-10, 6, 40), rng.uniform(0.55, 0.95), 1)


def unripe_strawberry_skin(rng):
    return from_hsv(rng.uniform(52, 92), rng.uniform(0.2, 0.7), 1)


def grape_skin(rng):
    if rng.random() < 0.35:
        return from_hsv(rng.uniform(55, 85), rng.uniform(0.3, 0.65), 1)
    return from_hsv(rng.uniform(215, 340), rng.uniform(0.2, 0.55), 1)


def turning_skin(shape, rng):
    """Green on one side and orange on the other, shaped (height, width, 3)."""
    rows, columns = (np.linspace(-1, 1, side, dtype=np.float32) for side in shape)
    down, across, offset = rng.normal(0, 0.45, 3).tolist()
    ripe = (0.5 + offset + down * rows[:, None] + across * columns).clip(0, 1)[..., None]
    orange = from_hsv(rng.uniform(12, 40), rng.uniform(0.6, 0.9), 1)
    return ripe * orange + (1 - ripe) * green_skin(rng)


def repaint(pixels, inside, reach, skin, rng):
    """A fruit in another colour with its shading and highlights kept, and its new stage.

    `inside` marks the fruit, and `reach` also its blurred rim. The change is linear in how much
    skin a pixel shows. On red fruit that is red's lead over green, which leaves no fringe and
    spares the sepals. `skin` has a value of 1.
    """
    pixels = pixels.astype(np.float32)
    mean = pixels[inside].mean(0) + 1
    if mean[0] > 1.3 * mean[1]:
        shown = np.maximum(pixels[..., 0] - pixels[..., 1], 0) * reach
    else:
        shown = pixels[..., 1] * cv2.blur(inside.astype(np.float32), (3, 3))
    shown = np.minimum(shown / (shown[inside].mean() + 1e-3), 2.5)
    value = float(np.clip(mean.max() * rng.uniform(0.55, 1.3), 40, 215))
    pixels = (pixels + shown[..., None] * (skin * value - mean)).clip(0, 255)
    return pixels.astype(np.uint8), stage_of(pixels[inside].mean(0) + 1)


def in_daylight(image):
    """Take the purple of grow lights out of a photo."""
    mean = np.array(cv2.mean(image)[:3])
    return cv2.transform(image, np.diag(DAYLIGHT_FOLIAGE * mean.mean() / mean))
