"""Count flowers, buds and fruit by stage of maturity from a video of a crop row."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from croptally.core.version import VERSION

__version__ = VERSION

# Each name is imported on first use, so that the command line starts quickly.
_HOMES = {
    "Counter": "counting.counter",
    "CountSettings": "counting.methods",
    "CroptallyError": "core.errors",
    "Detections": "core.detections",
    "Detector": "detection.detector",
    "calibrate": "farm.calibration",
    "check": "datasets.checking",
    "correct": "review.session",
    "count": "counting.footage",
    "count_farm": "farm.counting",
    "count_live": "counting.live",
    "detect": "detection.photos",
    "estimate_yield": "farm.calibration",
    "evaluate": "metrics.evaluation",
    "load_datasets": "datasets.combine",
    "open_run": "runs.run",
    "take_frames": "datasets.frames",
    "train": "training.train",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from croptally.core.detections import Detections as Detections
    from croptally.core.errors import CroptallyError as CroptallyError
    from croptally.counting.counter import Counter as Counter
    from croptally.counting.footage import count as count
    from croptally.counting.live import count_live as count_live
    from croptally.counting.methods import CountSettings as CountSettings
    from croptally.datasets.checking import check as check
    from croptally.datasets.combine import load_datasets as load_datasets
    from croptally.datasets.frames import take_frames as take_frames
    from croptally.detection.detector import Detector as Detector
    from croptally.detection.photos import detect as detect
    from croptally.farm.calibration import calibrate as calibrate
    from croptally.farm.calibration import estimate_yield as estimate_yield
    from croptally.farm.counting import count_farm as count_farm
    from croptally.metrics.evaluation import evaluate as evaluate
    from croptally.review.session import correct as correct
    from croptally.runs.run import open_run as open_run
    from croptally.training.train import train as train


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'croptally' has no attribute '{name}'")
    return getattr(import_module(f"croptally.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
