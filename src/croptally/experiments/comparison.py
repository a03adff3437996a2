"""Several trainings' curves in one picture, as in the tomato paper's Figure 13."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from croptally.core.files import replacing
from croptally.training.record import Record


def draw_comparison(records: Mapping[str, Record], path: Path) -> None:
    figure = Figure(figsize=(13, 4), layout="constrained")
    panels = figure.subplots(1, 3)
    for name, record in records.items():
        looks = record.history
        series = [(look.map50, look.map50_95, sum(look.losses.values())) for look in looks]
        for axes, values in zip(panels, zip(*series, strict=True), strict=True):
            axes.plot([look.epoch for look in looks], values, ".-", label=name)
    titles = "Validation mAP50", "Validation mAP50-95", "Training loss (swift has its own scale)"
    for axes, title in zip(panels, titles, strict=True):
        axes.set(title=title, xlabel="epoch", ylim=(0, None))
        axes.grid(alpha=0.3)
    panels[0].legend()
    with replacing(path) as draft:
        figure.savefig(draft, dpi=100)
