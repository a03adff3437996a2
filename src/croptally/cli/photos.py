"""`detect`, `eval` and `models`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from croptally.cli.display import print_table, progress_bars
from croptally.cli.options import PARTIAL, default_folder

PHOTOS_SHOWN = 30

Model = Annotated[str, Option(help="A bundled model's name, or an ONNX file.")]
LongSide = Annotated[
    int | None,
    Option(help="Search at this many pixels, in tiles, for organs smaller than the model knows."),
]

commands = typer.Typer()


@commands.command()
def detect(
    photos: Annotated[list[Path], Argument(help="Photos, or folders of photos.")],
    model: Model = "tomato",
    out: Annotated[Path | None, Option(help="The folder to write; by default under runs/.")] = None,
    min_score: Annotated[
        float | None, Option(help="One threshold, in place of the model's own for each stage.")
    ] = None,
    long_side: LongSide = None,
) -> None:
    """Find and count the organs on photos, and write annotated copies."""
    from croptally.detection.photos import detect

    out = out or default_folder("photos")
    with progress_bars() as progress:
        result = detect(
            photos, model, out, min_score=min_score, long_side=long_side, progress=progress
        )
    listed = result.detections if len(result.detections) <= PHOTOS_SHOWN else {}
    rows = [(str(path), *result.counts(path), len(found)) for path, found in listed.items()]
    if len(rows) != 1:
        rows.append((f"all {len(result.detections)}", *result.stages.values(), result.total))
    print_table(("photo", *result.stage_names, "total"), rows)
    for reason in result.failures.values():
        typer.echo(f"Not counted: {reason}", err=True)
    print(f"\nAnnotated photos and tables: {out}")
    raise typer.Exit(0 if result.complete else PARTIAL)


@commands.command("eval")
def evaluate(
    dataset: Annotated[Path, Argument(help="Photos with VOC, YOLO, COCO or LabelMe labels.")],
    model: Model = "tomato",
    split: Annotated[str | None, Option(help="train, valid (the default), test or all.")] = None,
    any_stage: Annotated[
        bool, Option("--any-stage", help="Score boxes alone, whatever their stage.")
    ] = False,
    rename: Annotated[
        list[str] | None,
        Option(metavar="OLD=NEW", help="Rename a stage of the set or the model; OLD= drops it."),
    ] = None,
    long_side: LongSide = None,
    out: Annotated[
        Path | None, Option(help="The folder for the pictures; by default under runs/.")
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print JSON; write files only with --out.")
    ] = False,
) -> None:
    """Score a model on labelled photos."""
    from croptally.datasets.checking import parse_renames
    from croptally.metrics.evaluation import evaluate

    out = out or (None if as_json else default_folder("eval"))
    with progress_bars() as progress:
        result = evaluate(
            dataset,
            model,
            out,
            split=split,
            any_stage=any_stage,
            rename=parse_renames(rename or ()),
            long_side=long_side,
            progress=progress,
        )
    for warning in result.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    summary = result.summary()
    if as_json:
        print(json.dumps(summary))
        return
    print(f"{result.model} on {summary['photos']} photos (split: {result.split})\n")
    stages = summary["stages"]
    mean = summary | {"ap50": result.map50, "ap50_95": result.map50_95}
    mean["organs"] = sum(stage["organs"] for stage in stages.values())
    measures = "precision", "recall", "f1", "ap50", "ap50_95"
    print_table(
        ("stage", "organs", "precision", "recall", "F1", "AP50", "AP50-95"),
        [
            (name, scores["organs"], *(f"{scores[measure]:.3f}" for measure in measures))
            for name, scores in (*stages.items(), ("mean", mean))
        ],
    )
    print(f"\nmAP50 {result.map50:.3f}, mAP50-95 {result.map50_95:.3f}")
    print(f"Curves, confusion matrix and worst photos: {out}")


@commands.command()
def models(
    names: Annotated[
        list[str] | None, Argument(help="Show these models' cards instead: names or ONNX files.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print everything as JSON.")] = False,
) -> None:
    """List the bundled models with their cards, and the networks that can be trained."""
    from croptally.detection.listing import list_models

    listing = list_models(names or (), parameters=as_json and not names)
    if as_json:
        print(json.dumps(listing))
        return
    for name, card in listing["models"].items():
        _print_card(name, card)
    if not names:
        print("Architectures for train --arch")
        for name, each in listing["architectures"].items():
            print(f"  {name:22}{each['description']}")


def _print_card(name: str, card: dict[str, Any]) -> None:
    thresholds = card["thresholds"]
    tiles = f", in tiles of {card['tile_side']}" if card["tile_side"] else ""
    facts = [
        ("stages", ", ".join(card["stages"])),
        ("thresholds", ", ".join(f"{stage} {score:.2f}" for stage, score in thresholds.items())),
        ("input", f"{card['long_side']} pixels on the long side{tiles}"),
        (
            "scores",
            ", ".join(f"{measure} {value:.3f}" for measure, value in card["scores"].items()),
        ),
        *(
            ("trained on", f"{d['name']}, {d['photos']} photos. {d['credit']} {d['note']}".strip())
            for d in card["training_data"]
        ),
        ("licence", card["licence"]),
        ("notes", card["notes"]),
    ]
    print(f"{name} ({card['architecture']}, {card['bytes'] / 1e6:.1f} MB)")
    for label, text in facts:
        if text:
            print(f"  {label:<12}{text}")
    print()
