"""Progress bars and tables."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from croptally.cli.streams import plain, terminal
from croptally.core.progress import Progress, silent


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each task, on standard error, where that is a terminal."""
    if not (stream := terminal()):
        yield silent
        return
    from rich import console, markup, progress

    with progress.Progress(console=console.Console(file=stream), transient=True) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def advance(task: str, done: float, total: float | None) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(markup.escape(plain(task)), total=total)
            bars.update(tasks[task], completed=done, total=total, visible=done != total)

        yield advance


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The first column to the left and the others to the right. Cells stay plain text."""
    from rich.cells import cell_len  # a Chinese letter takes two columns

    lines = [[plain(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        print(line[0] + gaps[0], *map(str.__add__, gaps[1:], line[1:], strict=False), sep="  ")
