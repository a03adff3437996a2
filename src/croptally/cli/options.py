"""Values and defaults that several commands share."""

import itertools
import re
from pathlib import Path
from typing import TYPE_CHECKING

from croptally.core.errors import InputError

if TYPE_CHECKING:
    from croptally.runs.cuts import Cuts

PARTIAL = 3  # the exit status where a result was written but is incomplete
RUNS = Path("runs")


def parse_size(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"\s*(\d{1,9})\s*[xX×*,]\s*(\d{1,9})\s*", text)):
        raise InputError(f"a size must look like 1920x1080, not '{text}'")
    return int(found[1]), int(found[2])


def parse_ripeness(text: str | None) -> float | str | None:
    """A cut, or else a class. Numbers past 1 are names, as on a grower's colour chart."""
    is_cut = text and re.fullmatch(r"0?[.,]\d+|[01]([.,]0*)?", text.strip())
    return float(text.replace(",", ".")) if text and is_cut else text


def parse_cuts(classes: str | None, cuts: str | None, before: Cuts | None) -> Cuts | None:
    """From lists with commas. What is not given stays as it was, where it still fits."""
    from croptally.runs.cuts import DEFAULT_CUTS, checked_cuts

    if classes is None and cuts is None:
        return None
    old_names, old_values = before or DEFAULT_CUTS
    names = old_names if classes is None else classes.split(",")
    if cuts is None:
        return checked_cuts(names, old_values if len(names) == len(old_names) else ())
    try:
        values = [float(each) for each in cuts.split(",")]
    except ValueError:
        raise InputError(f"cuts must look like 0.25,0.7, not '{cuts}'") from None
    return checked_cuts(names, values)


def default_folder(name: str) -> Path:
    """A folder under runs/ that is new, or holds only what a killed count left."""
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(RUNS / each for each in names if _is_free(RUNS / each))


def _is_free(folder: Path) -> bool:
    return not folder.exists() or {path.stem for path in folder.glob("*")} == {".counting"}
