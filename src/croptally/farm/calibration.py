"""Calibrating counts against manual counts or weights, and estimating yield."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from croptally.core.boxes import Array
from croptally.core.errors import InputError
from croptally.core.files import write_csv, write_text
from croptally.farm.factors import MIN_ROWS, Calibration, Estimate, Factor, fit_factor
from croptally.farm.manual import Runs, find_runs, one_model, pair_with_runs, quantities
from croptally.runs.run import Tally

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
    incomplete: tuple[str, ...]  # runs that have no estimate, and are not in the total


def calibrate(table: str | Path, runs: Runs, out: str | Path | None = None) -> Calibrated:
    """Fit a factor for each column of manual counts or harvested weights."""
    sheet, paired = pair_with_runs(table, runs)
    counted_by, result = one_model(paired), paired[0].result
    own = [Tally(run.result, run.result.organs) for run in paired]
    factors: dict[str, Factor] = {}
    uncorrected, unused, known = [], [], {sheet.key}
    for column, unit, stages, values in quantities(sheet, paired[0]):
        known.add(column)
        whole = len(stages) > 1 and stages == result.stages
        name = ("total" if whole else "+".join(stages)) + (" kg" if unit == "kg" else "")
        if name in factors:
            raise InputError(f"{table}: two columns give '{name}'; keep one")
        factor, own_factor = (
            fit_factor(name, unit, stages, *_measured(tallies, stages, values))
            for tallies in (paired, own)
        )
        if factor is None:
            unused.append(f"{column}: needs {MIN_ROWS} rows with a value and a count above 0")
            continue
        factors[name] = factor
        if own_factor and own_factor != factor:
            uncorrected.append(own_factor)
    unused += [f"{name}: not a stage or a weight" for name in sheet.columns if name not in known]
    if not factors:
        wanted = ", ".join(result.stages)
        raise InputError(f"{table}: needs a column for {wanted} or kg ({'; '.join(unused)})")
    calibration = Calibration(
        model=result.model.name if result.model else None,
        counted_by=counted_by,
        factors=tuple(factors.values()),
        uncorrected=tuple(uncorrected),
    )
    if out is not None:
        write_text(_new_file(out), calibration.model_dump_json(indent=2) + "\n")
    return Calibrated(calibration, tuple(unused))


def estimate_yield(
    runs: Runs, calibration: str | Path | Calibration, out: str | Path | None = None
) -> Yield:
    """Apply a calibration to each complete run, and to their sum. `out` is a CSV file to write."""
    if not isinstance(calibration, Calibration):
        calibration = _read_calibration(Path(calibration))
    found = find_runs(runs)
    whole = [run for run in found if run.complete]
    if one_model(whole or found) != calibration.counted_by:
        raise InputError(
            f"{whole[0].folder}: not counted with the calibration's model and method; "
            "calibrate again"
        )
    counts = {run.folder.as_posix(): (run.stages, run.organs != run.result.organs) for run in whole}
    result = Yield(
        calibration,
        runs={name: calibration.estimate([each]) for name, each in counts.items()},
        total=calibration.estimate(list(counts.values())),
        incomplete=tuple(run.folder.as_posix() for run in found if not run.complete),
    )
    if out is not None:
        rows = [
            [name, factor.name, factor.unit, *(round(value, 2) for value in each[factor.name])]
            for name, each in (*result.runs.items(), ("total", result.total))
            for factor in calibration.factors
        ]
        rows += [[name, "incomplete", "", "", "", ""] for name in result.incomplete]
        write_csv(_new_file(out), _YIELD_HEADER, rows)
    return result


def _measured(
    tallies: Sequence[Tally], stages: tuple[str, ...], values: list[float | None]
) -> Array:
    """The counts and the true values of the rows that have one."""
    pairs = [
        (sum(tally.stages[stage] for stage in stages), value)
        for tally, value in zip(tallies, values, strict=True)
        if value is not None
    ]
    return np.reshape(pairs, (-1, 2)).T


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
