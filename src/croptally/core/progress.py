"""How long jobs tell their caller where they are."""

from collections.abc import Callable

# Called with the task's name, the work done, and the whole where it is known.
# The callback may raise to cancel the job.
Progress = Callable[[str, float, float | None], None]


def silent(task: str, done: float, total: float | None) -> None:
    """The default: tell nobody."""
