"""What an organ looks like, as a vector, for telling neighbours apart."""

from pathlib import Path

import numpy as np

from croptally.core.appearance_card import APPEARANCE_KEY, AppearanceCard
from croptally.core.boxes import Array
from croptally.core.errors import ModelError
from croptally.core.frames import cut_out
from croptally.detection.catalogue import APPEARANCE, find_model
from croptally.detection.runtime import metadata, open_session, parse_card

BATCH = 128


class Embedder:
    """Runs a network from `image`, uint8 (batch, side, side, 3), to `embedding` (batch, length)."""

    def __init__(self, model: str | Path = APPEARANCE, threads: int | None = None) -> None:
        self.path = find_model(model)
        self._session = open_session(self.path, threads)
        card = metadata(self._session).get(APPEARANCE_KEY)
        self.card = parse_card(AppearanceCard, card, self.path) if card else None
        inputs = {node.name: node.shape for node in self._session.get_inputs()}
        outputs = {node.name: node.shape for node in self._session.get_outputs()}
        crop, vector = inputs.get("image", [])[1:], outputs.get("embedding", [])[1:]
        if len(crop) != 3 or len(vector) != 1 or not all(isinstance(n, int) for n in crop + vector):
            raise ModelError(f"{self.path}: not an appearance model")
        self.crop_size: tuple[int, int] = crop[1], crop[0]
        self.length: int = vector[0]

    def __call__(self, image: Array, boxes: Array) -> Array:
        """A float32 unit vector for each box, given in the RGB image's pixels."""
        vectors = np.empty((len(boxes), self.length), np.float32)
        for start in range(0, len(boxes), BATCH):
            crops = np.stack([cut_out(image, box, self.crop_size) for box in boxes[start:][:BATCH]])
            vectors[start:][:BATCH] = self._session.run(["embedding"], {"image": crops})[0]
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
