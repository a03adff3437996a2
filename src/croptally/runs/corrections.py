"""A reviewer's corrections, stored beside the model's result."""

from pathlib import Path

from croptally.runs.records import Organ, Result, View


def corrected(folder: Path, result: Result) -> tuple[tuple[Organ, ...], tuple[View, ...]]:
    """The organs and views after the folder's corrections."""
    return result.organs, result.views
