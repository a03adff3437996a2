"""Help in groups, a grower's first. Typer groups only through Rich, which is slow to start."""

import re
from collections.abc import Iterable
from typing import Any

from typer.core import TyperCommand, TyperGroup

COMMANDS = {
    "Count and review": ("count", "serve", "report", "detect", "demo"),
    "Plan the harvest": ("farm", "forecast", "calibrate", "yield"),
    "Train a model": ("models", "frames", "export", "check", "train", "eval"),
    "Test a count": ("simulate", "score-counts", "score-tracks"),
    "Repeat the papers": ("ablate", "heat-maps", "train-appearance"),
}


class Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        titles = {name: title for title, names in COMMANDS.items() for name in names}
        # The whole first sentence: Typer would cut it to one line.
        rows = (
            (titles.get(name, "Others"), (name, re.split(r"(?<=\.)\s", command.help or "")[0]))
            for name in {**titles, **self.commands}
            if (command := self.commands.get(name))
        )
        _write_groups(formatter, rows)


class GroupedOptions(TyperCommand):
    """Lists each option under its `rich_help_panel`, in the order of the parameters."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        rows = (
            (getattr(each, "rich_help_panel", None) or f"{each.param_type_name.title()}s", row)
            for each in self.get_params(ctx)
            if (row := each.get_help_record(ctx))
        )
        _write_groups(formatter, rows)


def _write_groups(formatter: Any, rows: Iterable[tuple[str, tuple[str, str]]]) -> None:
    groups: dict[str, list[tuple[str, str]]] = {}
    for title, row in rows:
        groups.setdefault(title, []).append(row)
    for title, group in groups.items():
        with formatter.section(title):
            formatter.write_dl(group)
