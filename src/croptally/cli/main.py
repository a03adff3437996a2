"""The `croptally` command. Commands import the API only when they run, to keep start-up quick."""

import sys
from contextlib import suppress
from typing import Annotated

import typer

from croptally.cli import (
    counting,
    farm,
    forecast,
    frames,
    labels,
    papers,
    photos,
    review,
    scores,
    simulate,
    training,
)
from croptally.cli.help import Commands
from croptally.cli.streams import OutputError, plain_streams
from croptally.core.errors import CroptallyError, describe
from croptally.core.version import VERSION
from croptally.media.address import concealed

REFUSED = 2

app = typer.Typer(
    cls=Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
)
for module in (
    counting,
    photos,
    review,
    farm,
    forecast,
    frames,
    labels,
    training,
    papers,
    scores,
    simulate,
):
    app.add_typer(module.commands)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"croptally {VERSION}")
        raise typer.Exit


@app.callback()
def croptally(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Count flowers, buds and fruit by stage of maturity from a video of a crop row.

    Try `croptally demo` first, then `croptally count row.mp4`.

    Exit status: 0 done, 2 refused, 3 a partial result was written.
    """


def main() -> None:
    # Commands never see a password, so none can print it. A live count looks its address up.
    words = [concealed(word) for word in sys.argv[1:]]
    with plain_streams():
        try:
            app(words, prog_name="croptally", obj=dict(zip(words, sys.argv[1:], strict=True)))
        except (CroptallyError, OSError) as error:
            with suppress(OutputError):
                print(f"croptally: {describe(error)}", file=sys.stderr)  # echo would drop codes
            sys.exit(REFUSED)
