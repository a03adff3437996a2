"""`croptally ablate`, `heat-maps` and `train-appearance`: the papers' experiments."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from croptally.cli.display import print_table, progress_bars
from croptally.cli.training import Changes, Datasets, Renames, Seed, changed_settings

commands = typer.Typer()


@commands.command()
def ablate(
    datasets: Datasets,
    out: Annotated[Path, Option(metavar="DIR", help="Where the models and the tables go.")],
    arch: Annotated[
        list[str],
        Option(
            metavar="NAME,...",
            help="Architectures that 'croptally models' lists, or all the rows of "
            "cabbage-table-3, cabbage-table-4 or tomato-steps. Repeatable.",
        ),
    ],
    minutes: Annotated[float | None, Option(help="The time to spend on each.")] = None,
    epochs: Annotated[int | None, Option(help="The epochs to spend on each.")] = None,
    preset: Annotated[
        str | None, Option(metavar="NAME", help="Train all as cabbage-paper or tomato-paper does.")
    ] = None,
    rename: Renames = None,
    seed: Seed = None,
    changes: Changes = None,
) -> None:
    """Train several architectures alike, and compare them. Run it again to resume."""
    from croptally.datasets.checking import parse_renames
    from croptally.experiments import ablation
    from croptally.training.train import training_settings

    given = changed_settings(changes, minutes=minutes, epochs=epochs, seed=seed)
    with progress_bars() as progress:
        result = ablation.ablate(
            datasets,
            [name for names in arch for name in names.replace(",", " ").split()],
            out,
            training_settings(preset, given),
            rename=parse_renames(rename or []),
            on_fault=lambda fault: typer.echo(f"warning: {fault}", err=True),
            progress=progress,
        )
    header, *rows = result.table()
    print_table(header, rows)
    print(result.caption)
    print(f"{out}: {ablation.TABLE}, {ablation.SHEET} and {ablation.CURVES}")


@commands.command()
def heat_maps(
    photo: Annotated[Path, Argument(metavar="PHOTO")],
    model: Annotated[
        str, Option(metavar="NAME|PATH", help="A bundled model, or one that 'train' wrote.")
    ] = "tomato",
    out: Annotated[Path, Option(metavar="DIR", help="Where the pictures go.")] = Path("heat-maps"),
    channel: Annotated[
        int | None, Option(help="The channel to follow; by default each level's liveliest.")
    ] = None,
) -> None:
    """Draw a heat map for each stage, and the feature maps after each attention module."""
    from croptally.experiments import heat_maps

    print(*heat_maps.heat_maps(photo, out, model, channel), sep="\n")


@commands.command()
def train_appearance(
    sources: Annotated[
        list[Path],
        Argument(
            metavar="SOURCE...", help="Runs, or folders with a folder of crops for each organ."
        ),
    ],
    out: Annotated[Path, Option(metavar="FILE.onnx", help="The network to write.")],
    steps: Annotated[
        int | None, Option(min=1, help="Batches to learn from; 500 by default.")
    ] = None,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="Start from random weights, not the bundled ones.")
    ] = False,
    seed: Annotated[int, Option(min=0, max=2**32, help="Seeds the split and the batches.")] = 0,
) -> None:
    """Train DeepSORT's appearance network, and score it on organs that it never saw."""
    from croptally.experiments import appearance

    with progress_bars() as progress:
        card = appearance.train_appearance(
            sources,
            out,
            steps=steps or appearance.DEFAULT_STEPS,
            start_from=None if from_scratch else appearance.APPEARANCE,
            seed=seed,
            progress=progress,
        )
    print_table(
        ("", "top-1", "distance to own", "to nearest other"),
        [
            (name, f"{own.top_1:.1%}", f"{own.own_distance:.3f}", f"{own.rival_distance:.3f}")
            for name, own in (("before", card.unseen_at_start), ("after", card.unseen))
        ],
    )
    print(
        f"{out}: trained on {card.identities} organs, and scored on "
        f"{card.unseen.queries} views of {card.unseen.identities} others"
    )
