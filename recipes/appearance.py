"""Train the bundled appearance network: python -m recipes.appearance PHOTO_SETS OUT.onnx

No openly licensed set follows fruit through a video. So each labelled organ is one identity, and
its views are made here, with the changes that a passing camera brings.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from croptally.cli.display import progress_bars
from croptally.core import boxes as geometry
from croptally.core.card import Credit
from croptally.core.frames import shrink
from croptally.experiments.appearance import fit_appearance
from croptally.media.photos import read_photo
from croptally.nets.appearance import SIDE
from recipes.sources import DOUBTFUL, SOURCES, read_sources

STEPS = 2500
VIEWS = 6
LEAST_SIDE_PIXELS = 14
MOST_UNSEEN = 1000
NOTES = (
    "Every view is a changed copy of one photo of its organ: shifted, turned, blurred, partly "
    "hidden, and with its background moved. The scores are on such views of organs from held-out "
    "photos, not on video. Some boxes, flowers among them, are model-labelled."
)

# Each pixel's distance from the middle of a crop, where its box's sides are at 1.
RADIUS = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, SIDE, dtype=np.float32)] * 2))


def surroundings(image, box):
    """Twice a box's width and height, so that the box is the middle SIDE pixels."""
    size = np.maximum(2 * geometry.sides(box), 2).astype(int).tolist()
    patch = cv2.getRectSubPix(image, size, geometry.centres(box).tolist())
    return shrink(patch, (2 * SIDE, 2 * SIDE))


def view(patch, elsewhere, rng):
    matrix = cv2.getRotationMatrix2D((SIDE, SIDE), rng.normal(0, 4), np.exp(rng.normal(0, 0.04)))
    matrix[:, 2] += rng.normal(0, 0.03 * SIDE, 2) - SIDE / 2
    organ = cv2.warpAffine(patch, matrix, (SIDE, SIDE))
    matrix[:, 2] += rng.normal(0, 0.06 * SIDE, 2)  # what lies behind moves by parallax
    behind = cv2.warpAffine(patch, matrix, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)
    crop = blend(organ, behind, (6 * (1.1 - RADIUS)).clip(0, 1))
    if rng.random() < 0.3:
        crop = blend(elsewhere, crop, leaf_shape(rng))
    if rng.random() < 0.4:
        length = int(rng.integers(2, SIDE // 5))
        crop = cv2.blur(crop, (length, 1) if rng.random() < 0.7 else (1, length))
    if rng.random() < 0.5:
        side = int(rng.integers(16, SIDE))
        quality = cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 95))
        _, data = cv2.imencode(".jpg", shrink(crop, (side, side)), quality)
        crop = cv2.resize(cv2.imdecode(data, cv2.IMREAD_COLOR), (SIDE, SIDE))
    return crop


def leaf_shape(rng):
    """An ellipse that reaches in from the edge."""
    angle = rng.uniform(0, 2 * np.pi)
    middle = SIDE * (0.5 + 0.5 * np.array([np.cos(angle), np.sin(angle)]))
    shape = middle.tolist(), (SIDE * rng.uniform(0.2, 1, 2)).tolist(), rng.uniform(0, 180)
    return cv2.blur(cv2.ellipse(np.zeros_like(RADIUS), shape, 1, cv2.FILLED), (3, 3))


def blend(top, bottom, opacity):
    return cv2.blendLinear(top, bottom, opacity, 1 - opacity)


def identities_of(photo, rng):
    image = read_photo(photo.path)
    for organ in photo.organs:
        sides = geometry.sides(organ.box)
        if organ.stage != DOUBTFUL and sides.min() >= LEAST_SIDE_PIXELS:
            patch = surroundings(image, organ.box)
            anywhere = geometry.from_centres(rng.random(2) * photo.size, sides / 2)
            elsewhere = shrink(surroundings(image, anywhere), (SIDE, SIDE))
            yield np.stack([view(patch, elsewhere, rng) for _ in range(VIEWS)])


def main(folder, out):
    rng = np.random.default_rng(0)
    photos = read_sources(folder, outlines={})
    seen, unseen = [], []
    for photo in photos:
        (unseen if photo.held_out else seen).extend(identities_of(photo, rng))
    unseen = [unseen[index] for index in rng.permutation(len(unseen))[:MOST_UNSEEN]]
    trained_on = [photo.source for photo in photos if not photo.held_out]
    credits = [
        Credit(name=name, photos=trained_on.count(name), credit=source.credit)
        for name, source in SOURCES.items()
    ]
    card = {"training_data": credits, "licence": "Apache-2.0", "notes": NOTES}
    with progress_bars() as progress:
        trained = fit_appearance(seen, unseen, Path(out), STEPS, None, 0, card, progress)
    print(trained.model_dump_json(indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
