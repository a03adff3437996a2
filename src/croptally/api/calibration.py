"""Calibrating counts against manual counts or weights, and estimating yield."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import ValidationError

from croptally.api.manual import find_runs, pair_with_runs
from croptally.core.errors import InputError
from croptally.core.files import write_csv, write_text
from croptally.counting.calibration import MIN_ROWS, Calibration, Estimate, can_fit, fit_factor
from croptally.datasets.sheets import Sheet, fold
from croptally.runs.run import Run

Runs = str | Path | Iterable[str | Path]
KILOGRAMS = {"kg": 1.0, "g": 0.001, "lb": 0.45359237, "lbs": 0.45359237}
_FILLERS = {"weight", "harvest", "harvested", "yield", "count", "manual", "in"}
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
    model = _one_model(paired)
    factors, unused = [], []
    quantities = list(_quantities(sheet, paired[0]))
    for column, unit, stages, values in quantities:
        given = [
            (run, value) for run, value in zip(paired, values, strict=True) if value is not None
        ]
        counts = np.array([sum(run.stages[stage] for stage in stages) for run, _ in given], float)
        truths = np.array([value for _, value in given])
        if can_fit(counts, truths):
            name = "+".join(stages) + (" kg" if unit == "kg" else "")
            factors.append(fit_factor(name, unit, stages, counts, truths))
        else:
            unused.append(f"{column}: needs {MIN_ROWS} rows with a value and a count above 0")
    known = {sheet.key, *(column for column, *_ in quantities)}
    unused += [f"{name}: not a stage or a weight" for name in sheet.columns if name not in known]
    if not factors:
        wanted = ", ".join(paired[0].stages)
        raise InputError(f"{table}: needs a column for {wanted} or kg ({'; '.join(unused)})")
    calibration = Calibration(model=model, factors=tuple(factors))
    if out is not None:
        if Path(out).exists():
            raise InputError(f"{out}: already exists; use another --out")
        write_text(Path(out), calibration.model_dump_json(indent=2) + "\n")
    return Calibrated(calibration, tuple(unused))


def estimate_yield(
    runs: Runs, calibration: str | Path | Calibration, out: str | Path | None = None
) -> Yield:
    """Apply a calibration to each run, and to their sum. `out` is a CSV file to write."""
    if not isinstance(calibration, Calibration):
        calibration = _read_calibration(Path(calibration))
    found = find_runs(runs)
    needed = {stage for factor in calibration.factors for stage in factor.stages}
    if _one_model(found) != calibration.model or not needed <= found[0].stages.keys():
        raise InputError(f"{found[0].folder}: not counted with the calibration's model")

    def estimates(counts: dict[str, int]) -> dict[str, Estimate]:
        return {factor.name: factor.estimate(counts) for factor in calibration.factors}

    whole: Counter[str] = Counter()
    for run in found:
        whole.update(run.stages)
    by_run = {run.folder.as_posix(): estimates(run.stages) for run in found}
    result = Yield(calibration, by_run, estimates(whole))
    if out is not None:
        if Path(out).exists():
            raise InputError(f"{out}: already exists; use another --out")
        rows = (
            [name, factor.name, factor.unit, *(round(value, 2) for value in each[factor.name])]
            for name, each in (*by_run.items(), ("total", result.total))
            for factor in calibration.factors
        )
        write_csv(Path(out), _YIELD_HEADER, rows)
    return result


def _quantities(
    sheet: Sheet, run: Run
) -> Iterator[tuple[str, Literal["organs", "kg"], tuple[str, ...], list[float | None]]]:
    """Each column that is a count or a weight, with the stages that it measures."""
    stages = {fold(stage): (stage,) for stage in run.stages}
    for column in sheet.columns:
        words = column.split()
        unit = next((word for word in words if word in KILOGRAMS), None)
        if unit is None and "weight" in words:
            unit = "kg"
        rest = " ".join(word for word in words if word not in _FILLERS and word != unit)
        if column in stages:
            yield column, "organs", stages[column], sheet.numbers(column, whole=True)
        elif unit and (rest in stages or rest in ("", "total")):
            weights = [each and each * KILOGRAMS[unit] for each in sheet.numbers(column, unit=unit)]
            yield column, "kg", stages.get(rest, run.ready_stages), weights
        elif rest in stages or rest == "total" or column in ("count", "manual count"):
            measured = stages.get(rest, run.result.stages)
            yield column, "organs", measured, sheet.numbers(column, whole=True)


def _one_model(runs: list[Run]) -> str | None:
    """The name of the model that counted these runs, which must all be whole."""
    kinds = [(run.result.model and run.result.model.name, run.result.stages) for run in runs]
    for run, kind in zip(runs, kinds, strict=True):
        if not run.complete:
            raise InputError(f"{run.folder}: its count is incomplete; leave this run out")
        if kind != kinds[0]:
            raise InputError(f"{run.folder}: counted with another model than {runs[0].folder}")
    return kinds[0][0] or None


def _read_calibration(path: Path) -> Calibration:
    try:
        return Calibration.model_validate_json(path.read_bytes())
    except ValidationError as error:
        newer = any(fault["loc"] == ("format",) for fault in error.errors())
        cause = "its format needs a newer croptally" if newer else "not a calibration"
        raise InputError(f"{path}: {cause}") from error
