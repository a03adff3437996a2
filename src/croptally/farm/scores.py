"""Scoring counts against manual counts."""

from pathlib import Path

from croptally.core.errors import InputError
from croptally.farm.agreement import CountScores
from croptally.farm.manual import Runs, describing, find_seasons, one_model, pair_lines, quantities
from croptally.farm.season import sum_stages

ALL_STAGES = "all stages"


def score_counts(table: str | Path, runs: Runs) -> CountScores:
    """Score runs against a sheet with a row for each video and a column for each stage.

    A blank cell was not counted by hand, and is left out. A column of totals serves where the
    sheet has none for a stage.
    """
    sheet, paired = pair_lines(table, find_seasons(runs))
    first = one_model(paired)
    names = sheet.texts(sheet.key)
    if len(set(names)) < len(names):  # rows of several houses or days
        names = tuple(each.name for each in paired)
    known = describing(sheet)
    counts: dict[str, dict[str, tuple[int, int]]] = {}
    for column, _, stages, values, _ in quantities(sheet, first):
        known.add(column)
        videos = {}
        for row, (run, value) in enumerate(zip(paired, values, strict=True)):
            if value is None:
                continue
            if value % 1:
                raise sheet.fault(row, f"{value:g} under '{column}' is not a whole number")
            counted = sum(sum_stages(run.counts)[stage] for stage in stages)
            videos[names[row]] = int(value), round(counted)
        name = stages[0] if len(stages) == 1 else ALL_STAGES
        if videos and counts.setdefault(name, videos) != videos:
            raise InputError(f"{table}: two columns give different counts for {name}")
    if len(counts) > 1:
        counts.pop(ALL_STAGES, None)
    if not counts:
        raise InputError(f"{table}: needs counts under {', '.join(first.stages)} or total")
    return CountScores.of(counts, tuple(name for name in sheet.columns if name not in known))
