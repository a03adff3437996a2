"""Farms whose counts are made up, so that their totals are known."""

import datetime
from pathlib import Path

from croptally.farm import store
from croptally.farm.farm import open_farm
from croptally.farm.records import Filming, Part
from croptally.farm.rows import Rows
from croptally.runs.run import read_result

STORED = read_result(Path(__file__).parents[1] / "runs/format-1")
MONDAY = datetime.date(2026, 6, 1)


def filmed(row, green, red, day=0, side="", house="North", **changes):
    return (house, str(row), side, MONDAY + datetime.timedelta(day)), (green, red), changes


def measured(**fields):
    """A keyword of `filmed`: organs that have these values, one from each list."""
    lines = (dict(zip(fields, line, strict=True)) for line in zip(*fields.values(), strict=True))
    first = STORED.organs[0].model_copy(update={"review": "checked", "map_point": None})
    return {
        "organs": tuple(first.model_copy(update={"id": n} | own) for n, own in enumerate(lines, 1))
    }


def make_farm(folder, filmings, rows=()):
    """`rows` are the keywords of Row."""
    with store.editing(folder) as record:
        known = Rows(record)
        for row in rows:
            known.describe(**{"house": "North"} | row)
        for place, (green, red), changes in filmings:
            name = " ".join(filter(None, map(str, place)))
            organs = tuple(
                STORED.organs[0].model_copy(update={"id": n, "stage": stage, "review": "checked"})
                for n, stage in enumerate(["green"] * green + ["red"] * red, 1)
            )
            facts = {"organs": organs, "views": (), "doubtful": {}, "fingerprint": f"{name}::"}
            (folder / name).mkdir()
            result = STORED.model_copy(update=facts | changes)
            (folder / name / "result.json").write_text(result.model_dump_json())
            (folder / name / "detections.txt").touch()
            part = Part(digest=name, path=f"/videos/{name}.mp4", typed=f"{name}.mp4")
            filming = Filming(name=name, parts=(part,), recorded=result.footage.recorded)
            record.change(known.label(filming, *place), unsettled=False)
    return open_farm(folder)
