"""`forecast`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from croptally.cli.display import print_table

if TYPE_CHECKING:
    from croptally.farm.forecast.outlook import BackTest, Week

commands = typer.Typer()


@commands.command()
def forecast(
    source: Annotated[
        Path, Argument(metavar="FARM|TABLE", help="A table has `plot`, `date`, stages and `kg`.")
    ],
    picks: Annotated[
        Path | None, Option(metavar="FILE", help="The weights picked, if they are kept apart.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON in place of the tables.")] = False,
) -> None:
    """Forecast the kg of the next four weeks, with 90% ranges."""
    from croptally.farm.forecast.source import forecast

    made = forecast(source, picks)
    for warning in made.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    if as_json:
        print(made.model_dump_json(indent=2, ensure_ascii=True))
        return
    parts = [*made.plots.items(), *made.groups.items()] if len(made.plots) > 1 else []
    print_table(
        ("kg in the week to", *(str(week.date) for week in made.weeks)),
        ((name, *map(_kg, weeks)) for name, weeks in (*parts, ("total", made.weeks))),
    )
    print("\nThe same forecast of the total, made in each of your past weeks:")
    print_table(
        (
            "weeks ahead",
            "tries",
            "error",
            "repeating the last pick",
            "in range",
            "weight on counts",
        ),
        (
            (*_back_test(test), f"{weight:.0%}")
            for test, weight in zip(made.back_test, made.from_counts, strict=True)
        ),
    )


def _kg(week: Week) -> str:
    decimals = sum(week.high < limit for limit in (100, 10, 1))
    return f"{week.kg:.{decimals}f} ({week.low:.{decimals}f}-{week.high:.{decimals}f})"


def _back_test(test: BackTest) -> tuple[object, ...]:
    errors = ("-" if each is None else f"{each:.0%}" for each in (test.error, test.last_pick_error))
    return test.weeks_ahead, test.forecasts, *errors, f"{test.ranges_held} of {test.forecasts}"
