"""Sharing a farm's tasks among this machine's cores, or a Dask cluster's."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from ctypes import c_bool
from dataclasses import replace

import cv2

from croptally.core.cores import usable_cores
from croptally.core.errors import InputError, needs_extra
from croptally.farm.job import Outcome, Task, perform

CONNECT_SECONDS = 10

_stopping: c_bool  # in a worker: memory that it shares with its parent


def locally(tasks: list[Task], workers: int | None) -> Generator[Outcome]:
    workers = min(workers or usable_cores(), len(tasks))
    if workers <= 1:
        yield from map(perform, tasks)
        return
    threads = max(1, usable_cores() // workers)
    spawn = multiprocessing.get_context("spawn")
    waiting = [replace(task, threads=threads) for task in reversed(tasks)]
    # A pool for each worker, so that a video that crashes its process takes no other with it.
    running: dict[Future[Outcome], tuple[Task, ProcessPoolExecutor]] = {}
    stopping = spawn.RawValue(c_bool)  # an Event has a lock, which a worker could die holding
    with ExitStack() as pools, ExitStack() as first:
        first.callback(setattr, stopping, "value", True)

        def new_pool() -> ProcessPoolExecutor:
            pool = ProcessPoolExecutor(1, spawn, _prepare_worker, (threads, stopping))
            return pools.enter_context(pool)

        def start(task: Task, pool: ProcessPoolExecutor) -> None:
            try:
                running[pool.submit(perform, task, _check_stopping)] = task, pool
            except BrokenProcessPool:
                start(task, new_pool())

        for _ in range(workers):
            start(waiting.pop(), new_pool())
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                task, pool = running.pop(future)
                if waiting:
                    start(waiting.pop(), pool)
                if isinstance(future.exception(), BrokenProcessPool):
                    yield Outcome(task.folder.name, "the process that counted it died")
                else:
                    yield future.result()


def _prepare_worker(threads: int, stopping: c_bool) -> None:
    global _stopping
    _stopping = stopping

    def leave_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    cv2.setNumThreads(threads)


def _check_stopping(task: str, done: float, total: float | None) -> None:
    """End a count between frames. Ctrl-C itself could strike within a lock or a finaliser."""
    if _stopping.value:
        raise KeyboardInterrupt


def on_cluster(tasks: list[Task], address: str) -> Generator[Outcome]:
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
        futures = {client.submit(perform, replace(t, threads=1), pure=False): t for t in tasks}
        for future in as_completed(futures, loop=client.loop):
            try:
                outcome = future.result()
            except CancelledError as error:
                raise InputError(
                    f"{address}: the scheduler was lost; count again to go on from here"
                ) from error
            except Exception as error:  # a worker without croptally, or one that kept dying
                outcome = Outcome(futures[future].folder.name, f"its worker failed ({error!r})")
            yield outcome
