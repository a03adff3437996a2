"""What a full season costs: `python -m benchmarks.season`. Needs chromium on PATH.

The farm has 200 rows, filmed on two sides for 30 weeks. Its runs are copies of one small simulated
count with made-up stages and ripeness, since neither the page nor a new week reads an old run.
"""

import argparse
import datetime
import random
import sys
import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path
from subprocess import PIPE
from urllib.request import urlopen

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.harness import distinct_copies, print_table, simulated_rows
from benchmarks.review import open_chromium
from croptally import count, count_farm, open_farm
from croptally.core.files import write_csv
from croptally.farm import store
from croptally.farm.counting import TASK
from croptally.farm.records import Filming, Part, Pick
from croptally.farm.rows import Rows

HOUSES = {"North": "Roma", "East": "Roma", "South": "Piccolo", "West": "Piccolo"}
SETTLING_SECONDS = 5  # in which the page and the server finish what they do afterwards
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
        organ.model_copy(update={"stage": stage, "ripeness": chance.random()})
        for organ in result.organs[chance.randrange(6) :]
        for stage in chance.choices(result.stages, weights)
    )
    copy = result.model_copy(
        update={"organs": organs, "views": (), "fingerprint": f"{folder.name}::"}
    )
    folder.mkdir()
    (folder / "result.json").write_text(copy.model_dump_json())


def timed(name, job, cpu=time.process_time):
    start, cpu_start = time.perf_counter(), cpu()
    job()
    return name, f"{time.perf_counter() - start:.2f}", f"{cpu() - cpu_start:.2f}"


def app_times(folder):
    """Through a real `croptally serve`. CPU seconds are the server's, and the page's thread's."""
    command = sys.executable, "-m", "croptally", "serve", folder, "--port", "0"
    start = time.perf_counter()
    with psutil.Popen(command, stdout=PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            url = server.stdout.readline().split()[1]
            urlopen(url).close()

            def cpu():
                return sum(server.cpu_times()[:2])

            table = [("the server's start", f"{time.perf_counter() - start:.2f}", f"{cpu():.2f}")]
            browser = open_chromium(playwright)
            for name in "the farm page, first after that", "the same, later":
                table.append(open_page(browser, url, name, cpu))
            with store.editing(folder) as record:
                record.picks.popitem()
            table.append(open_page(browser, url, "the same, after a change", cpu))
            for name, path in ("the forecast", "forecast"), ("the Excel file", "farm.xlsx"):
                table.append(timed(name, partial(read, f"{url}api/farm/{path}"), cpu))
        finally:
            server.terminate()
    return table


def read(url):
    with urlopen(url) as answer:
        answer.read()


def open_page(browser, url, name, server_cpu):
    """Until its totals and rows show. The forecast, which joins them later, is timed by itself."""
    page = browser.new_page()
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable")

    def cpu():
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return server_cpu() + next(m["value"] for m in metrics if m["name"] == "ThreadTime")

    def show():
        page.goto(url)
        # A locator would look only every half second.
        page.wait_for_function("() => document.querySelector('.ranking tbody tr')?.offsetHeight")

    with page:
        times = timed(name, show, cpu)
        time.sleep(SETTLING_SECONDS)
    return times


def week_times(name, add, folder):
    """In all, and outside the counting itself, whose time drifts with the computer's speed."""
    moments = []

    def note(task, done, total):
        moments.extend([time.perf_counter()] * (task == TASK))

    _, seconds, cpu = whole = timed(name, partial(add, folder, progress=note))
    return whole, ("of it, not counting", f"{float(seconds) - moments[-1] + moments[0]:.2f}", cpu)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200)
    parser.add_argument("--weeks", type=int, default=30)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, week = Path(name, "farm"), Path(name, "week")
        rows = simulated_rows(Path(name), seconds=1, size=(480, 270))
        make_season(folder, count(rows[0], "tomato").result, options.rows, options.weeks)
        table = app_times(folder)
        store._parse.cache_clear()
        places = list(product(HOUSES, range(1, options.rows // len(HOUSES) + 1), ("left", "right")))
        videos = distinct_copies(rows, week, len(places))
        lines = [(v.name, *place, "2027-01-04") for v, place in zip(videos, places, strict=True)]
        write_csv(sheet := week / "rows.csv", ("video", "house", "row", "side", "date"), lines)
        add = partial(count_farm, week, model="tomato", sheet=sheet)
        table += [
            *week_times(f"{len(videos)} videos into a new farm", add, Path(name, "new")),
            *week_times("the same videos into the season", add, folder),
        ]
    print_table((f"{options.rows * 2 * options.weeks:,} filmings", "seconds", "CPU seconds"), table)
    print("Targets: the page in under a second, and a new week for the cost of its own counting.")


if __name__ == "__main__":
    main()
