"""Telling whether a model was trained on a photo, even after it was renamed or saved again."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from croptally.core.card import ModelCard
from croptally.core.labels import LabelledPhoto
from croptally.core.progress import Progress, silent
from croptally.datasets.parallel import map_photos
from croptally.media.photos import read_photo

FINGERPRINTS_KEY = "croptally.photos"  # in a model's metadata, parted by spaces
MOST_DIFFERING_BITS = 10  # of 128


def fingerprints(photos: Sequence[Path], progress: Progress = silent) -> list[str]:
    """Difference hashes: whether a 9×9 thumbnail brightens across, and down, at each place."""

    def take(photo: Path) -> str:
        grey = cv2.cvtColor(read_photo(photo, 128), cv2.COLOR_RGB2GRAY).astype(np.float32)
        small = cv2.resize(grey, (9, 9), interpolation=cv2.INTER_AREA)
        brighter = [small[:-1, 1:] > small[:-1, :-1], small[1:, :-1] > small[:-1, :-1]]
        return np.packbits(brighter).tobytes().hex()

    return map_photos(take, photos, "Recognising photos", progress)


def stored_fingerprints(model: Path) -> list[str]:
    import onnx

    entries = onnx.load(model, format="protobuf", load_external_data=False).metadata_props
    return {entry.key: entry.value for entry in entries}.get(FINGERPRINTS_KEY, "").split()


def seen_warnings(model: Path, card: ModelCard, scored: Sequence[LabelledPhoto]) -> list[str]:
    """A training set whose photos left no fingerprints can be told only by its name."""
    if stored := stored_fingerprints(model):
        known, asked = map(_as_bits, (stored, fingerprints([photo.path for photo in scored])))
        seen = sum(
            np.bitwise_count(known ^ own).sum(1).min() <= MOST_DIFFERING_BITS for own in asked
        )
        if seen:
            return [
                f"'{card.name}' was trained on {seen} of the {len(scored)} scored photos, or on "
                "near copies, so scores are higher than on new photos"
            ]
    credited = {credit.name for credit in card.training_data if not credit.fingerprinted}
    return [
        f"'{card.name}' was trained on a set named '{name}'; if these are its photos, scores are "
        "higher than on new ones"
        for name in sorted(credited & {photo.source for photo in scored})
    ]


def _as_bits(prints: Sequence[str]) -> np.ndarray:
    return np.frombuffer(bytes.fromhex("".join(prints)), np.uint64).reshape(-1, 2)
