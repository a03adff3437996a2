"""Many videos at once, and `calibrate` and `yield` over their runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from croptally.cli.display import print_table, progress_bars
from croptally.cli.options import PARTIAL

if TYPE_CHECKING:
    from croptally.farm.counting import Farm

commands = typer.Typer()
Runs = Annotated[list[Path], Argument(metavar="RUN", help="Runs, or folders of runs.")]


def run_farm(inputs: list[str], out: Path, **options: Any) -> Farm:
    from croptally.farm.counting import count_farm

    with progress_bars() as progress:
        farm = count_farm(inputs, out, progress=progress, **options)
    counted = [row for row in farm.rows if not row.problem]
    print_table(
        ("run", *farm.stages, "total", "status"),
        ((row.name, *row.stages.values(), row.total, row.status) for row in counted),
    )
    if skipped := sum(row.skipped for row in counted):
        print(f"\n{skipped} of {len(farm.rows)} were already counted with this model and settings.")
    for row in farm.rows:
        if row.replaced:
            print(f"The earlier run of {row.name} is now in {row.replaced}")
        if row.problem:
            typer.echo(f"Not counted: {row.problem}", err=True)
        elif row.warnings:
            typer.echo(f"Warning: {row.video}: {'; '.join(row.warnings)}", err=True)
    if farm.earlier_table:
        print(f"The earlier table had other counts, and is now {farm.earlier_table}")
    for reason in farm.unused:
        typer.echo(f"Warning: {reason}", err=True)
    print(f"\nTable: {out / 'counts.csv'}\nOverview: {out / 'overview.html'}")
    return farm


@commands.command()
def calibrate(
    table: Annotated[
        Path, Argument(metavar="CSV", help="A `video` column, and a column for each stage or `kg`.")
    ],
    runs: Runs,
    out: Annotated[Path, Option(metavar="FILE", help="Where to write the factors.")] = Path(
        "calibration.json"
    ),
) -> None:
    """Fit factors to manual counts or weights of a few rows."""
    from croptally.farm.calibration import calibrate

    fitted = calibrate(table, runs, out)
    named = [(f.name, f) for f in fitted.calibration.factors]
    named += [(f"{f.name}, uncorrected runs", f) for f in fitted.calibration.uncorrected]
    print_table(
        ("quantity", "factor", "rows", "cross-validated error"),
        ((name, f"{f.factor:.4g}", f.rows, f"{f.error:.1%}") for name, f in named),
    )
    for reason in fitted.unused:
        typer.echo(f"Column not used: {reason}", err=True)
    print(f"\nCalibration: {out}")


@commands.command("yield")
def estimate_yield(
    runs: Runs,
    calibration: Annotated[Path, Option(metavar="FILE", help="From `calibrate`.")] = Path(
        "calibration.json"
    ),
    out: Annotated[
        Path | None, Option(metavar="CSV", help="Also write the estimates here.")
    ] = None,
) -> None:
    """Estimate true numbers or weights, with 90% ranges."""
    from croptally.farm.calibration import estimate_yield

    result = estimate_yield(runs, calibration, out)
    factors = result.calibration.factors
    forms = [
        ("{:.1f} ({:.1f}-{:.1f})" if f.unit == "kg" else "{:.0f} ({:.0f}-{:.0f})") for f in factors
    ]
    print_table(
        ("run", *(factor.name for factor in factors)),
        (
            (name, *(form.format(*each[f.name]) for form, f in zip(forms, factors, strict=True)))
            for name, each in (*result.runs.items(), ("total", result.total))
        ),
    )
    for name in result.incomplete:
        typer.echo(f"Left out: {name}, whose count is incomplete", err=True)
    raise typer.Exit(PARTIAL if result.incomplete else 0)
