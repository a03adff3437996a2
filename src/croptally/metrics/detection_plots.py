"""Detection scores as PNG pictures."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from croptally.metrics.detection import CONFIDENCES, RECALLS, DetectionScores
from croptally.metrics.figures import encoded, styled

MAX_STAGES_DRAWN = 30


def curves_picture(scores: DetectionScores, colours: Mapping[str, tuple[int, int, int]]) -> bytes:
    with styled():
        figure = Figure(figsize=(6.4, 5), layout="constrained")
        axes = figure.subplots()
        lines, labels = [], []
        for name, score in list(scores.by_stage.items())[:MAX_STAGES_DRAWN]:
            colour = tuple(np.divide(colours[name], 255))
            lines += axes.plot(RECALLS, score.curve, color=colour)
            axes.plot(score.recall, score.precision, "o", color=colour)
            labels.append(f"{name}: AP50 {score.ap50:.3f}")
        title = f"mAP50 {scores.map50:.3f}; a dot marks the best F1"
        axes.set(title=title, xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))
        axes.grid(alpha=0.3)
        axes.legend(lines, labels, loc="lower left")
        return encoded(figure)


def confidence_picture(
    scores: DetectionScores, colours: Mapping[str, tuple[int, int, int]]
) -> bytes:
    """Precision, recall and F1 against the threshold, as in the cabbage paper's Figure 9."""
    drawn = dict(list(scores.by_stage.items())[:MAX_STAGES_DRAWN])
    with styled():
        figure = Figure(figsize=(13, 4.2), layout="constrained")
        for row, title in enumerate(("Precision", "Recall", "F1")):
            axes = figure.add_subplot(1, 3, row + 1)
            for name, score in drawn.items():
                colour = tuple(np.divide(colours[name], 255))
                axes.plot(CONFIDENCES, score.by_confidence[row], color=colour)
            axes.set(title=title, xlabel="confidence", xlim=(0, 1), ylim=(0, 1.02))
            axes.grid(alpha=0.3)
        labels = [f"{name}: {s.f1:.2f} at {s.best_f1_threshold:.2f}" for name, s in drawn.items()]
        axes.legend(axes.lines, labels, title="best F1")
        return encoded(figure)


def confusion_picture(scores: DetectionScores) -> bytes:
    counts = scores.confusion
    busiest = np.argsort(-(counts.sum(0) + counts.sum(1))[:-1], kind="stable")[:MAX_STAGES_DRAWN]
    shown = [*np.sort(busiest), -1]
    counts, names = counts[np.ix_(shown, shown)], [scores.stages[n] for n in shown[:-1]]
    shares = counts / counts.sum(1, keepdims=True).clip(1)
    with styled():
        figure = Figure(figsize=(4 + 0.5 * len(shown),) * 2, layout="constrained")
        axes = figure.subplots()
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(counts):
            ink = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, str(count or ""), ha="center", va="center", color=ink)
        axes.set_xticks(range(len(shown)), [*names, "missed"], rotation=30, ha="right")
        axes.set_yticks(range(len(shown)), [*names, "nothing"])
        axes.set(title="At the unbiased thresholds", xlabel="detected", ylabel="labelled")
        return encoded(figure)
