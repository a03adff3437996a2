"""Progress bars and tables."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from croptally.core.progress import Progress, silent


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each task, on standard error, where that is a terminal."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import console, markup, progress

    with progress.Progress(console=console.Console(stderr=True), transient=True) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def advance(task: str, done: float, total: float | None) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(markup.escape(task), total=total)
            bars.update(tasks[task], completed=done, total=total, visible=done != total)

        yield advance


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The first column to the left and the others to the right. Cells stay plain text."""
    lines = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for first, *others in lines:
        print(first.ljust(widths[0]), *map(str.rjust, others, widths[1:]), sep="  ")
