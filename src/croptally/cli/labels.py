"""`check`."""

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from croptally.cli.display import print_table, progress_bars
from croptally.cli.options import default_folder
from croptally.core.errors import DatasetError

if TYPE_CHECKING:
    from croptally.datasets.checking import Check

FAULTS_SHOWN = 10  # of each kind

commands = typer.Typer()


@commands.command()
def check(
    dataset: Annotated[Path, Argument(help="Photos with VOC, YOLO, COCO or LabelMe labels.")],
    out: Annotated[
        Path | None, Option(help="The folder for the contact sheets; by default under runs/.")
    ] = None,
    rename: Annotated[
        list[str] | None, Option(metavar="OLD=NEW", help="Rename or merge a stage; OLD= drops it.")
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print JSON; write files only with --out.")
    ] = False,
) -> None:
    """Check labelled photos before training: boxes by stage, sizes, leaks and faults."""
    from croptally.datasets import checking as labels

    folder = out or default_folder("check")
    with progress_bars() as progress:
        renames = labels.parse_renames(rename or ())
        result = labels.check(
            dataset, out if as_json else folder, rename=renames, progress=progress
        )
    if as_json:
        print(json.dumps(result.summary()))
    else:
        _print_census(result)
        _print_faults(result, folder / labels.FAULTS)
        if result.dataset.photos:
            print(f"\nContact sheets: {folder}")
    if not result.usable:
        raise DatasetError(str(result.faults[0]))


def _print_census(result: Check) -> None:
    photos = result.photos
    print(
        f"{' and '.join(result.formats)} labels on {sum(photos.values())} photos, "
        f"of which {result.backgrounds} show background alone."
    )
    splits = ", ".join(f"{number} {split}" for split, number in photos.items())
    print(f"Split {'by the set' if result.has_own_splits else 'by croptally'}: {splits}.\n")
    print_table(
        ("stage", "boxes", *photos, "difficult", "photos", "side in pixels (5% / 50% / 95%)"),
        [
            (
                name,
                sum(stage.boxes.values()),
                *stage.boxes.values(),
                stage.difficult,
                stage.photos,
                " / ".join(map(str, stage.side_pixels)),
            )
            for name, stage in result.stages.items()
        ],
    )


def _print_faults(result: Check, table: Path) -> None:
    print()
    seen: Counter[str] = Counter()
    for fault in result.faults:
        seen[fault.kind] += 1
        if seen[fault.kind] <= FAULTS_SHOWN:
            print(f"{'Error' if fault.fatal else 'Warning'}: {fault}")
    if hidden := sum(max(0, number - FAULTS_SHOWN) for number in seen.values()):
        print(f"{hidden} more are in {table}")
    if not seen:
        print("No faults, and no leaks between the splits.")
