"""Long work in short pieces, so that a live count can take its frames between them."""

import time
from collections.abc import Callable, Generator, Iterator

type Paced[Value] = Generator[None, None, Value]  # yields wherever it may pause


def at_once[Value](work: Paced[Value]) -> Value:
    while True:
        try:
            next(work)
        except StopIteration as end:
            return end.value


def every(seconds: float, work: Callable[[], Paced[object]]) -> Iterator[None]:
    """Each `next` does a piece of the work, or nothing while it is not due again."""
    while True:
        due = time.monotonic() + seconds
        while time.monotonic() < due:
            yield
        yield from work()
