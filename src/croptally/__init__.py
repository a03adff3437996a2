"""Count flowers, buds and fruit by stage of maturity from a video of a crop row."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Each name is imported on first use, so that the command line starts quickly.
_HOMES = {
    "Counter": "api.counter",
    "CountSettings": "api.methods",
    "CroptallyError": "core.errors",
    "Detections": "core.detections",
    "Detector": "detection.detector",
    "calibrate": "api.calibration",
    "check": "api.labels",
    "count": "api.counting",
    "count_farm": "api.farm",
    "count_live": "api.live",
    "detect": "api.photos",
    "estimate_yield": "api.calibration",
    "evaluate": "api.evaluation",
    "load_datasets": "datasets.combine",
    "open_run": "runs.run",
    "take_frames": "api.frames",
    "train": "api.training",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from croptally.api.counter import Counter as Counter
    from croptally.api.counting import count as count


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'croptally' has no attribute '{name}'")
    return getattr(import_module(f"croptally.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
