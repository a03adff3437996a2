"""An endless stream of training batches: views of composed scenes, each in its own light."""

from collections import deque

import cv2
import numpy as np
import torch
from torch.utils import data

from croptally.core import boxes as geometry
from croptally.simulation import photos as simulation
from croptally.simulation.tomato import STAGES as SIMULATED_STAGES
from croptally.training.losses.targets import IGNORED, PADDING, Targets
from recipes.chance import between, pick, weighted
from recipes.light import film

# A scene costs as much to compose as a view costs to learn from, so each is seen a few times.
VIEWS_PER_SCENE, LEAST_SCENES, MOST_SCENES = 8, 150, 800
HARSH_SHARE = 0.38
# Batches take these turns: so many views, of this side, at up to this zoom.
SHAPES = ((16, 256, 1.15), (10, 320, 1.5), (16, 256, 1.15), (8, 384, 1.8))
LEAST_SHARE_SHOWING = 0.3
LEAST_SIDE_PIXELS, LEAST_SIDE_BLURS = 6, 9
LEAST_CONTRAST = 4.0  # the deviation of the levels in a box, below which nothing can be seen


class Views(data.IterableDataset):
    """`recipe` is a crops.Recipe. An organ that is doubtful, or of no stage of its, is ignored."""

    def __init__(self, composer, recipe, seed, batch_scale=1):
        self.composer, self.recipe, self.seed = composer, recipe, seed
        self.shapes = [(count * batch_scale, side, zoom) for count, side, zoom in SHAPES]

    def __iter__(self):
        cv2.setNumThreads(0)
        worker = data.get_worker_info()
        rng = np.random.default_rng((*self.seed, worker.id if worker else 0))
        scenes = deque((self._scene(rng) for _ in range(LEAST_SCENES)), MOST_SCENES)
        while True:
            for count, side, zoom in self.shapes:
                scenes.extend(self._scene(rng) for _ in range(count // VIEWS_PER_SCENE))
                # Newer scenes come up more often, so that all are seen about equally.
                chosen = [scenes[int(len(scenes) * rng.random() ** 0.5)] for _ in range(count)]
                yield self._batch([view(scene, side, zoom, rng) for scene in chosen])

    def _scene(self, rng):
        if rng.random() < self.recipe.simulated:
            image, boxes, names = _simulate(int(rng.integers(2**31)))
        else:
            mixes = self.recipe.mixes
            mix, _ = mixes[weighted(rng, {place: each[1] for place, each in enumerate(mixes)})]
            image, boxes, names = self.composer.compose(mix, rng)
        known = self.recipe.stages
        stages = [known.index(name) if name in known else IGNORED for name in names]
        return image, boxes, np.array(stages, np.int64)

    def _batch(self, views):
        most = max(1, *(len(boxes) for _, boxes, _ in views))
        boxes = np.zeros((len(views), most, 4), np.float32)
        stages = np.full((len(views), most), PADDING, np.int64)
        for row, (_, own_boxes, own_stages) in enumerate(views):
            boxes[row, : len(own_boxes)], stages[row, : len(own_boxes)] = own_boxes, own_stages
        labelled = np.ones((len(views), len(self.recipe.stages)), bool)
        images = np.stack([image for image, _, _ in views])
        return torch.from_numpy(images), Targets(*map(torch.from_numpy, (boxes, stages, labelled)))


def view(scene, side, most_zoom, rng):
    """A square of a scene as filmed, its boxes and their stages."""
    image, boxes, stages = scene
    whole = np.array(image.shape[1::-1])
    stretch = between(rng, 0.9, 1.11)
    window = side / between(rng, side / whole.min(), most_zoom) * np.array([stretch, 1 / stretch])
    window = np.minimum(window.astype(int), whole)
    corner = (whole - window) * rng.random(2)
    if len(boxes) and rng.random() < 0.5:
        corner = geometry.centres(pick(rng, boxes)) - window * rng.uniform(0.2, 0.8, 2)
    left, top = corner = corner.clip(0, whole - window).astype(int)
    image = cv2.resize(image[top : top + window[1], left : left + window[0]], (side, side))
    boxes = (boxes - np.tile(corner, 2)) * np.tile(side / window, 2)
    if rng.random() < 0.5:
        image, boxes = (
            cv2.flip(image, 1),
            boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (side, 0, side, 0),
        )
    if rng.random() < 0.1:
        image, boxes = cv2.transpose(image), boxes[:, [1, 0, 3, 2]]
    image, blur = film(image, rng.random() < HARSH_SHARE, rng)

    shown = boxes.clip(0, side)
    keep = geometry.sides(shown).min(-1) >= 1
    boxes, shown, stages = boxes[keep], shown[keep], stages[keep]
    patches = (image[y : y2 + 1, x : x2 + 1] for x, y, x2, y2 in shown.astype(int))
    contrasts = np.array([cv2.meanStdDev(patch)[1].max() for patch in patches])
    areas = geometry.areas(shown)
    plain = (
        (areas >= LEAST_SHARE_SHOWING * geometry.areas(boxes))
        & (np.sqrt(areas) >= max(LEAST_SIDE_PIXELS, LEAST_SIDE_BLURS * blur))
        & (contrasts >= LEAST_CONTRAST)
    )
    return image, shown, np.where(plain, stages, IGNORED)


def _simulate(seed):
    if seed % 2:  # a crop that no bundled model knows
        (shot,) = simulation.photos("cabbage", 1, seed=seed)
        return shot.pixels, geometry.as_boxes([]), []
    (shot,) = simulation.photos("tomato", 1, seed=seed)
    truth, names = shot.truth, SIMULATED_STAGES
    plain = truth.visibility >= simulation.MIN_LABEL_VISIBILITY
    stages = [
        names[stage] if seen else None for stage, seen in zip(truth.stages, plain, strict=True)
    ]
    return shot.pixels, truth.boxes, stages
