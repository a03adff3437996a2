"""How `count` presents a camera or a stream. Standard output holds only the organs, as JSON."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from croptally.cli.options import PARTIAL
from croptally.cli.streams import OutputError, terminal

if TYPE_CHECKING:
    from croptally.counting.live import Organ, Tally

LINE_FORMAT = 1
_FIELDS = {"id", "stage", "confidence", "first_seconds", "last_seconds", "frame", "box"}


def run_live(source: str, out: Path, **options: Any) -> Tally:
    from croptally.counting.live import count_live
    from croptally.runs.layout import SPARE_ORGANS

    shown = ""

    def show_totals(stages: dict[str, int]) -> None:
        nonlocal shown
        counts = ", ".join(f"{stage} {number}" for stage, number in stages.items())
        if (line := f"Total {sum(stages.values())}: {counts}") != shown:
            typer.echo(shown := line, err=True)

    if terminal():
        typer.echo("Counting; press Ctrl-C to stop.", err=True)
    try:
        run = count_live(source, out=out, on_organ=_print_organ, on_totals=show_totals, **options)
    except OutputError as error:
        typer.echo(f"croptally: {error}; the count so far is in {out}", err=True)
        raise typer.Exit(PARTIAL) from error
    show_totals(run.stages)
    for notice in run.warnings:
        typer.echo(f"Warning: {notice}", err=True)
    if (spare := out / SPARE_ORGANS).exists():
        typer.echo(f"Warning: organs.csv was in use, so the final table is {spare}", err=True)
    typer.echo(f"Report: {out / 'report.html'}", err=True)
    return run


def _print_organ(organ: Organ) -> None:
    print(json.dumps({"format": LINE_FORMAT, **organ.model_dump(include=_FIELDS)}), flush=True)
