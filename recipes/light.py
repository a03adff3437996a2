"""Another camera under another sky. Nothing here moves a box."""

import cv2
import numpy as np

from croptally.training.augmentation.photometric import BLUR_PIXELS, motion_blur
from recipes.chance import between, field

LEVELS = np.linspace(0, 1, 256)
LUMA = np.array([0.3, 0.59, 0.11])
LOSS_OF_MOTION_BLUR = 1 / 12  # against defocus, since detail across the motion stays


def film(image, harsh, rng):
    """The picture as filmed, and how far its detail is blurred, in pixels.

    `harsh` is the light of a real house: deep shade, backlight, glare and a lens out of focus.
    """
    if rng.random() < (0.6 if harsh else 0.3):
        image = _dappled(image, harsh, rng)
    image = _exposed(image, harsh, rng)
    if harsh and rng.random() < 0.28:
        image = _veiled(image, rng)
    blur = 0.0
    if rng.random() < (0.4 if harsh else 0.05):
        blur = between(rng, 0.6, 3.5)
        image = cv2.GaussianBlur(image, (0, 0), blur)
    if rng.random() < 0.27:
        length = rng.uniform(*BLUR_PIXELS)
        image, blur = motion_blur(image, length, rng), max(blur, length * LOSS_OF_MOTION_BLUR)
    if rng.random() < 0.25:  # phones sharpen
        amount = rng.uniform(0.3, 1.5)
        image = cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (0, 0), 1.3), -amount, 0)
    if rng.random() < 0.25:
        grain = field(rng, image.shape, int(len(image) / between(rng, 1.3, 3))) * rng.uniform(1, 5)
        image = cv2.add(image, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
    if rng.random() < 0.6:
        image = _compressed(image, int(rng.integers(25 if harsh else 55, 92)))
    return image, blur


def _dappled(image, harsh, rng):
    """Soft changes of light, or the sharp shadows of leaves in the sun."""
    bumps = field(rng, image.shape, rng.integers(2, 12))
    if harsh and rng.random() < 0.45:
        sunlit = ((bumps - rng.uniform(-0.3, 1.1)) * between(rng, 1.5, 12)).clip(0, 1)
        shade, sun = rng.uniform(0.35, 0.85), rng.uniform(1.1, 2.0)
        light = shade + (sun - shade) * sunlit
        warmth = 1 + rng.uniform(0, 0.15) * (sunlit - 0.5)  # shade is blue
        lights = [light * warmth, light, light / warmth]
    else:
        lights = [cv2.exp(bumps * (0.35 if harsh else 0.22))] * 3
    return cv2.multiply(image, cv2.merge(lights), dtype=cv2.CV_8U)


def _exposed(image, harsh, rng):
    # The colour matrix moves greens between yellow and blue, and leaves red fruit red.
    saturation = np.exp(rng.normal(-0.15, 0.27) if harsh else rng.normal(0.03, 0.18))
    matrix = saturation * np.eye(3) + (1 - saturation) * LUMA
    matrix *= np.exp(rng.normal(0, (0.05, 0.02, 0.13) if harsh else (0.03, 0.01, 0.1)))[:, None]
    gamma, gain = np.exp(rng.normal((-0.05, 0.03), (0.2, 0.15)))
    mean = cv2.mean(image)[1] + 10
    gain *= (105 / mean) ** rng.uniform(0.2, 0.7)  # as a camera's own exposure would
    tone = (gain * LEVELS**gamma).clip(0, 1)
    if harsh and rng.random() < 0.55:
        # Against the light, all but the sky is dark.
        dimming = min(1, between(rng, 32, 100) / (255 * tone[min(int(mean), 255)] + 1))
        tone *= dimming + (1 - dimming) * (rng.random() < 0.6) * tone ** rng.uniform(4, 10)
    haze = max(0, rng.normal(0.02, 0.07 if harsh else 0.04))
    tone = haze + (1 - haze) * tone
    return cv2.LUT(cv2.transform(image, matrix), (255 * tone).round().astype(np.uint8))


def _veiled(image, rng):
    """Glare: light scattered in the lens, which lifts the shadows on one side."""
    veil = (rng.uniform(0.05, 0.3) * (1 + 0.5 * field(rng, image.shape, 2))).clip(0, 0.55)
    sky = np.empty_like(image)
    cv2.rectangle(sky, (0, 0), image.shape[1::-1], rng.uniform(195, 245, 3).tolist(), cv2.FILLED)
    return cv2.blendLinear(sky, image, veil, 1 - veil)


def _compressed(image, quality):
    _, encoded = cv2.imencode(
        ".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality]
    )
    return cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)
