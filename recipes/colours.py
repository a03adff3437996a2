"""The colour rule for a tomato's stage, and repainting fruit and light."""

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
    return from_hsv(rng.triangular(54, 78, 112), rng.triangular(0.2, 0.62, 0.92), 1)


def red_skin(rng):
    return from_hsv(rng.triangular(-10, 6, 40), rng.uniform(0.55, 0.95), 1)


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


def relight(image, rng):
    """Another camera under another sky: dappled light, exposure, tone and colour."""
    if rng.random() < 0.5:
        cells = rng.integers(2, 12)
        patches = np.exp(rng.normal(0, 0.28, (cells, cells))).astype(np.float32)
        light = cv2.resize(patches, image.shape[1::-1], interpolation=cv2.INTER_CUBIC)
        image = cv2.multiply(image, cv2.merge([light] * 3), dtype=cv2.CV_8U)
    # The colour matrix moves greens between yellow and blue, and leaves red fruit red.
    saturation = np.exp(rng.normal(0.03, 0.18))
    matrix = saturation * np.eye(3) + (1 - saturation) * np.array([0.3, 0.59, 0.11])
    matrix *= np.exp(rng.normal(0, (0.03, 0.01, 0.1)))[:, None]
    gamma, gain = np.exp(rng.normal((-0.05, 0.03), (0.2, 0.15)))
    gain *= (105 / (cv2.mean(image)[1] + 10)) ** 0.4  # as a camera's own exposure would
    haze = max(0, rng.normal(0, 0.06))
    tone = haze + (1 - haze) * gain * np.linspace(0, 1, 256) ** gamma
    image = cv2.LUT(cv2.transform(image, matrix), (255 * tone).clip(0, 255).astype(np.uint8))
    if rng.random() < 0.3:  # phones sharpen
        amount = rng.uniform(0.3, 1.5)
        image = cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (0, 0), 1.3), -amount, 0)
    if rng.random() < 0.3:
        grain = rng.standard_normal(image.shape[:2], np.float32) * rng.uniform(1, 6)
        image = cv2.add(image, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
    return image
