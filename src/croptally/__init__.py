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
    "correct": "api.review",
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
    from croptally.api.calibration import calibrate as calibrate
    from croptally.api.calibration import estimate_yield as estimate_yield
    from croptally.api.counter import Counter as Counter
    from croptally.api.counting import count as count
    from croptally.api.evaluation import evaluate as evaluate
    from croptally.api.farm import count_farm as count_farm
    from croptally.api.frames import take_frames as take_frames
    from croptally.api.labels import check as check
    from croptally.api.live import count_live as count_live
    from croptally.api.methods import CountSettings as CountSettings
    from croptally.api.photos import detect as detect
    from croptally.api.review import correct as correct
    from croptally.api.training import train as train
    from croptally.core.detections import Detections as Detections
    from croptally.core.errors import CroptallyError as CroptallyError
    from croptally.datasets.combine import load_datasets as load_datasets
    from croptally.detection.detector import Detector as Detector
    from croptally.runs.run import open_run as open_run


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'croptally' has no attribute '{name}'")
    return getattr(import_module(f"croptally.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
