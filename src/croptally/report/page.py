"""The report: one HTML file that opens offline."""

from html import escape
from pathlib import Path
from typing import Any

from croptally.core.files import write_text
from croptally.runs import layout


def write_report(run: Any) -> Path:
    rows = "".join(f"<tr><th>{escape(name)}<td>{count}" for name, count in run.stages.items())
    path: Path = run.folder / layout.REPORT
    write_text(
        path, f'<!doctype html><meta charset="utf-8"><title>Count</title><table>{rows}</table>'
    )
    return path
