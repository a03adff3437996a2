"""What a farm's worker does with one filming."""

import shutil
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from croptally.core.errors import CroptallyError, describe
from croptally.counting.counter import load_detector
from croptally.counting.footage import count
from croptally.counting.settings import CountSettings
from croptally.detection.catalogue import AUTO
from croptally.detection.detector import Detector
from croptally.farm.records import applied
from croptally.review.session import rebuild
from croptally.runs import layout
from croptally.runs.harvest import Harvest, read_harvest
from croptally.runs.run import Run, is_run, open_run, read_result
from croptally.runs.scale import remeasure


@dataclass(frozen=True)
class Model:
    source: str | Path  # a bundled model's name, an absolute path, or AUTO
    digest: str = ""  # of a model's file

    @property
    def key(self) -> str:
        return self.digest or str(self.source)


@dataclass(frozen=True)
class Task:
    """Paths are absolute, since workers may be elsewhere."""

    folder: Path
    videos: tuple[Path, ...]  # none where the run needs only a new length or harvest rule
    metres: float | None
    harvest: Harvest | None
    model: Model
    settings: CountSettings
    fingerprint: str
    fps: float | None
    annotate: bool
    overwrite: bool
    must_fit: bool  # the user did not name the model
    threads: int | None = None


@dataclass(frozen=True)
class Outcome:
    name: str
    problem: str = ""
    counted: bool = False
    replaced: Path | None = None  # where a different earlier count was put


def perform(task: Task) -> Outcome:
    name = task.folder.name
    try:
        kept = _keep_earlier(task) if task.videos else None
        _follow(_count(task) if task.videos else open_run(task.folder), task)
    except (CroptallyError, OSError) as error:
        return Outcome(name, describe(error).encode(errors="replace").decode())
    except Exception as error:  # our own fault, but the other videos need not suffer for it
        return Outcome(name, f"croptally failed on it ({error!r})")
    return Outcome(name, counted=bool(task.videos), replaced=kept)


def _keep_earlier(task: Task) -> Path | None:
    if task.overwrite or not is_run(task.folder):
        return None
    earlier = read_result(task.folder)
    if earlier.fingerprint == task.fingerprint:
        return None
    stamp = f"{earlier.created:%Y%m%d-%H%M%S}-{earlier.fingerprint[-6:]}"
    kept = task.folder.parent / layout.REPLACED / f"{task.folder.name}-{stamp}"
    return shutil.copytree(task.folder, kept, dirs_exist_ok=True)


def _count(task: Task) -> Run:
    is_chosen = task.model.source != AUTO
    return count(
        task.videos if task.videos[1:] else task.videos[0],
        detector(task.model, task.settings, task.threads) if is_chosen else AUTO,
        out=task.folder,
        overwrite=True,
        video=task.annotate,
        fps=task.fps,
        row_length=task.metres,
        threads=task.threads,
        fingerprint=task.fingerprint,
        must_fit=task.must_fit,
        settings=task.settings,
    )


def _follow(run: Run, task: Task) -> None:
    """A new length or harvest rule changes a run's files, but needs no new count."""
    remeasured = task.metres and task.metres != run.result.row_metres
    if remeasured:
        remeasure(run.folder, task.metres)
    own = read_harvest(run)
    rule = applied(task.harvest, run.stages, own)
    if rule != own:
        rebuild(run.folder, rule.stages, rule.share)
    elif remeasured:
        rebuild(run.folder)


@lru_cache(maxsize=4)
def detector(model: Model, settings: CountSettings, threads: int | None) -> Detector:
    """Kept by the worker, so that no start-up is paid per video."""
    return load_detector(model.source, settings, threads)
