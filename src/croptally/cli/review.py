"""`serve`, `report` and `export`."""

import signal
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from croptally.cli.display import progress_bars
from croptally.core.errors import needs_extra

commands = typer.Typer()


@commands.command()
def serve(
    folder: Annotated[Path, Argument(help="Where runs, uploads and models are.")] = Path("runs"),
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8765,
) -> None:
    """Count, review and fine-tune in a browser, on this computer only."""
    with needs_extra("app"):
        from croptally.web import app

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stops as tidily as Ctrl-C
    app.serve(folder, port, lambda url: typer.echo(f"Open {url} (Ctrl-C stops it)"))


@commands.command()
def report(
    run: Annotated[Path, Argument(help="A run folder.")],
    ready: Annotated[
        list[str] | None, Option(metavar="STAGE", help="A stage to pick at. Repeat it for more.")
    ] = None,
    ready_share: Annotated[
        float | None, Option(help="The row is ready at this share of its count, such as 0.7.")
    ] = None,
) -> None:
    """Write a run's report and tables again. The rule for the harvest is kept with the run."""
    from croptally.report.facts import exact_percent, no_verdict, noun
    from croptally.review.session import REPORT, read_harvest, rebuild

    rebuilt = rebuild(run, ready or (), ready_share)
    rule, stages = read_harvest(rebuilt), rebuilt.stages
    typer.echo(
        no_verdict(rebuilt)
        or f"{'Ready' if rule.is_met(stages) else 'Not ready'}: "
        f"{exact_percent(rule.ready_share(stages))} of {rebuilt.total} {noun(rebuilt.result)} are "
        f"{' or '.join(rule.stages)}, and the target is {exact_percent(rule.share)}."
    )
    typer.echo(f"Report: {run / REPORT}")


@commands.command()
def export(
    runs: Annotated[list[Path], Argument(help="Run folders.")],
    out: Annotated[Path, Option(help="A new folder for the dataset.")],
    format: Annotated[
        Literal["voc", "yolo"], Option(help="voc opens in LabelImg, and trains best.")
    ] = "voc",
    unreviewed: Annotated[
        bool, Option("--unreviewed", help="Every stored frame, to be checked in another editor.")
    ] = False,
) -> None:
    """Write the frames that are marked as reviewed, with their boxes, as a dataset for `train`."""
    from croptally.review.frames import export_frames

    with progress_bars() as progress:
        exported = export_frames(runs, out, format=format, unreviewed=unreviewed, progress=progress)
    typer.echo(f"{out}: {exported.frames} frames, {exported.boxes} boxes")
