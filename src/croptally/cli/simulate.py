"""`simulate`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from croptally.cli.display import print_table, progress_bars
from croptally.core.errors import InputError

commands = typer.Typer()


@commands.command()
def simulate(
    out: Annotated[Path, Argument(help="A new folder to write.")],
    crop: Annotated[str, Option(help="tomato, or cabbage for a bed seen from above.")] = "tomato",
    photos: Annotated[
        int | None, Option(metavar="N", help="Write N labelled photos in place of a video.")
    ] = None,
    gait: Annotated[
        str | None, Option(help="steady (the default), pause, out-and-back or forward.")
    ] = None,
    seconds: Annotated[float | None, Option(help="The video's length.")] = None,
    speed: Annotated[float | None, Option(help="The walking pace, in metres a second.")] = None,
    shake: Annotated[float | None, Option(help="0 is a rail, 1 a careful walker.")] = None,
    fps: Annotated[float | None, Option(help="Frames a second.")] = None,
    far_row: Annotated[
        bool | None, Option("--far-row", help="Put a second tomato row behind the first.")
    ] = None,
    whole_row: Annotated[
        bool | None,
        Option("--whole-row", help="Film from before the first plant to past the last."),
    ] = None,
    depth: Annotated[
        bool | None, Option("--depth", help="Film with a depth camera, which has noise and holes.")
    ] = None,
    format: Annotated[
        str | None, Option(help="mp4, frames, or a bag: ros1, mcap or sqlite.")
    ] = None,
    frame_size: Annotated[str | None, Option(metavar="WxH", help="In pixels.")] = None,
    seed: Annotated[int, Option(help="Equal seeds give equal rows.")] = 0,
) -> None:
    """Render a row whose true count is known, or labelled photos to train on."""
    from croptally.cli.options import parse_size
    from croptally.simulation.writing import RowSettings, simulate, simulate_photos

    scene: dict[str, Any] = {"crop": crop, "seed": seed}
    scene["size"] = parse_size(frame_size) if frame_size else None
    options = {
        "gait": gait,
        "seconds": seconds,
        "metres_per_second": speed,
        "shake": shake,
        "fps": fps,
        "far_row": far_row,
        "whole_row": whole_row,
        "depth": depth,
    }
    filming: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if photos is not None and (filming or format):
        raise InputError("--photos goes only with --crop, --frame-size and --seed")
    with progress_bars() as progress:
        if photos is None:
            settings = RowSettings(**scene, **filming)
            counts = simulate(out, settings, format=format, progress=progress).stages
        else:
            counts = simulate_photos(out, count=photos, **scene, progress=progress)
    heading = "true count" if photos is None else "boxes"
    print_table(("stage", heading), [*counts.items(), ("total", sum(counts.values()))])
    print(f"\nWrote {out}")
