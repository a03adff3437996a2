"""Many videos at once, and `farm`, `calibrate` and `yield` over their runs."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from croptally.cli.display import print_table, progress_bars
from croptally.cli.options import PARTIAL, RUNS, parse_cuts, parse_ripeness
from croptally.core.errors import InputError

if TYPE_CHECKING:
    from croptally.farm.factors import Estimate
    from croptally.farm.farm import Farm
    from croptally.farm.summary import Amount, HouseLine, Summary
    from croptally.farm.totals import Total

commands = typer.Typer()
Runs = Annotated[list[Path], Argument(metavar="RUN", help="A farm, runs, or folders of runs.")]


def run_farm(inputs: list[str], out: Path, **options: Any) -> Farm:
    from croptally.farm.counting import count_farm

    with progress_bars() as progress:
        farm = count_farm(inputs, out, progress=progress, **options)
    counted = [row for row in farm.given if not row.problem]
    shown = [row for row in counted if row.latest or not row.skipped]
    print_table(
        ("run", *farm.stages, "total", "status"),
        (
            (row.name, *(row.stages.get(stage, "") for stage in farm.stages), row.total, row.status)
            for row in shown
        ),
    )
    if skipped := sum(row.skipped for row in counted):
        print(f"\n{skipped} of {len(farm.given)} were already counted.")
    for row in farm.given:
        if row.replaced:
            print(f"The earlier run of {row.name} is now in {row.replaced}")
        if row.problem:
            typer.echo(f"Not counted: {row.problem}", err=True)
        elif row.warnings and not (row.skipped and not row.latest):
            typer.echo(f"Warning: {row.video}: {'; '.join(row.warnings)}", err=True)
    if farm.summary.has_rows or farm.summary.plots:
        print()
        _print_houses(farm.summary)
    _print_warnings(farm)
    print(f"\nTable: {out / 'counts.csv'}\nOverview: {out / 'overview.html'}")
    return farm


@commands.command()
def farm(
    folder: Annotated[Path, Argument(metavar="FARM", help="The --out of `count`.")] = RUNS,
    sheet: Annotated[
        Path | None, Option(metavar="FILE", help="Rows or videos to describe, without counting.")
    ] = None,
    picks: Annotated[Path | None, Option(metavar="FILE", help="The kg picked, by date.")] = None,
    plots: Annotated[
        Path | None, Option(metavar="FILE", help="A sheet of row, plot, from and to, in metres.")
    ] = None,
    ready: Annotated[
        list[str] | None, Option(metavar="STAGE", help="A stage to pick at. May be repeated.")
    ] = None,
    ready_ripeness: Annotated[
        str | None, Option(metavar="CUT|CLASS", help="Pick by colour, from this ripeness on.")
    ] = None,
    classes: Annotated[
        str | None, Option(metavar="NAMES", help="Of ripeness, such as green,turning,red.")
    ] = None,
    cuts: Annotated[
        str | None, Option(metavar="CUTS", help="Between those classes, such as 0.25,0.7.")
    ] = None,
    ready_share: Annotated[
        float | None, Option(metavar="SHARE", help="A row is ready at this share, such as 0.7.")
    ] = None,
    fruit_grams: Annotated[
        float | None, Option(metavar="G", help="One fruit's weight, to give kg ready.")
    ] = None,
    variety: Annotated[
        str, Option(metavar="NAME", help="Whose weight that is; by default every one's.")
    ] = "",
    excel: Annotated[Path | None, Option(metavar="FILE", help="Write a new .xlsx file.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print houses, rows and weeks.")] = False,
) -> None:
    """Show a farm's totals by house, and change its rows, picks or harvest rule."""
    from croptally.farm.farm import open_farm

    if excel and (excel.exists() or excel.suffix.lower() != ".xlsx"):
        raise InputError(f"{excel}: give the name of a new .xlsx file")
    before = open_farm(folder)
    updated = before.update(
        sheet=sheet,
        picks=picks,
        plots=plots,
        cuts=parse_cuts(classes, cuts, before.season.record.notes.cuts),
        ready=ready or (),
        ready_ripeness=parse_ripeness(ready_ripeness),
        ready_share=ready_share,
        fruit_grams=None if fruit_grams is None else {variety: fruit_grams},
    )
    if excel:
        updated.write_workbook(excel)
    if as_json:
        print(updated.summary.model_dump_json(exclude={"chart", "colours"}))
    else:
        _print_houses(updated.summary)
    _print_warnings(updated)


def _print_houses(summary: Summary) -> None:
    from croptally.report.facts import exact_percent

    named = [(_title(line), line) for line in summary.houses]
    named += [("total", summary.farm)] * (len(named) > 1)
    table = [
        {
            "house": name,
            "rows filmed": f"{line.filmed} of {line.rows}",
            summary.noun: _ranged(line.total, 0),
            "per stem": _ranged(line.per_stem, 1),
            "per m²": _ranged(line.per_m2, 1),
            "ready": "" if line.ready_share is None else exact_percent(line.ready_share),
            "kg ready": _ranged(line.kg, 1),
        }
        for name, line in named
    ]
    columns = list(dict.fromkeys(name for line in table for name in line if line[name]))
    if table:
        columns.sort(key=list(table[0]).index)
        print_table(columns, ([line[name] for name in columns] for line in table))
    if classes := summary.farm.classes:
        print("\nBy colour:", ", ".join(f"{number:.0f} {name}" for name, number in classes.items()))
    if summary.plots:
        print()
        print_table(
            ("plot", "total", "per metre", "ready", "width, mm", "ripeness"),
            (
                (
                    ", ".join(filter(None, (line.house, line.row, line.plot))),
                    f"{line.total:.0f}",
                    f"{line.per_metre:.1f}",
                    "" if line.ready_share is None else exact_percent(line.ready_share),
                    "" if line.width_mm is None else f"{line.width_mm:.0f}",
                    "" if line.ripeness is None else f"{line.ripeness:.2f}",
                )
                for line in summary.plots
            ),
        )


def _print_warnings(farm: Farm) -> None:
    if farm.earlier_table:
        typer.echo(f"The earlier counts.csv is kept as {farm.earlier_table}", err=True)
    for reason in *farm.unused, *farm.summary.warnings:
        typer.echo(f"Warning: {reason}", err=True)


def _title(line: HouseLine | Total[str]) -> str:
    return ", ".join(filter(None, (line.house, line.variety))) or "all rows"


def _ranged(amount: Amount | Estimate | None, digits: int) -> str:
    if amount is None:
        return ""
    value, low, high = amount
    known = low is not None and not math.isnan(low)
    return f"{value:.{digits}f}" + (f" ({low:.{digits}f}-{high:.{digits}f})" if known else "")


@commands.command()
def calibrate(
    table: Annotated[
        Path, Argument(metavar="SHEET", help="A `video` or `row` column, and stages or `kg`.")
    ],
    runs: Runs,
    out: Annotated[Path, Option(metavar="FILE", help="Where to write the factors.")] = Path(
        "calibration.json"
    ),
) -> None:
    """Fit factors to manual counts or weights of a few rows."""
    from croptally.farm.calibration import calibrate

    fitted = calibrate(table, runs, out)
    named = [(f.title, f) for f in (*fitted.calibration.factors, *fitted.calibration.by_volume)]
    named += [(f"{f.title}, uncorrected runs", f) for f in fitted.calibration.uncorrected]
    print_table(
        ("quantity", "factor", "rows", "cross-validated error"),
        ((name, f"{f.factor:.4g}", f.rows, f"{f.error:.1%}") for name, f in named),
    )
    for reason in fitted.unused:
        typer.echo(f"Column not used: {reason}", err=True)
    print(f"\nFitted on {'; '.join(fitted.runs)}")
    unit = "one side" if fitted.calibration.sides > 1 else "a whole row"
    print(f"Each figure was taken for {unit}.")
    print(f"Calibration: {out}")


@commands.command("yield")
def estimate_yield(
    runs: Runs,
    calibration: Annotated[
        Path | None, Option(metavar="FILE", help="By default the farm's, or calibration.json.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="CSV", help="Also write the estimates here.")
    ] = None,
) -> None:
    """Estimate true numbers or weights, with 90% ranges."""
    from croptally.farm.calibration import INCOMPLETE, estimate_yield

    result = estimate_yield(runs, calibration, out)
    factors = result.calibration.factors
    houses = [(f"{_title(h)} ({h.filmed} of {h.rows} rows)", h.estimates) for h in result.houses]
    is_plain = len(houses) == 1 and result.houses[0].filmed == result.houses[0].rows
    lines = *result.runs.items(), *([] if is_plain else houses), ("total", result.total)
    print_table(
        ("run", *(factor.name for factor in factors)),
        (
            (name, *(_ranged(each.get(f.name), int(f.unit == "kg")) for f in factors))
            for name, each in lines
        ),
    )
    left_out = dict.fromkeys(result.incomplete, INCOMPLETE) | result.left_out
    for name, cause in left_out.items():
        typer.echo(f"Left out: {name}: {cause}", err=True)
    for warning in result.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    raise typer.Exit(PARTIAL if left_out else 0)
