"""From corrections to a better model, and to a new count."""

import tempfile
from pathlib import Path

from croptally.core.errors import InputError
from croptally.core.progress import Progress, silent
from croptally.counting.footage import count
from croptally.counting.settings import CountSettings
from croptally.detection.catalogue import DEFAULT_DETECTOR
from croptally.review.frames import Folders, export_frames
from croptally.review.session import is_labelling
from croptally.runs.run import Run, read_result
from croptally.training.train import Trained, train, training_settings

DEFAULT_MINUTES = 3.0


def fine_tune(
    runs: Folders,
    out: str | Path,
    *,
    start_from: str | Path | None = DEFAULT_DETECTOR,
    minutes: float = DEFAULT_MINUTES,
    name: str | None = None,
    progress: Progress = silent,
) -> Trained:
    """Train on the runs' reviewed frames, and leave `model.onnx` in `out`."""
    settings = training_settings(changes={"minutes": minutes})
    with tempfile.TemporaryDirectory() as scratch:
        frames = export_frames(runs, Path(scratch, "reviewed frames"), progress=progress).folder
        card = {"name": name} if name else None
        return train(frames, out, settings, start_from=start_from, card=card, progress=progress)


def recount(
    run: str | Path,
    model: str | Path,
    out: str | Path,
    *,
    footage: str | Path | None = None,
    progress: Progress = silent,
) -> Run:
    """Count a run's footage with another model and the same settings. The old run stays.

    `footage` says where the video is, if it has moved.
    """
    result = read_result(Path(run))
    footage = footage or result.footage.location
    if not (footage and Path(footage).exists()):
        raise InputError(f"{run}: its footage, {result.footage.name}, is not on this computer")
    settings = CountSettings()
    if not is_labelling(result):
        settings = CountSettings(**result.settings)
        # Thresholds belong to the old model, and given boxes are always used on every frame.
        every_frame = settings.map.every_frame and result.model is not None
        settings = settings.changed({"map.thresholds": (), "map.every_frame": every_frame})
    return count(
        footage, model, out=out, row_length=result.row_metres, settings=settings, progress=progress
    )
