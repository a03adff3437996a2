"""`croptally train`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from croptally.cli.display import progress_bars

commands = typer.Typer()

Datasets = Annotated[
    list[Path], Argument(metavar="DATASET...", help="Folders of VOC, YOLO, COCO or LabelMe labels.")
]
Renames = Annotated[
    list[str] | None,
    Option(metavar="OLD=NEW", help="Rename or merge a stage; 'OLD=' drops it. Repeatable."),
]
Seed = Annotated[int | None, Option(help="Seeds the new weights and the crops.")]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Any setting, such as long_side=1280. Repeatable."),
]


@commands.command()
def train(
    datasets: Datasets,
    out: Annotated[Path, Option(metavar="DIR", help="Where model.onnx and the curves go.")],
    arch: Annotated[
        str | None,
        Option(
            metavar="NAME", help="An architecture that 'croptally models' lists; swift by default."
        ),
    ] = None,
    start_from: Annotated[
        str | None,
        Option("--from", metavar="MODEL", help="Fine-tune this bundled or trained model."),
    ] = None,
    minutes: Annotated[
        float | None, Option(help="The time to spend, export included; 15 by default.")
    ] = None,
    epochs: Annotated[int | None, Option(help="Spend this many epochs, not a time.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the checkpoint in DIR.")] = False,
    preset: Annotated[
        str | None, Option(metavar="NAME", help="cabbage-paper or tomato-paper.")
    ] = None,
    rename: Renames = None,
    ready: Annotated[
        list[str] | None, Option(metavar="STAGE", help="A stage that is picked. Repeatable.")
    ] = None,
    seed: Seed = None,
    changes: Changes = None,
) -> None:
    """Train a detector on labelled photos."""
    from croptally.datasets.checking import parse_renames
    from croptally.training import train as training

    given = changed_settings(changes, architecture=arch, minutes=minutes, epochs=epochs, seed=seed)
    settings = training.training_settings(preset, given)
    with progress_bars() as progress:
        trained = training.train(
            datasets,
            out,
            settings,
            start_from=start_from,
            resume=resume,
            rename=parse_renames(rename or []),
            card={"ready": ready},
            on_fault=lambda fault: print(f"warning: {fault}", file=sys.stderr),
            on_validation=print,
            progress=progress,
        )
    card, comparison = trained.card, trained.comparison
    if not (comparison and comparison.rejected):
        print(f"{trained.model}: {card.architecture}, from epoch {trained.best.epoch:.0f}")
        print(f"Ready to pick: {', '.join(card.ready)}.")
        scores = f"mAP50 {card.scores['map50']:.3f}, mAP50-95 {card.scores['map50_95']:.3f}"
        print(f"{scores}. {card.notes}")
        if card.kept_stages:
            print(f"Hardly in the labels, so kept from the start: {', '.join(card.kept_stages)}")
    if comparison:
        print(comparison)
    for warning in trained.warnings:
        print(f"warning: {warning}", file=sys.stderr)


def changed_settings(changes: list[str] | None, **options: object) -> dict[str, Any]:
    """What --set asks for, and then the options that were given."""
    given = {name: value for name, value in options.items() if value is not None}
    return dict(map(_parse_setting, changes or ())) | given


def _parse_setting(text: str) -> tuple[str, Any]:
    """A value is JSON, such as 0.5 or [0.5, 1.5], or else plain text."""
    name, _, value = text.partition("=")
    try:
        return name.strip(), json.loads(value)
    except ValueError:
        return name.strip(), value
