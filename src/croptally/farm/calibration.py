"""Calibrating counts against manual counts or weights, and estimating yield."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import isnan, nan
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from croptally.core.errors import InputError
from croptally.core.files import write_csv, write_text
from croptally.farm import manual, store
from croptally.farm.factors import MIN_ROWS, Calibration, Estimate, Factor, fit_factor
from croptally.farm.figures import calibrated
from croptally.farm.manual import Measured, Quantity, Runs, run_names
from croptally.farm.records import Count
from croptally.farm.season import Sample, Visit, in_words
from croptally.farm.totals import Total, totals

INCOMPLETE = "its count is incomplete"
_NOT_CALIBRATED = "not counted with the calibration's model, method and release; calibrate again"
_YIELD_HEADER = ("run", "quantity", "unit", "estimate", "low", "high")


@dataclass(frozen=True)
class Calibrated:
    calibration: Calibration
    unused: tuple[str, ...]  # columns that gave no factor, each with the reason
    runs: tuple[str, ...]  # that each line was set against


@dataclass(frozen=True)
class Yield:
    """Estimates by the name of their factor."""

    calibration: Calibration
    runs: dict[str, dict[str, Estimate]]  # a line for each row, named by its latest runs
    houses: list[Total[str]]  # by variety, with the rows that were not filmed
    total: dict[str, Estimate]
    incomplete: tuple[str, ...]  # runs that have no estimate, and add nothing to the total
    left_out: dict[str, str]  # the other such runs, each with the reason
    warnings: tuple[str, ...]


def calibrate(table: str | Path, runs: Runs, out: str | Path | None = None) -> Calibrated:
    """Fit a factor for each column of manual counts or harvested weights.

    With `out`, the calibration is written there, and a farm among `runs` keeps it for its totals.
    """
    seasons = manual.find_seasons(runs)
    sheet, measured = manual.pair_lines(table, seasons)
    count = manual.one_model(measured)
    quantities = list(manual.quantities(sheet, count, seasons[0].record.rule_for(count)))
    known = manual.describing(sheet) | {each.column for each in quantities}
    unused = [f"{name}: not a stage or a weight" for name in sheet.columns if name not in known]
    try:
        calibration, idle = fit(measured, quantities, by_side="side" in known)
    except InputError as error:
        raise InputError("; ".join([f"{table}: {error}", *unused])) from None
    if out is not None:
        write_text(_new_file(out), calibration.model_dump_json(indent=2) + "\n")
        for season in (each for each in seasons if each.is_whole):
            keep(season.folder, calibration)
    return Calibrated(calibration, (*idle, *unused), tuple(each.name for each in measured))


def fit(
    measured: Sequence[Measured], quantities: Sequence[Quantity], by_side: bool = False
) -> tuple[Calibration, list[str]]:
    """The calibration, and why any quantity has no factor."""
    count = manual.one_model(measured)
    factors: dict[str, Factor] = {}
    by_volume, uncorrected, unused = [], [], []
    for each in quantities:
        if (name := _name(each, count)) in factors:
            raise InputError(f"two columns give '{name}'; keep one")
        if not (factor := _fit(name, measured, each)):
            unused.append(f"{each.column}: needs {MIN_ROWS} rows with a value and a count above 0")
            continue
        factors[name], kept = factor, [factor]
        if each.unit == "kg" and (sized := _fit(name, measured, each, "ml")):
            rival = _fit(name, measured, each, among="ml")
            if rival and sized.error < rival.error:
                by_volume.append(sized)
                kept.append(sized)
        own = (_fit(name, measured, each, f.per, own=True) for f in kept)
        uncorrected += [factor for factor in own if factor and factor not in kept]
    if not factors:
        raise InputError(
            "; ".join([f"needs a column for {', '.join(count.stages)} or kg", *unused])
        )
    calibration = Calibration(
        model=count.model,
        counted_by=count.counted_by,
        factors=tuple(factors.values()),
        by_volume=tuple(by_volume),
        uncorrected=tuple(uncorrected),
        sides=_sides(measured, quantities, by_side),
        varieties=tuple(sorted({each.visit.row.variety for each in measured if each.visit} - {""})),
    )
    return calibration, unused


def keep(farm: Path, calibration: Calibration) -> None:
    with store.editing(farm) as record:
        record.notes = record.notes.calibrated(calibration)


def estimate_yield(
    runs: Runs, calibration: str | Path | Calibration | None = None, out: str | Path | None = None
) -> Yield:
    """Apply a calibration, by default the farm's, to each row's latest count and to their sum.

    `out` is a CSV file to write.
    """
    seasons = manual.find_seasons(runs)
    calibration = calibration or next(
        iter(seasons[0].record.notes.calibrations), "calibration.json"
    )
    if not isinstance(calibration, Calibration):
        calibration = _read_calibration(Path(calibration))
    visits: dict[str, Visit] = {}
    samples: list[Sample] = []
    incomplete: list[str] = []
    left_out: dict[str, str] = {}
    for season in seasons:
        left_out |= {run_names(season, [f]): "it has no row" for f in season.unplaced if f.count}
        used = {}
        for key, visit in season.latest.items():
            whole = [each for each in visit.filmings if each.count and each.count.complete]
            incomplete += [run_names(season, [f]) for f in visit.filmings if f not in whole]
            if any(count.counted_by != calibration.counted_by for count, _ in visit.whole):
                left_out[run_names(season, whole)] = _NOT_CALIBRATED
            elif key in season.current:
                visits[run_names(season, whole)] = used[key] = visit
        samples += season.samples(used).values()
    if not visits:
        name, cause = next(iter((dict.fromkeys(incomplete, INCOMPLETE) | left_out).items()))
        raise InputError(f"{name}: {cause}")
    estimate = partial(calibrated, calibration)
    houses, total = totals(samples, estimate)
    others = sorted({each.variety for each in houses if not calibration.is_for(each.variety)})
    doubts = [each.doubts() for each in seasons] + [{"Calibrated on another variety": others}]
    result = Yield(
        calibration,
        runs={name: estimate(visit.whole) for name, visit in visits.items()},
        houses=houses,
        total=total.estimates,
        incomplete=tuple(incomplete),
        left_out=left_out,
        warnings=tuple(words for each in doubts for words in in_words(each)),
    )
    if out is not None:
        _write_yield(result, _new_file(out))
    return result


def _write_yield(result: Yield, path: Path) -> None:
    lines = [
        [name, f.name, f.unit, *(None if isnan(n) else round(n, 2) for n in each[f.name])]
        for name, each in (*result.runs.items(), ("total", result.total))
        for f in result.calibration.factors
    ]
    lines += [[name, "incomplete", "", "", "", ""] for name in result.incomplete]
    write_csv(path, _YIELD_HEADER, lines)


def _name(quantity: Quantity, count: Count) -> str:
    whole = len(quantity.stages) > 1 and quantity.stages == tuple(count.stages)
    what = "total" if whole else "+".join(quantity.stages)
    what = what if quantity.ripeness is None else f"ripeness {quantity.ripeness:g}"
    return what + " kg" * (quantity.unit == "kg")


def _fit(
    name: str,
    measured: Sequence[Measured],
    quantity: Quantity,
    per: str = "organ",
    *,
    among: str = "organ",
    own: bool = False,
) -> Factor | None:
    """Over the lines that have a value, and an amount in the units of both `per` and `among`."""
    _, unit, stages, values, ripeness = quantity

    def amount(line: Measured, per: str) -> float:
        parts = ((count.amount(stages, ripeness, per, own), w) for count, w in line.counts)
        return sum(nan if part is None else part * weight for part, weight in parts)

    amounts = ([amount(line, each) for line in measured] for each in (per, among))
    table = np.array([*amounts, values], float)
    counts, _, truths = table[:, ~np.isnan(table).any(0)]
    about = {"name": name, "unit": unit, "stages": stages, "ripeness": ripeness, "per": per}
    return fit_factor(counts, truths, **about)


def _sides(measured: Sequence[Measured], quantities: Sequence[Quantity], by_side: bool) -> int:
    """How many manual figures make a row.

    Two lines for the sides of one row give the row's figure twice, or else each side's own.
    """
    lines: defaultdict[Visit, list[tuple[float | None, ...]]] = defaultdict(list)
    for line, each in enumerate(measured):
        if each.visit and len(each.counts) < len(each.visit.filmings):
            lines[each.visit].append(tuple(quantity.values[line] for quantity in quantities))
    twice = [own for own in lines.values() if own[1:]]
    each_its_own = any(len(set(own)) > 1 for own in twice) if twice else by_side
    return max((len(visit.sides) for visit in lines), default=1) if each_its_own else 1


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
