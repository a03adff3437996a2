"""Metres and millimetres. One camera tells lengths only as shares of its own travel."""

from pathlib import Path
from typing import Any

from croptally.core.errors import InputError, check_positive
from croptally.core.files import write_text
from croptally.runs import layout, written
from croptally.runs.plots import Plots, as_plots
from croptally.runs.records import Organ, Result
from croptally.runs.run import read_result


def in_metres(organ: Organ, row_metres: float | None) -> dict[str, Any]:
    """The fields that follow from the row's length. A size from a depth camera does not."""
    fields: dict[str, Any] = {}
    if row_metres and organ.along is not None:
        fields["metres"] = round(organ.along * row_metres, 3)
    if row_metres and organ.extent:
        width, height = (round(side * row_metres * 1000, 1) for side in organ.extent)
        fields |= {"width_mm": width, "height_mm": height}
    return fields


def scaled(result: Result, row_metres: float | None) -> Result:
    """The result for a row of this length."""
    groups = {
        name: tuple(each.model_copy(update=in_metres(each, row_metres)) for each in organs)
        for name, organs in (("organs", result.organs), ("behind", result.behind))
    }
    return result.model_copy(update={"row_metres": row_metres, **groups})


def remeasure(folder: Path, row_length: float | None = None, plots: Plots | None = None) -> None:
    """Give a stored result another length, other plots, or both. Then rebuild its tables."""
    check_positive("the row length", row_length)
    result = read_result(folder)
    if row_length:
        result = scaled(result, row_length)
    if plots is not None:
        result = result.model_copy(update={"plots": as_plots(plots, result.row_metres)})
        if result.plots and not result.row_metres:
            raise InputError(f"{folder}: plots are in metres, so give --row-length too")
        if result.plots and result.format == 1:
            raise InputError(f"{folder}: its metres do not follow the camera; count it again")
    write_text(folder / layout.RESULT, result.model_dump_json())
    written.record(folder, layout.RESULT)
