"""Scoring counts against manual counts."""

from pathlib import Path

from croptally.core.errors import InputError
from croptally.farm.agreement import CountScores
from croptally.farm.manual import Runs, one_model, pair_with_runs, quantities

ALL_STAGES = "all stages"


def score_counts(table: str | Path, runs: Runs) -> CountScores:
    """Score runs against a sheet with a row for each video and a column for each stage.

    A blank cell was not counted by hand, and is left out. A column of totals serves where the
    sheet has none for a stage.
    """
    sheet, paired = pair_with_runs(table, runs)
    one_model(paired)
    names = sheet.texts(sheet.key)
    known = {sheet.key}
    counts: dict[str, dict[str, tuple[int, int]]] = {}
    for column, unit, stages, values in quantities(sheet, paired[0]):
        if unit != "organs":
            continue
        known.add(column)
        videos = {}
        for row, (run, value) in enumerate(zip(paired, values, strict=True)):
            if value is None:
                continue
            if value % 1:
                raise sheet.fault(row, f"{value:g} under '{column}' is not a whole number")
            videos[names[row]] = int(value), sum(run.stages[stage] for stage in stages)
        name = stages[0] if len(stages) == 1 else ALL_STAGES
        if videos and counts.setdefault(name, videos) != videos:
            raise InputError(f"{table}: two columns give different counts for {name}")
    if len(counts) > 1:
        counts.pop(ALL_STAGES, None)
    if not counts:
        raise InputError(f"{table}: needs counts under {', '.join(paired[0].stages)} or total")
    return CountScores.of(counts, tuple(name for name in sheet.columns if name not in known))
