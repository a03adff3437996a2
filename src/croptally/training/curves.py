"""Losses, scores and rates over the epochs, as pictures."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from croptally.core.files import replacing
from croptally.training.record import Record

SCORES = "map50", "map50_95", "precision", "recall"

Panels = dict[str, list[tuple[str, float, float]]]  # by title: each point's line, epoch and value


def draw_curves(record: Record, path: Path) -> None:
    looks = record.history
    panels: Panels = {
        "Training loss": [(n, v.epoch, loss) for v in looks for n, loss in v.losses.items()],
        "Validation loss": [
            (n, v.epoch, loss) for v in looks for n, loss in v.validation_losses.items()
        ],
        "Validation scores": [(n, v.epoch, getattr(v, n)) for v in looks for n in SCORES]
        + [("saved", looks[record.best or 0].epoch, score) for score in (0, 1)],
        "Learning rate": [("rate", v.epoch, v.learning_rate) for v in looks],
    }
    _draw(panels, path)


def draw_comparison(records: Mapping[str, Record], path: Path) -> None:
    """Several trainings side by side, as in the tomato paper's Figure 13."""
    looks = [(name, look) for name, record in records.items() for look in record.history]
    panels: Panels = {
        "Validation mAP50": [(name, v.epoch, v.map50) for name, v in looks],
        "Validation mAP50-95": [(name, v.epoch, v.map50_95) for name, v in looks],
        "Training loss": [(name, v.epoch, sum(v.losses.values())) for name, v in looks],
    }
    _draw(panels, path)


def _draw(panels: Panels, path: Path) -> None:
    figure = Figure(figsize=(4.2 * len(panels), 3.8), layout="constrained")
    for axes, (title, points) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        for line in dict.fromkeys(name for name, _, _ in points):
            epochs, values = zip(*(point[1:] for point in points if point[0] == line), strict=True)
            axes.plot(epochs, values, ".-", label=line)
        axes.set(title=title, xlabel="epoch", ylim=(0, None))
        axes.grid(alpha=0.3)
        axes.legend()
    with replacing(path) as draft:
        figure.savefig(draft, dpi=100)
