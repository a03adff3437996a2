"""What a full season costs: `python -m benchmarks.season`.

The farm has 200 rows, filmed on two sides for 30 weeks. Its runs are copies of one small simulated
count with made-up stages, since neither the page nor a new week reads an old run.
"""

import argparse
import datetime
import random
import tempfile
import time
from functools import partial
from pathlib import Path

from fastapi.testclient import TestClient

from benchmarks.harness import print_table
from croptally import RowSettings, count, count_farm, open_farm, simulate
from croptally.farm import store
from croptally.farm.records import Filming, Part, Pick
from croptally.farm.rows import Rows
from croptally.web.app import open_app

HOUSES = {"North": "Roma", "East": "Roma", "South": "Piccolo", "West": "Piccolo"}
FIRST_DAY = datetime.date(2026, 3, 2)


def make_season(folder, result, rows, weeks):
    chance = random.Random(0)
    with store.editing(folder) as record:
        known = Rows(record)
        for week in range(weeks):
            day = FIRST_DAY + datetime.timedelta(weeks=week)
            for house, variety in HOUSES.items():
                kg = chance.uniform(0.9, 1.1) * (20 + week)
                pick = Pick(date=day, house=house, variety=variety, kg=kg)
                record.picks[pick.key] = pick
                for row in range(1, rows // len(HOUSES) + 1):
                    for side in "left", "right":
                        name = f"{day} {house} {row} {side}"
                        write_run(folder / name, result, week / weeks, chance)
                        filming = Filming(
                            name=name, parts=(Part(digest=name, path="", typed=name),)
                        )
                        place = house, str(row), side, day
                        filming = known.label(filming, *place, variety=variety, stems=8, area_m2=3)
                        record.change(filming, unsettled=False)
    return open_farm(folder).written()


def write_run(folder, result, ripeness, chance):
    weights = [2 - ripeness, *[3] * (len(result.stages) - 2), 1 + 3 * ripeness]
    organs = tuple(
        organ.model_copy(update={"stage": chance.choices(result.stages, weights)[0]})
        for organ in result.organs[chance.randrange(6) :]
    )
    copy = result.model_copy(
        update={"organs": organs, "views": (), "fingerprint": f"{folder.name}::"}
    )
    folder.mkdir()
    (folder / "result.json").write_text(copy.model_dump_json())


def timed(name, job):
    start, cpu_start = time.perf_counter(), time.process_time()
    job()
    return name, f"{time.perf_counter() - start:.2f}", f"{time.process_time() - cpu_start:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200)
    parser.add_argument("--weeks", type=int, default=30)
    parser.add_argument("--videos", type=int, default=8, help="in the week that is added")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, week = Path(name, "farm"), Path(name, "week")
        videos = [
            simulate(week / str(seed), RowSettings(seconds=1, size=(480, 270), seed=seed)).video
            for seed in range(options.videos)
        ]
        lines = [f"{n}/row.mp4,North,{n + 1},left,2027-01-04" for n in range(options.videos)]
        (sheet := week / "rows.csv").write_text("\n".join(["video,house,row,side,date", *lines]))
        make_season(folder, count(videos[0], "tomato").result, options.rows, options.weeks)
        store._parse.cache_clear()
        with open_app(folder) as app, TestClient(app, "http://127.0.0.1") as client:
            table = [
                timed(job, lambda path=path: client.get(f"/api/farm{path}").raise_for_status())
                for job, path in (
                    ("the farm page's figures, first after a start", ""),
                    ("the same, later", ""),
                    ("the forecast, which the page adds when it has it", "/forecast"),
                    ("the Excel file", "/farm.xlsx"),
                )
            ]
        store._parse.cache_clear()
        add = partial(count_farm, week, model="tomato", sheet=sheet, workers=1)
        table += [
            timed(f"{options.videos} videos into a new farm", partial(add, Path(name, "new"))),
            timed("the same videos into the season", partial(add, folder)),
        ]
    print_table((f"{options.rows * 2 * options.weeks:,} filmings", "seconds", "CPU seconds"), table)
    print("Targets: the page in under a second, and a new week for the cost of its own counting.")


if __name__ == "__main__":
    main()
