"""The bundled models, and the networks that can be trained."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from croptally.core.architectures import ARCHITECTURES
from croptally.detection.catalogue import bundled_detectors
from croptally.detection.detector import Detector

FORMAT = 1


def list_models(models: Iterable[str | Path] = ()) -> dict[str, Any]:
    """Cards by name, of the given models or else the bundled ones. Ready for JSON."""
    cards = {}
    for model in list(models) or bundled_detectors():
        detector = Detector(model, threads=1)
        size = detector.path.stat().st_size
        cards[str(model)] = detector.card.model_dump(mode="json") | {"bytes": size}
    architectures = {name: asdict(each) for name, each in ARCHITECTURES.items()}
    return {"format": FORMAT, "models": cards, "architectures": architectures}
