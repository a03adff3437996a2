"""Calibrating counts against manual counts or weights, and estimating yield."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from croptally.api.manual import Runs, find_runs, one_model, pair_with_runs, quantities
from croptally.core.errors import InputError
from croptally.core.files import write_csv, write_text
from croptally.counting.calibration import MIN_ROWS, Calibration, Estimate, can_fit, fit_factor

_YIELD_HEADER = ("run", "quantity", "unit", "estimate", "low", "high")


@dataclass(frozen=True)
class Calibrated:
    calibration: Calibration
    unused: tuple[str, ...]  # columns that gave no factor, each with the reason


@dataclass(frozen=True)
class Yield:
    """Estimates by the name of their factor."""

    calibration: Calibration
    runs: dict[str, dict[str, Estimate]]
    total: dict[str, Estimate]


def calibrate(table: str | Path, runs: Runs, out: str | Path | None = None) -> Calibrated:
    """Fit a factor for each column of manual counts or harvested weights."""
    sheet, paired = pair_with_runs(table, runs)
    counted_by = one_model(paired)
    factors, unused = [], []
    columns = list(quantities(sheet, paired[0]))
    for column, unit, stages, values in columns:
        given = [
            (run, value) for run, value in zip(paired, values, strict=True) if value is not None
        ]
        counts = np.array([sum(run.stages[stage] for stage in stages) for run, _ in given], float)
        truths = np.array([value for _, value in given])
        whole = len(stages) > 1 and stages == paired[0].result.stages
        name = ("total" if whole else "+".join(stages)) + (" kg" if unit == "kg" else "")
        if name in (factor.name for factor in factors):
            raise InputError(f"{table}: two columns give '{name}'; keep one")
        if can_fit(counts, truths):
            factors.append(fit_factor(name, unit, stages, counts, truths))
        else:
            unused.append(f"{column}: needs {MIN_ROWS} rows with a value and a count above 0")
    known = {sheet.key, *(column for column, *_ in columns)}
    unused += [f"{name}: not a stage or a weight" for name in sheet.columns if name not in known]
    if not factors:
        wanted = ", ".join(paired[0].stages)
        raise InputError(f"{table}: needs a column for {wanted} or kg ({'; '.join(unused)})")
    card = paired[0].result.model
    calibration = Calibration(
        model=card.name if card else None, counted_by=counted_by, factors=tuple(factors)
    )
    if out is not None:
        write_text(_new_file(out), calibration.model_dump_json(indent=2) + "\n")
    return Calibrated(calibration, tuple(unused))


def estimate_yield(
    runs: Runs, calibration: str | Path | Calibration, out: str | Path | None = None
) -> Yield:
    """Apply a calibration to each run, and to their sum. `out` is a CSV file to write."""
    if not isinstance(calibration, Calibration):
        calibration = _read_calibration(Path(calibration))
    found = find_runs(runs)
    if one_model(found) != calibration.counted_by:
        raise InputError(
            f"{found[0].folder}: not counted with the calibration's model and method; "
            "calibrate again"
        )

    def estimates(counts: dict[str, int]) -> dict[str, Estimate]:
        return {factor.name: factor.estimate(counts) for factor in calibration.factors}

    whole: Counter[str] = Counter()
    for run in found:
        whole.update(run.stages)
    by_run = {run.folder.as_posix(): estimates(run.stages) for run in found}
    result = Yield(calibration, by_run, estimates(whole))
    if out is not None:
        rows = (
            [name, factor.name, factor.unit, *(round(value, 2) for value in each[factor.name])]
            for name, each in (*by_run.items(), ("total", result.total))
            for factor in calibration.factors
        )
        write_csv(_new_file(out), _YIELD_HEADER, rows)
    return result


def _new_file(out: str | Path) -> Path:
    path = Path(out)
    if path.exists():
        raise InputError(f"{out}: already exists; use another --out")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _read_calibration(path: Path) -> Calibration:
    if not path.is_file():
        raise InputError(f"{path}: no such file; make one with `croptally calibrate`")
    try:
        return Calibration.model_validate_json(path.read_bytes())
    except ValidationError as error:
        newer = any(fault["loc"] == ("format",) for fault in error.errors())
        cause = "its format needs a newer croptally" if newer else "not a calibration"
        raise InputError(f"{path}: {cause}") from error
