"""`serve`, `report` and `export`."""

import signal
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from croptally.cli.display import print_table, progress_bars
from croptally.cli.options import parse_cuts, parse_ripeness
from croptally.core.errors import InputError, needs_extra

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
    ready_ripeness: Annotated[
        str | None,
        Option(metavar="CUT|CLASS", help="Pick from this ripeness or class, and not by stage."),
    ] = None,
    row_length: Annotated[
        float | None, Option(metavar="METRES", help="How far the camera travelled.")
    ] = None,
    plots: Annotated[
        Path | None, Option(metavar="FILE", help="A sheet of plot,from,to in metres.")
    ] = None,
    classes: Annotated[
        str | None, Option(metavar="NAMES", help="Classes of ripeness, such as green,turning,red.")
    ] = None,
    cuts: Annotated[
        str | None, Option("--cuts", metavar="CUTS", help="Between them, such as 0.25,0.7.")
    ] = None,
    examples: Annotated[
        list[str] | None,
        Option("--example", metavar="ID=CLASS", help="An organ's true class. The cuts follow."),
    ] = None,
) -> None:
    """Write a run's report and tables again. Whatever is given is kept with the run."""
    from croptally.report.facts import exact_percent, no_verdict, noun
    from croptally.review.session import REPORT, correct, read_harvest, rebuild
    from croptally.runs.run import open_run

    corrections = [_example(text) for text in examples or ()]
    before = open_run(run)
    if chosen := parse_cuts(classes, cuts, before.cuts):
        corrections.insert(0, {"action": "cuts", "classes": chosen.classes, "cuts": chosen.values})
    if (corrections or ready_ripeness) and all(organ.ripeness is None for organ in before.organs):
        raise InputError(f"{run}: no organ has a ripeness; count it again from its footage")
    if corrections:
        correct(run, *corrections)
    rebuilt = rebuild(
        run,
        ready or (),
        ready_share,
        ready_ripeness=parse_ripeness(ready_ripeness),
        row_length=row_length,
        plots=plots,
    )
    if rebuilt.cuts:
        starts = zip(rebuilt.classes.items(), (0, *rebuilt.cuts.values), strict=True)
        print_table(("class", "from", "count"), ((name, at, n) for (name, n), at in starts))
    rule = read_harvest(rebuilt)
    _, share, met = rule.readiness(rebuilt)
    typer.echo(
        no_verdict(rebuilt)
        or f"{'Ready' if met else 'Not ready'}: "
        f"{exact_percent(share)} of {rebuilt.total} {noun(rebuilt.result)} are "
        f"{rule.words}, and the target is {exact_percent(rule.share)}."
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


def _example(text: str) -> dict[str, object]:
    organ, _, name = text.partition("=")
    if not (organ.strip().isdecimal() and name.strip()):
        raise InputError(f"an example is an organ's id and its class, as in 12=red, not '{text}'")
    return {"action": "class", "organs": [organ], "name": name}
