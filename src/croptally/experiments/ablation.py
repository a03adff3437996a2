"""Train several architectures alike, and tabulate them as the papers do."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import ValidationError

from croptally.core.architectures import ARCHITECTURES, TABLES
from croptally.core.errors import InputError, needs_extra
from croptally.core.files import write_csv, write_text
from croptally.core.labels import Dataset, Split
from croptally.core.progress import Progress, silent
from croptally.datasets.combine import Renames, load_datasets
from croptally.metrics.detection import DetectionScores
from croptally.metrics.evaluation import score_detector, scoring_detector
from croptally.training.record import MODEL, RECORD, Record
from croptally.training.settings import TrainSettings
from croptally.training.train import train

TABLE, SHEET, CURVES = "ablation.md", "ablation.csv", "ablation.png"


@dataclass(frozen=True)
class Row:
    """One architecture. Precision, recall and F1 are means over stages, each at its best F1."""

    architecture: str
    start: str  # the `start_weights` of swift, and "random" for the others
    parameters: int
    gflops: float
    latency_ms: float
    epochs: float
    minutes: float
    precision: float
    recall: float
    f1: float
    map50: float
    map50_95: float
    ap50: dict[str, float]  # by stage


@dataclass(frozen=True)
class Ablation:
    rows: tuple[Row, ...]
    split: Split  # that was scored: "test" where the labels have one
    photos: int
    side: int  # of the square for FLOPs and latency, and the long side of the scored photos

    @property
    def caption(self) -> str:
        chosen = " The same photos chose each checkpoint." if self.split == "valid" else ""
        return (
            f"Scored in percent on the {self.photos} {self.split} photos, with precision and "
            f"recall at the best F1.{chosen} GFLOPs and latency are for "
            f"{self.side}x{self.side} pixels."
        )

    def table(self) -> list[list[str]]:
        """A header, then a row for each architecture."""
        header = ["Architecture", "Start", "Epochs", "Parameters", "GFLOPs", "Latency (ms)"]
        lines = [[*header, "Precision", "Recall", "F1", "mAP50", "mAP50-95"]]
        for row in self.rows:
            cost = f"{row.parameters:,}", f"{row.gflops:.1f}", f"{row.latency_ms:.1f}"
            scores = row.precision, row.recall, row.f1, row.map50, row.map50_95
            percents = (f"{100 * score:.1f}" for score in scores)
            lines.append([row.architecture, row.start, f"{row.epochs:.0f}", *cost, *percents])
        return lines


def ablate(
    datasets: str | Path | Sequence[str | Path],
    architectures: Sequence[str],
    out: str | Path,
    settings: TrainSettings | None = None,
    *,
    rename: Renames | None = None,
    on_fault: Callable[[object], None] | None = None,
    progress: Progress = silent,
) -> Ablation:
    """Train each architecture into `out/NAME` with the same settings, and write the tables.

    A name may be one of `TABLES`, which stands for its rows. A second call goes on where the first
    stopped, so it can also add architectures, or gather those that were trained elsewhere.
    """
    out, names, settings = Path(out), _expand(architectures), settings or TrainSettings()
    labels = load_datasets(datasets, rename, on_fault=on_fault, progress=progress)
    with needs_extra("train"):
        from croptally.training.curves import draw_comparison

    # Every network gets the whole budget, in float32 and unaided, or the rows would not compare.
    alike = {"patience": None, "int8": False, "stride_4": False, "colour_rule": False}
    each = {name: settings.changed({**alike, "architecture": name}) for name in names}
    finished = [name for name in names if (out / name / RECORD).exists()]
    for name in finished:  # now, and not after hours of training the others
        _check_same_experiment(out / name, labels, each[name])
    for name, own in each.items():

        def named(task: str, done: float, total: float | None, name: str = name) -> None:
            progress(f"{name}: {task}", done, total)

        if name not in finished:
            train(labels, out / name, own, resume=True, progress=named)
    records = {name: _read_record(out / name) for name in names}

    split: Split = "test" if labels.split("test") else "valid"
    rows = []
    for name, record in records.items():
        model = out / name / MODEL
        detector = scoring_detector(model, record.card.long_side)  # one look for all alike
        scores = score_detector(detector, labels.split(split), labels.stages)
        rows.append(_row(record, model, scores))
        progress("Scoring", len(rows), len(records))
    side = records[names[0]].card.long_side
    ablation = Ablation(tuple(rows), split, len(labels.split(split)), side)
    _write_tables(ablation, out)
    draw_comparison(records, out / CURVES)
    return ablation


def _expand(architectures: Sequence[str]) -> list[str]:
    names = [name for given in architectures for name in TABLES.get(given, (given,))]
    unknown = [name for name in names if name not in ARCHITECTURES]
    if unknown or not names:
        fault = f"no architecture is named '{unknown[0]}'" if unknown else "name an architecture"
        raise InputError(f"{fault}; use {', '.join([*ARCHITECTURES, *TABLES])}")
    return list(dict.fromkeys(names))


def _read_record(folder: Path) -> Record:
    try:
        return Record.model_validate_json((folder / RECORD).read_bytes())
    except ValidationError as error:
        raise InputError(f"{folder / RECORD}: damaged, or from a newer croptally") from error


def _check_same_experiment(folder: Path, dataset: Dataset, settings: TrainSettings) -> None:
    from croptally.training.plan import plan

    record = _read_record(folder)
    wanted, _ = plan(dataset, settings, None, {"name": folder.name})
    if record.labels_digest != wanted.labels_digest:
        raise InputError(f"{folder}: was trained on other labels; use another --out")
    free = {"workers", "device", "patience", "validations", "colour_rule"}
    earlier = record.settings.model_dump(exclude=free)
    for name, value in wanted.settings.model_dump(include=set(earlier)).items():
        if value != earlier[name]:
            raise InputError(f"{folder}: was trained with another '{name}'; use another --out")


def _row(record: Record, model: Path, scores: DetectionScores) -> Row:
    from croptally.experiments.cost import gflops, latency_ms

    card = record.card
    return Row(
        architecture=card.architecture,
        start=record.settings.start_weights if record.starts_trained else "random",
        parameters=card.parameters or 0,
        gflops=gflops(card.architecture, len(card.stages), card.long_side),
        latency_ms=latency_ms(model, card.long_side),
        epochs=record.history[-1].epoch,
        minutes=record.seconds / 60,
        precision=scores.precision,
        recall=scores.recall,
        f1=scores.f1,
        map50=scores.map50,
        map50_95=scores.map50_95,
        ap50={stage: own.ap50 for stage, own in scores.by_stage.items()},
    )


def _write_tables(ablation: Ablation, out: Path) -> None:
    header, *lines = ablation.table()
    rule = ["---", "---", *["---:"] * (len(header) - 2)]
    markdown = "".join(f"| {' | '.join(line)} |\n" for line in (header, rule, *lines))
    write_text(out / TABLE, f"{markdown}\n{ablation.caption}\n")

    rows = [asdict(row) for row in ablation.rows]
    for row in rows:
        row |= {f"ap50_{stage}": value for stage, value in row.pop("ap50").items()}
    cells = ([round(v, 4) if isinstance(v, float) else v for v in row.values()] for row in rows)
    write_csv(out / SHEET, list(rows[0]), cells)
