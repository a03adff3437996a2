"""Decoding ahead of the caller, on other threads."""

from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from operator import call

from croptally.core.boxes import Size
from croptally.core.cores import usable_cores

_MAX_FRAMES_AHEAD = 24  # more than lie between two keyframes, so that decoding goes on during one
_MAX_BYTES_AHEAD = 144 * 2**20
_MAX_THREADS = 8  # each holds frames in memory, and more than this only wait for the counting


def decoder_threads() -> int:
    """One more than the cores, since each frame waits in part for the one before."""
    return min(usable_cores() + 1, _MAX_THREADS)


def work_ahead[Result](
    jobs: Iterable[Callable[[], Result]], workers: int, size: Size
) -> Generator[Result]:
    """The jobs' results in order, with few frames of this size waiting. Close it to stop early."""
    depth = max(2, min(_MAX_FRAMES_AHEAD, _MAX_BYTES_AHEAD // (3 * size[0] * size[1])))
    pool = ThreadPoolExecutor(workers, "croptally-decoder")
    try:
        yield from pool.map(call, jobs, buffersize=depth)
    finally:
        pool.shutdown(cancel_futures=True)
