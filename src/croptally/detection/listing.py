"""The bundled models, and the networks that can be trained."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from croptally.core.architectures import ARCHITECTURES
from croptally.detection.catalogue import bundled_detectors
from croptally.detection.detector import Detector

FORMAT = 1


def list_models(models: Iterable[str | Path] = (), parameters: bool = False) -> dict[str, Any]:
    """Cards by name, of the given models or else the bundled ones. Ready for JSON.

    `parameters` builds each architecture for three stages to count them, if torch is installed.
    """
    cards = {}
    for model in list(models) or bundled_detectors():
        detector = Detector(model, threads=1)
        size = detector.path.stat().st_size
        cards[str(model)] = detector.card.model_dump(mode="json") | {"bytes": size}
    counts = {}
    if parameters:
        with suppress(ModuleNotFoundError):
            from croptally.nets.architectures import build, count_parameters

            counts = {name: count_parameters(build(name, 3)) for name in ARCHITECTURES}
    architectures = {
        name: {"parameters": counts.get(name), "description": each.description}
        for name, each in ARCHITECTURES.items()
    }
    return {"format": FORMAT, "models": cards, "architectures": architectures}
