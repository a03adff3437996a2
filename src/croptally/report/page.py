"""The report: one HTML file that opens offline."""

import base64
import hashlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np
from markupsafe import Markup

from croptally.report import facts
from croptally.report.charts import Chart
from croptally.report.density import density, places
from croptally.report.distributions import ripeness_chart, size_chart, sizes_by_stage
from croptally.report.drawing import css_colour, stage_colours
from croptally.report.pictures import organ_pictures
from croptally.report.strip import Mark, Strip, draw_strip
from croptally.runs import layout
from croptally.runs.doubt import DOUBTFUL_BELOW, certainty, doubtful_first
from croptally.runs.harvest import read_harvest
from croptally.runs.pictures import box_in_picture
from croptally.runs.ranges import COVERAGE
from croptally.runs.records import Organ
from croptally.runs.run import Run
from croptally.runs.title import read_title
from croptally.runs.written import rewriting

TEMPLATES = Path(__file__).with_name("templates")


class Tile(NamedTuple):
    organ: Organ
    jpeg: bytes | None
    mark: str  # the CSS inset of its box within the picture
    sureness: str


class Galleries(NamedTuple):
    doubtful: list[Tile]  # of every stage, the most doubtful first
    stages: dict[str, list[Tile]]  # the others
    behind: list[Tile]


def write_report(run: Run) -> Path:
    path = run.folder / layout.REPORT
    with rewriting(run.folder, layout.REPORT) as draft:
        draft.write_bytes(render_report(run).encode(errors="replace"))
    return path


def render_report(run: Run) -> str:
    result = run.result
    strip, along_row = draw_strip(run), density(run)
    marked = {mark.organ.id for panel in strip.panels for mark in panel.marks} if strip else ()
    script = asset("report.js")
    template = environment().get_template("report.html")
    return template.render(
        title=read_title(run.folder) or result.footage.name,
        noun=facts.noun(result),
        run=run,
        result=result,
        footage=result.footage,
        colours=[css_colour(colour) for colour in stage_colours(result.stages).values()],
        numbers={stage: number for number, stage in enumerate(result.stages)},
        facts=facts.headline(result),
        review=facts.review(run),
        harvest=read_harvest(run),
        no_verdict=facts.no_verdict(run),
        coverage=COVERAGE,
        strip=strip,
        unmarked=run.total - len(marked),
        ends=_row_ends(run, strip, along_row),
        density=along_row,
        size_chart=size_chart(run),
        sizes=sizes_by_stage(run),
        ripeness_chart=ripeness_chart(run),
        galleries=_galleries(run),
        tables={"Footage": facts.footage(result), "Model": facts.model(result)},
        credits=list(facts.credits_(result)),
        settings=facts.settings(result),
        style=asset("theme.css") + asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def asset(name: str) -> str:
    """A style sheet or script. `theme.css` is shared by every page of the product."""
    return (TEMPLATES / name).read_text(encoding="utf-8")


@cache
def environment(*more_templates: Path) -> jinja2.Environment:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader([TEMPLATES, *more_templates]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(
        clock=facts.clock,
        when=facts.when,
        percent="{:.0%}".format,
        exact_percent=facts.exact_percent,
        css="{:.2%}".format,
        number="{:,}".format,
        told=lambda value, form: "" if value is None else format(value, form),
        span=lambda limits: "{:,}–{:,}".format(*limits),
        data_url=lambda jpeg: Markup("data:image/jpeg;base64," + base64.b64encode(jpeg).decode()),
        circle=_circle,
        halos=_halos,
    )
    return pages


def _galleries(run: Run) -> Galleries:
    result, stages = run.result, run.result.stages
    pictures = organ_pictures(run.folder, (*run.organs, *run.behind))
    pictured = {organ.id: organ.box for organ in (*run.organs, *result.organs, *result.behind)}

    def tile(organ: Organ) -> Tile:
        left, top, right, bottom = box_in_picture(pictured[organ.id], result.footage.size)
        mark = " ".join(f"{share:.0%}" for share in (top, 1 - right, 1 - bottom, left))
        sureness = "✓" if organ.review else f"{certainty(organ, stages):.0%}"
        return Tile(organ, pictures.get(organ.id), mark, sureness)

    galleries = Galleries([], {stage: [] for stage in stages}, list(map(tile, run.behind)))
    for organ in doubtful_first(run.organs, stages):
        doubtful = certainty(organ, stages) < DOUBTFUL_BELOW
        (galleries.doubtful if doubtful else galleries.stages[organ.stage]).append(tile(organ))
    return galleries


def _circle(mark: Mark) -> Markup:
    return Markup(f'cx="{mark.x:.0f}" cy="{mark.y:.0f}" r="{_ring(mark)}"')


def _halos(marks: list[Mark]) -> str:
    """One dark path under all the rings, which makes a green one show on leaves."""
    return "".join(
        f"M{round(mark.x) - (r := _ring(mark))} {mark.y:.0f}a{r} {r} 0 1 1 0 .1" for mark in marks
    )


def _ring(mark: Mark) -> int:
    return max(3, round(mark.radius * 1.1))


def _row_ends(run: Run, strip: Strip | None, chart: Chart | None) -> tuple[float, float] | None:
    """Where the strip's left and right edges lie on the chart, to tie the two together."""
    if strip is None or strip.kind == "film" or chart is None:
        return None
    placed = places(run)[0]
    lefts = np.cumsum([0, *(panel.width for panel in strip.panels)])
    pairs = [
        ((left + mark.x) / lefts[-1], chart.share_at(placed[mark.organ.id]))
        for left, panel in zip(lefts, strip.panels, strict=False)
        for mark in panel.marks
        if mark.organ.id in placed
    ]
    if len({pair[0] for pair in pairs}) < 2:
        return None
    across, positions = np.transpose(pairs)
    slope, start = np.polyfit(across, positions, 1)
    return round(float(start), 4), round(float(start + slope), 4)
