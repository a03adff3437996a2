"""`frames`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from croptally.cli.display import progress_bars
from croptally.cli.options import PARTIAL

commands = typer.Typer()


@commands.command()
def frames(
    video: Annotated[Path, Argument(help="A video, a ROS bag, or a folder of numbered frames.")],
    out: Annotated[Path, Option(help="A new folder for the photos.")],
    every: Annotated[int | None, Option(metavar="N", help="Take every n-th frame.")] = None,
    count: Annotated[
        int | None, Option(metavar="N", help="Take this many sharp, well-spread frames (40).")
    ] = None,
    topic: Annotated[
        str | None, Option(metavar="NAME", help="The camera, in a bag that has several.")
    ] = None,
) -> None:
    """Take frames from a video, as photos to label."""
    from croptally.datasets.frames import take_frames

    with progress_bars() as progress:
        photos, notices = take_frames(video, out, every, count, progress, topic)
    print(f"Wrote {len(photos)} photos to {out}")
    for notice in notices:
        typer.echo(f"Warning: {notice}", err=True)
    raise typer.Exit(PARTIAL if notices else 0)
