"""A scatter plot of counts against manual counts."""

import math
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from croptally.core.errors import InputError
from croptally.core.files import write_bytes
from croptally.farm.agreement import CountScores
from croptally.metrics.figures import encoded, styled

FORMATS = "png", "svg", "pdf"
COLUMNS, PANEL_INCHES = 4, 3.6


def write_scatter(path: Path, scores: CountScores) -> None:
    """A panel a stage and a dot a video, with the line of equality."""
    if (format := path.suffix.lower()[1:]) not in FORMATS:
        raise InputError(f"{path}: a plot's name must end in .png, .svg or .pdf")
    stages = scores.with_total
    rows, columns = math.ceil(len(stages) / COLUMNS), min(len(stages), COLUMNS)
    with styled():
        size = PANEL_INCHES * columns, (PANEL_INCHES + 0.5) * rows
        figure = Figure(figsize=size, layout="compressed")
        for place, (name, stage) in enumerate(stages, 1):
            axes = figure.add_subplot(rows, columns, place)
            axes.axline((0, 0), slope=1, color="grey", linewidth=1)
            axes.plot(stage.manual, stage.counted, "o", alpha=0.7, clip_on=False)
            limits = 0, 1.05 * max(1, *stage.manual, *stage.counted)
            fit = "" if stage.r_squared is None else f", R² {stage.r_squared:.2f}"
            axes.set_title(f"{name}\nbias {stage.bias:+.1f}, RMSE {stage.rmse:.1f}{fit}", size=10)
            axes.set(xlabel="manual", ylabel="counted", xlim=limits, ylim=limits, aspect=1)
            for axis in axes.xaxis, axes.yaxis:
                axis.set_major_locator(MaxNLocator(5, integer=True, steps=(1, 2, 5)))
        picture = encoded(figure, format)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_bytes(path, picture)
