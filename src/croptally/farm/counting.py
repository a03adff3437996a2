"""Counting many videos into one table, on this machine or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    CancelledError,
    Future,
    ProcessPoolExecutor,
    wait,
)
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import cv2

from croptally.core.cores import usable_cores
from croptally.core.errors import InputError, needs_extra
from croptally.core.progress import Progress, silent
from croptally.counting.settings import Choices, CountSettings, choose_settings, showing_choices
from croptally.detection.catalogue import DEFAULT_DETECTOR
from croptally.farm.inputs import Video, plan_videos
from croptally.farm.job import Job, count_video
from croptally.farm.overview import write_overview
from croptally.farm.table import Farm, FarmRow, check_farm_folder, keep_earlier_table, write_farm

CONNECT_SECONDS = 10
TASK = "Counting videos"


@showing_choices
def count_farm(
    inputs: str | Path | Iterable[str | Path],
    out: str | Path,
    model: str | Path = DEFAULT_DETECTOR,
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
    paths = [Path(path) for path in ([inputs] if isinstance(inputs, str | Path) else inputs)]
    videos, unused = plan_videos(paths, out, Path(sheet) if sheet else None, row_length)
    settings = choose_settings(settings, **choices)
    job = Job.of(out, model, settings, ready, fps=fps, annotate=video, overwrite=overwrite)
    if cluster:
        finished = _on_cluster(videos, job, cluster)
    else:
        finished = _locally(videos, job, min(workers or usable_cores(), len(videos)))
    rows = {}
    progress(TASK, 0, len(videos))
    with closing(finished):
        for row in finished:
            rows[row.name] = row
            progress(TASK, len(rows), len(videos))
    listed = tuple(rows[each.listing.name] for each in videos)
    if all(row.problem for row in listed):
        raise InputError(listed[0].problem + "; no other video was counted" * (len(listed) > 1))
    counted = [row.name for row in listed if not row.problem]
    farm = Farm(out, job.stages, listed, unused, keep_earlier_table(out, counted))
    write_farm(farm)
    write_overview(farm)
    return farm


def _locally(videos: list[Video], job: Job, workers: int) -> Generator[FarmRow]:
    if workers == 1:
        yield from (count_video(video, job) for video in videos)
        return
    threads = max(1, usable_cores() // workers)
    job = replace(job, threads=threads)
    spawn = multiprocessing.get_context("spawn")
    waiting = videos[::-1]
    # A pool for each worker, so that a video that crashes its process takes no other with it.
    running: dict[Future[FarmRow], tuple[Video, ProcessPoolExecutor]] = {}
    with ExitStack() as pools:

        def new_pool() -> ProcessPoolExecutor:
            return pools.enter_context(ProcessPoolExecutor(1, spawn, _prepare_worker, (threads,)))

        def start(video: Video, pool: ProcessPoolExecutor) -> None:
            try:
                running[pool.submit(_count_until_interrupted, video, job)] = video, pool
            except BrokenProcessPool:
                start(video, new_pool())

        for _ in range(workers):
            start(waiting.pop(), new_pool())
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                video, pool = running.pop(future)
                if waiting:
                    start(waiting.pop(), pool)
                died = isinstance(future.exception(), BrokenProcessPool)
                yield video.failed("the process that counted it died") if died else future.result()


def _prepare_worker(threads: int) -> None:
    def leave_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    cv2.setNumThreads(threads)


def _count_until_interrupted(video: Video, job: Job) -> FarmRow:
    """Ctrl-C ends a count, which tidies its folder. An idle worker would print a traceback."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return count_video(video, job)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def _on_cluster(videos: list[Video], job: Job, address: str) -> Generator[FarmRow]:
    with needs_extra("cluster"):
        from distributed import Client, Security, as_completed
        from distributed.comm import resolve_address

    # The address is checked first, since a Client that cannot even try it hangs as it closes.
    if address.startswith("tls:") and not Security().get_connection_args("client")["ssl_context"]:
        raise InputError(f"{address}: set distributed.comm.tls in Dask's configuration first")
    try:
        resolve_address(address)
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{address}: no Dask scheduler answers there; give its tcp://HOST:PORT"
        ) from error
    with client:
        # Each task is one of a worker's threads. Dask gives a dead worker's tasks to the others.
        job = replace(job, threads=1)
        futures = {client.submit(count_video, each, job, pure=False): each for each in videos}
        for future in as_completed(futures, loop=client.loop):
            try:
                row = future.result()
            except CancelledError as error:
                raise InputError(
                    f"{address}: the scheduler was lost; count again to go on from here"
                ) from error
            except Exception as error:  # a worker without croptally, or one that kept dying
                row = futures[future].failed(f"its worker failed ({error!r})")
            yield row
