"""How many organs there are along the row."""

import numpy as np

from croptally.report.charts import Chart, histogram, round_step
from croptally.report.facts import noun
from croptally.runs.records import Organ
from croptally.runs.run import Run

MAX_BARS = 48


def places(run: Run) -> tuple[dict[int, float], float, str]:
    """By id, with the axis's length and unit: metres, else a share of the row, else seconds."""

    def told(field: str, scale: float = 1) -> dict[int, float]:
        values = ((organ.id, getattr(organ, field)) for organ in run.organs)
        return {id_: value * scale for id_, value in values if value is not None}

    if run.result.row_metres and (metres := told("metres")):
        return metres, run.result.row_metres, " m"
    if percents := told("position", 100):
        return percents, 100.0, "%"
    seconds = {organ.id: _middle_seconds(organ) for organ in run.organs}
    return seconds, max(run.result.footage.seconds, 1e-3), " s"


def density(run: Run) -> Chart | None:
    if not run.organs:
        return None
    placed, length, unit = places(run)
    values = np.array(list(placed.values()))
    # The camera sees organs before its first position and past its last.
    start, end = min(0, values.min()), max(length, values.max())
    step = round_step((end - start) / np.clip(len(placed) / 3, 10, MAX_BARS))
    # A sliver at an end would show one organ as a spike, so it joins the bar beside it.
    edges = np.r_[start, np.arange(round(start / step) + 1, round(end / step)) * step, end]
    whole = "of the video" if unit == " s" else "of the row"
    extent = "per metre" if unit == " m" else f"in each {step:g}{unit} {whole}"
    organs = [organ for organ in run.organs if organ.id in placed]
    measure = f"{noun(run.result).capitalize()} {extent}"
    return histogram(measure, organs, values, run.result.stages, edges, unit, unit == " m")


def _middle_seconds(organ: Organ) -> float:
    return (organ.first_seconds + organ.last_seconds) / 2
