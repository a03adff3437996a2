"""A crop's training set: composed scenes, a few simulated frames, and held-out photos."""

import multiprocessing
from collections import Counter

import cv2
import numpy as np

from croptally.core.boxes import as_boxes
from croptally.core.labels import Dataset, LabelledPhoto
from croptally.media.photos import encode_jpeg
from croptally.simulation import photos as simulation
from croptally.simulation.tomato import STAGES as SIMULATED_STAGES
from recipes.scenes import Composer
from recipes.sources import bounds

_maker = None  # each worker process has its own


def build(crop, photos, folder, scenes, processes):
    """Write the pictures into a folder. The same arguments give the same set."""
    folder.mkdir(parents=True, exist_ok=True)
    jobs = [("composed", index) for index in range(scenes)]
    jobs += [("simulated", index) for index in range(round(scenes * crop.simulated))]
    maker = _Maker(crop, photos, folder)
    with multiprocessing.Pool(processes, _adopt, (maker,)) as pool:
        made = pool.map(_make, jobs, chunksize=16)
    return Dataset(crop.stages, (*made, *held_out(crop, photos)))


def held_out(crop, photos):
    """The crop's photos that no scene draws on, with each box drawn in to its outline."""
    return [
        _labelled(
            crop,
            photo.path,
            photo.size,
            as_boxes([bounds(each.outline) if each.outline else each.box for each in photo.organs]),
            [organ.stage for organ in photo.organs],
            "valid",
            photo.source,
        )
        for photo in photos
        if photo.held_out and photo.source in crop.scored_on
    ]


def photos_used(crop, photos):
    """By set, how many photos the scenes draw on."""
    counts = Counter(photo.source for photo in photos if not photo.held_out)
    return {source: counts[source] for source in crop.mix.backgrounds}


class _Maker:
    def __init__(self, crop, photos, folder):
        self.crop, self.folder = crop, folder
        used = [photo for photo in photos if photo.source in crop.mix.backgrounds]
        self.composer = Composer([photo for photo in used if not photo.held_out], crop.mix)

    def __call__(self, source, index):
        rng = np.random.default_rng((index, 0))
        image, boxes, stages = (
            self.composer.compose(rng) if source == "composed" else _simulate(index)
        )
        path = self.folder / f"{source}-{index}.jpg"
        path.write_bytes(encode_jpeg(image, int(rng.integers(70, 96))))
        return _labelled(self.crop, path, image.shape[1::-1], boxes, stages, "train", source)


def _adopt(maker):
    global _maker
    _maker = maker
    cv2.setNumThreads(0)


def _make(job):
    return _maker(*job)


def _simulate(seed):
    (shot,) = simulation.photos("tomato", 1, seed=seed)
    truth, names = shot.truth, SIMULATED_STAGES
    plain = truth.visibility >= simulation.MIN_LABEL_VISIBILITY
    stages = [
        names[stage] if seen else None for stage, seen in zip(truth.stages, plain, strict=True)
    ]
    return shot.pixels, truth.boxes, stages


def _labelled(crop, path, size, boxes, names, split, source):
    """An organ that is doubtful, or of another crop, is ignored in training."""
    stages = np.array(
        [crop.stages.index(name) if name in crop.stages else -1 for name in names], int
    )
    every = frozenset(range(len(crop.stages)))
    return LabelledPhoto(path, size, boxes, stages.clip(0), stages < 0, every, split, source)
