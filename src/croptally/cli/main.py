"""The `croptally` command. Commands import the API only when they run, to keep start-up quick."""

import importlib
import sys
from importlib.util import find_spec

import typer

from croptally.core.errors import CroptallyError

REFUSED = 2

app = typer.Typer(
    help="Count flowers, buds and fruit by stage of maturity from a video of a crop row.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for name in (
    "counting",
    "photos",
    "labels",
    "training",
    "review",
    "farm",
    "papers",
    "scores",
    "simulate",
    "frames",
):
    if find_spec(f"croptally.cli.{name}"):
        app.add_typer(importlib.import_module(f"croptally.cli.{name}").commands)


def main() -> None:
    try:
        app()
    except (CroptallyError, OSError) as error:
        typer.echo(f"croptally: {' '.join(str(error).splitlines())}", err=True)
        sys.exit(REFUSED)
