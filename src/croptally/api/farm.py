"""Counting many videos into one table, on this machine or on a Dask cluster."""

import hashlib
import json
import multiprocessing
import os
import shutil
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Unpack

from croptally import __version__
from croptally.api.counter import load_detector
from croptally.api.counting import count
from croptally.api.farm_inputs import Video, plan_videos
from croptally.api.methods import Choices, CountSettings, choose_settings
from croptally.core.cores import usable_cores
from croptally.core.errors import CroptallyError, InputError, RunError, needs_extra
from croptally.core.progress import Progress, silent
from croptally.detection.catalogue import find_model
from croptally.detection.detector import Detector
from croptally.media.photos import list_photos
from croptally.report.overview import write_overview
from croptally.runs import layout
from croptally.runs.farm import Farm, FarmRow, check_farm_folder, write_farm
from croptally.runs.run import is_run, open_run

CONNECT_SECONDS = 10
TASK = "Counting videos"


@dataclass(frozen=True)
class _Job:
    """What is the same for every video. Paths are absolute, since workers may be elsewhere."""

    out: Path
    model: str | Path
    model_digest: str
    settings: CountSettings
    fps: float | None
    annotate: bool
    overwrite: bool
    threads: int | None = None


def count_farm(
    inputs: str | Path | Iterable[str | Path],
    out: str | Path,
    model: str | Path = "tomato",
    *,
    sheet: str | Path | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    video: bool = False,
    fps: float | None = None,
    row_length: float | None = None,
    ready: Sequence[str] = (),
    overwrite: bool = False,
    settings: CountSettings | None = None,
    progress: Progress = silent,
    **choices: Unpack[Choices],
) -> Farm:
    """Count each video into `out/<name>/`, then write one table and one overview page.

    A video that cannot be counted is listed with its problem, and the rest go on. Local workers
    are spawned processes, so a script calls this under `if __name__ == "__main__":`.
    """
    out = Path(out)
    check_farm_folder(out)
    settings = choose_settings(settings, **choices)
    stages = load_detector(model, settings, 1).card.stages
    if unknown := set(ready) - set(stages):
        raise InputError(f"'{unknown.pop()}' is not one of the stages: {', '.join(stages)}")
    paths = [Path(path) for path in ([inputs] if isinstance(inputs, str | Path) else inputs)]
    videos, unmatched = plan_videos(paths, out, Path(sheet) if sheet else None, row_length)
    job = _Job(
        out=out.resolve(),
        model=Path(model).resolve() if Path(model).is_file() else model,
        model_digest=_digest(find_model(each) for each in (model, settings.appearance) if each),
        settings=settings,
        fps=fps,
        annotate=video,
        overwrite=overwrite,
    )
    finished = _on_cluster(videos, job, cluster) if cluster else _locally(videos, job, workers)
    rows = {}
    progress(TASK, 0, len(videos))
    for row in finished:
        rows[row.name] = replace(row, ready=tuple(ready)) if ready else row
        progress(TASK, len(rows), len(videos))
    farm = Farm(out, stages, tuple(rows[each.listing.name] for each in videos), unmatched)
    write_farm(farm)
    write_overview(farm)
    return farm


def _locally(videos: list[Video], job: _Job, workers: int | None) -> Iterator[FarmRow]:
    workers = min(workers or usable_cores(), len(videos))
    if workers == 1:
        yield from (_count_one(video, job) for video in videos)
        return
    job = replace(job, threads=max(1, usable_cores() // workers))
    spawn = multiprocessing.get_context("spawn")
    waiting = {video.listing.name: video for video in videos}
    while waiting:
        try:
            with ProcessPoolExecutor(workers, spawn) as pool:
                for row in _spread(pool, list(waiting.values()), job):
                    del waiting[row.name]
                    yield row
        except BrokenProcessPool:
            # A worker died, and took the pool with it. Try the likely causes one at a time.
            for name in list(waiting)[:workers]:
                with ProcessPoolExecutor(1, spawn) as pool:
                    video = waiting.pop(name)
                    try:
                        yield pool.submit(_count_one, video, job).result()
                    except BrokenProcessPool:
                        yield replace(video.listing, problem="the process that counted it died")


def _on_cluster(videos: list[Video], job: _Job, address: str) -> Iterator[FarmRow]:
    with needs_extra("cluster"):
        from distributed import Client

    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there") from error
    with client:
        yield from _spread(client.get_executor(pure=False), videos, replace(job, threads=1))


def _spread(pool: Executor, videos: list[Video], job: _Job) -> Iterator[FarmRow]:
    futures = {pool.submit(_count_one, video, job): video for video in videos}
    try:
        for future in as_completed(futures):
            if (error := future.exception()) and not isinstance(error, BrokenProcessPool):
                yield replace(futures[future].listing, problem=f"its worker failed: {error!r}")
            else:
                yield future.result()
    finally:
        for future in futures:
            future.cancel()


def _count_one(video: Video, job: _Job) -> FarmRow:
    try:
        return _skip_or_count(video, job)
    except (CroptallyError, OSError) as error:
        return replace(video.listing, problem=str(error))


def _skip_or_count(video: Video, job: _Job) -> FarmRow:
    folder = job.out / video.listing.name
    fingerprint = _fingerprint(video, job)
    kept = None
    if is_run(folder):
        earlier = open_run(folder)
        if earlier.result.fingerprint == fingerprint:
            return replace(video.listing.with_run(earlier), skipped=True)
        if (folder / layout.CORRECTIONS).exists():
            raise RunError(f"{folder}: holds a corrected run of another video, model or setting")
        if not job.overwrite:
            name = f"{folder.name}-{earlier.result.created:%Y%m%d-%H%M%S}"
            kept = job.out / layout.REPLACED / name
            shutil.copytree(folder, kept, dirs_exist_ok=True)
    run = count(
        video.path,
        _detector(job, threading.get_ident()),
        out=folder,
        overwrite=True,
        video=job.annotate,
        fps=job.fps,
        row_length=video.listing.metres,
        threads=job.threads,
        fingerprint=fingerprint,
        settings=job.settings,
    )
    return replace(video.listing.with_run(run), replaced=kept)


@lru_cache(maxsize=os.cpu_count())
def _detector(job: _Job, thread: int) -> Detector:
    """One for each worker thread, so that no start-up is paid per video."""
    return load_detector(job.model, job.settings, job.threads)


def _fingerprint(video: Video, job: _Job) -> str:
    if not video.path.exists():
        raise InputError(f"{video.path}: no such file")
    footage = _digest(list_photos(video.path) if video.path.is_dir() else [video.path])
    parts = footage, job.model_digest, asdict(job.settings), job.fps, job.annotate
    text = json.dumps([*parts, video.listing.metres, __version__])
    return hashlib.sha256(text.encode()).hexdigest()


def _digest(files: Iterable[Path]) -> str:
    whole = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()
