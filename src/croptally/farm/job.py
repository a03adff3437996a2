"""What a farm's worker does with one filming."""

import shutil
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from croptally.core.errors import CroptallyError, describe
from croptally.core.progress import Progress, silent
from croptally.counting.counter import load_detector
from croptally.counting.footage import count
from croptally.counting.settings import CountSettings
from croptally.detection.catalogue import AUTO
from croptally.detection.detector import Detector
from croptally.farm.following import Facts, follow
from croptally.runs import layout
from croptally.runs.run import Run, is_run, read_result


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
    videos: tuple[Path, ...]
    facts: Facts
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


def perform(task: Task, progress: Progress = silent) -> Outcome:
    name = task.folder.name
    try:
        kept = _keep_earlier(task)
        follow(_count(task, progress), task.facts)
    except (CroptallyError, OSError) as error:
        return Outcome(name, describe(error).encode(errors="replace").decode())
    except Exception as error:  # our own fault, but the other videos need not suffer for it
        return Outcome(name, f"croptally failed on it ({error!r})")
    return Outcome(name, counted=True, replaced=kept)


def _keep_earlier(task: Task) -> Path | None:
    if task.overwrite or not is_run(task.folder):
        return None
    earlier = read_result(task.folder)
    if earlier.fingerprint == task.fingerprint:
        return None
    stamp = f"{earlier.created:%Y%m%d-%H%M%S}-{earlier.fingerprint[-6:]}"
    kept = task.folder.parent / layout.REPLACED / f"{task.folder.name}-{stamp}"
    return shutil.copytree(task.folder, kept, dirs_exist_ok=True)


def _count(task: Task, progress: Progress) -> Run:
    is_chosen = task.model.source != AUTO
    return count(
        task.videos if task.videos[1:] else task.videos[0],
        detector(task.model, task.settings, task.threads) if is_chosen else AUTO,
        out=task.folder,
        overwrite=True,
        video=task.annotate,
        fps=task.fps,
        row_length=task.facts.metres,
        threads=task.threads,
        fingerprint=task.fingerprint,
        must_fit=task.must_fit,
        settings=task.settings,
        progress=progress,
    )


@lru_cache(maxsize=4)
def detector(model: Model, settings: CountSettings, threads: int | None) -> Detector:
    """Kept by the worker, so that no start-up is paid per video."""
    return load_detector(model.source, settings, threads)
