"""Working through many photos on every core. Decoders and ONNX Runtime release the GIL."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from croptally.core.cores import usable_cores
from croptally.core.progress import Progress

MAX_WORKERS = 8  # each holds a decoded photo


def threads_each(items: int) -> int:
    """The cores that are left for each worker's own use."""
    return max(1, usable_cores() // max(1, min(items, MAX_WORKERS)))


def map_photos[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], task: str, progress: Progress
) -> list[Result]:
    results = []
    pool = ThreadPoolExecutor(min(usable_cores(), MAX_WORKERS))
    try:
        for result in pool.map(work, items):
            results.append(result)
            progress(task, len(results), len(items))
    finally:
        pool.shutdown(cancel_futures=True)
    return results
