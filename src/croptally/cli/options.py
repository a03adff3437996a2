"""Values and defaults that several commands share."""

import itertools
import re
from pathlib import Path

from croptally.core.errors import InputError

PARTIAL = 3  # the exit status where a result was written but is incomplete
RUNS = Path("runs")


def parse_size(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"\s*(\d{1,9})\s*[xX×*,]\s*(\d{1,9})\s*", text)):
        raise InputError(f"a size must look like 1920x1080, not '{text}'")
    return int(found[1]), int(found[2])


def default_folder(name: str) -> Path:
    """A folder under runs/ that is new, or holds only what a killed count left."""
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(RUNS / each for each in names if _is_free(RUNS / each))


def _is_free(folder: Path) -> bool:
    return not folder.exists() or {path.stem for path in folder.glob("*")} == {".counting"}
