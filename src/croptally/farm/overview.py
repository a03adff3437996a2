"""A farm's overview: one page that opens offline."""

from pathlib import Path
from urllib.parse import quote

from croptally.core.files import write_text
from croptally.farm.store import OVERVIEW
from croptally.farm.summary import Summary
from croptally.report.facts import exact_percent
from croptally.report.page import asset, environment
from croptally.runs import layout

TEMPLATES = Path(__file__).with_name("templates")


def overview_css() -> str:
    """The app's farm page has these styles too."""
    return (TEMPLATES / "overview.css").read_text("utf-8")


def write_overview(folder: Path, summary: Summary) -> None:
    page = environment(TEMPLATES).get_template(OVERVIEW).render(
        summary=summary,
        title=summary.name,
        link=lambda filming: f"./{quote(filming.name, safe='')}/{layout.REPORT}",
        share=lambda share: "–" if share is None else exact_percent(share),
        colours=summary.colours.values(),
        style=asset("theme.css") + overview_css(),
    )  # fmt: skip
    write_text(folder / OVERVIEW, page)
