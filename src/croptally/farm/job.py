"""What a farm's worker does with one video: count it, unless that has been done."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from croptally.core.errors import CroptallyError, InputError, RunError, describe
from croptally.core.files import write_text
from croptally.counting.counter import load_detector
from croptally.counting.footage import count
from croptally.counting.settings import CountSettings
from croptally.detection.catalogue import bundled_detectors, find_model
from croptally.detection.detector import Detector
from croptally.farm.inputs import Video
from croptally.farm.table import FarmRow
from croptally.media.frame_folder import list_frames
from croptally.review.session import rebuild
from croptally.runs import layout
from croptally.runs.harvest import read_harvest
from croptally.runs.run import Run, is_run, open_run


@dataclass(frozen=True)
class Job:
    """What is the same for every video. Paths are absolute, since workers may be elsewhere."""

    out: Path
    model: str | Path
    model_digest: str
    stages: tuple[str, ...]
    ready: tuple[str, ...]
    settings: CountSettings
    fps: float | None
    annotate: bool
    overwrite: bool
    threads: int | None = None

    @classmethod
    def of(
        cls,
        out: Path,
        model: str | Path,
        settings: CountSettings,
        ready: Sequence[str],
        **rest: Any,
    ) -> Self:
        """Refuses a bad model here, once, and not for every video."""
        stages = load_detector(model, settings, 1).card.stages
        wanted = {name.strip().casefold() for name in ready}
        if unknown := wanted - {stage.casefold() for stage in stages}:
            raise InputError(f"'{min(unknown)}' is not one of the stages: {', '.join(stages)}")
        files = [find_model(each).resolve() for each in (model, settings.appearance) if each]
        if settings.appearance:
            settings = settings.changed({"appearance": str(files[-1])})
        return cls(
            out=out.resolve(),
            model=model if model in bundled_detectors() else files[0],
            model_digest=_digest(files),
            stages=stages,
            ready=tuple(stage for stage in stages if stage.casefold() in wanted),
            settings=settings,
            **rest,
        )


def count_video(video: Video, job: Job) -> FarmRow:
    try:
        return _skip_or_count(video, job)
    except (CroptallyError, OSError) as error:
        return video.failed(describe(error))
    except Exception as error:  # our own fault, but the other videos need not suffer for it
        return video.failed(f"croptally failed on it ({error!r})")


def _skip_or_count(video: Video, job: Job) -> FarmRow:
    folder = job.out / video.listing.name
    fingerprint = _fingerprint(video, job)
    kept = None
    if is_run(folder):
        earlier = open_run(folder)
        corrected = (folder / layout.CORRECTIONS).exists()
        if earlier.result.fingerprint == fingerprint:
            if corrected or not job.annotate or (folder / layout.VIDEO).exists():
                return replace(_listed(video, earlier, job), skipped=True)
        elif corrected:
            raise RunError(f"{folder}: holds a corrected run of another video, model or setting")
        elif not job.overwrite:
            kept = job.out / layout.REPLACED / f"{folder.name}-{_stamp(earlier)}"
            shutil.copytree(folder, kept, dirs_exist_ok=True)
    run = count(
        video.path,
        _detector(job),
        out=folder,
        overwrite=True,
        video=job.annotate,
        fps=job.fps,
        row_length=video.listing.metres,
        threads=job.threads,
        fingerprint=fingerprint,
        settings=job.settings,
    )
    return replace(_listed(video, run, job), replaced=kept)


def _listed(video: Video, run: Run, job: Job) -> FarmRow:
    """A new length or new ready stages change a run's files, but need no new count."""
    metres = video.listing.metres or run.result.row_metres
    remeasured = metres != run.result.row_metres
    if remeasured:
        result = run.result.model_copy(update={"row_metres": metres})
        write_text(run.folder / layout.RESULT, result.model_dump_json())
    if remeasured or (job.ready and job.ready != read_harvest(run).stages):
        run = rebuild(run.folder, job.ready)
    return video.listing.with_run(run)


@lru_cache(maxsize=1)
def _detector(job: Job) -> Detector:
    """Kept by the worker, so that no start-up is paid per video."""
    return load_detector(job.model, job.settings, job.threads)


def _stamp(run: Run) -> str:
    return f"{run.result.created:%Y%m%d-%H%M%S}-{run.result.fingerprint[:6]}".rstrip("-")


def _fingerprint(video: Video, job: Job) -> str:
    """By content, since copying a farm to another disk changes paths and times."""
    if not video.path.exists():
        raise InputError(f"{video.path}: no such file")
    footage = _digest(list_frames(video.path) if video.path.is_dir() else [video.path])
    settings = job.settings.model_dump() | {"appearance": None}  # the digest has its content
    text = json.dumps([footage, job.model_digest, settings, job.fps])
    return hashlib.sha256(text.encode()).hexdigest()


def _digest(files: Iterable[Path]) -> str:
    whole = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()
