"""Training's losses, scores and rate as one picture."""

from pathlib import Path

from matplotlib.figure import Figure

from croptally.core.files import replacing
from croptally.training.record import Record


def draw_curves(record: Record, path: Path) -> None:
    looks = record.history
    epochs = [look.epoch for look in looks]
    figure = Figure(figsize=(12, 3.6))
    losses, scores, rate = figure.subplots(
        1, 3, gridspec_kw={"left": 0.05, "right": 0.98, "bottom": 0.14}
    )
    for name in looks[-1].losses:
        losses.plot(epochs, [look.losses[name] for look in looks], ".-", label=name)
    scores.plot(epochs, [look.map50 for look in looks], ".-", label="mAP50")
    scores.plot(epochs, [look.map50_95 for look in looks], ".-", label="mAP50-95")
    scores.axvline(epochs[record.best or 0], color="grey", linestyle=":", label="saved")
    rate.plot(epochs, [look.learning_rate for look in looks], ".-")
    for axes, title in (losses, "Training loss"), (scores, "Validation"), (rate, "Learning rate"):
        axes.set(title=title, xlabel="epoch", ylim=(0, 1 if axes is scores else None))
        axes.grid(alpha=0.3)
    losses.legend()
    scores.legend()
    with replacing(path) as draft:
        figure.savefig(draft, dpi=100)
