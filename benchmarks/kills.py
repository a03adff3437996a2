"""What a farm loses to kills and to bad sheets: `python -m benchmarks.kills [--kills N]`.

A grower uploads videos, confirms them, types picks and corrects a run through a real
`croptally serve`, which is killed at a random moment together with its count. Whatever it had
answered must be there when it starts again.
"""

import argparse
import datetime
import itertools
import random
import re
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import PIPE

import httpx2
import psutil

from benchmarks.harness import print_table
from croptally import CroptallyError, RowSettings, count_farm, open_farm, open_run, simulate

FIRST_DAY = datetime.date(2026, 3, 2)
LONGEST_SECONDS = 6  # from a start to its kill
SHEETS = {
    "sheet": ["house,row,length,stems", "North,1,50,120", "North,2,50,120", "North,3,48,110"],
    "picks": ["date,house,kg", *(f"2026-01-0{day},North,4.5" for day in (5, 6, 7))],
    "plots": ["row,plot,from,to", "1,A,0,0.2", "1,B,0.2,0.4", "1,C,0.4,0.6"],
}
SPOILT_COLUMNS = {"sheet": (2, 3), "picks": (0, 1, 2), "plots": (0, 2, 3)}
FAULTS = "#REF!", "12 or 13", "1e999", "2026-13-45"


@contextmanager
def serving(folder):
    """Gives what asks the server, and what kills it and all that it started."""
    command = sys.executable, "-m", "croptally", "serve", folder, "--port", "0"
    with psutil.Popen(command, stdout=PIPE, text=True) as server:

        def kill():
            with suppress(psutil.NoSuchProcess):
                server.suspend()
                for process in (*server.children(recursive=True), server):
                    with suppress(psutil.NoSuchProcess):
                        process.kill()

        try:
            url = server.stdout.readline().split()[1]
            with httpx2.Client(base_url=f"{url}api", timeout=600) as api:

                def ask(method, path, **given):
                    answer = api.request(method, path, **given).raise_for_status()
                    return answer.content and answer.json()

                yield ask, kill
        finally:
            kill()


class Grower:
    """Remembers what the server has answered."""

    def __init__(self, videos, run):
        self.videos, self.run, self.numbers = iter(videos), run, itertools.count()
        self.filmings, self.rows, self.picks, self.corrections = set(), set(), set(), set()

    def work(self, ask):
        """Until the server is gone."""
        state = ask("GET", "/farm")
        run, stages = state["runs"][self.run.folder.name], itertools.cycle(self.run.stages)
        if video := next(self.videos, None):
            name = f"{video.parent.name}.mp4"
            stored = ask("POST", "/videos", params={"name": name}, content=video.read_bytes())
            ask("POST", "/farm/filmings", json=stored | {"name": name})
            self.filmings.add(name)
        self.confirm(ask)
        for number in self.numbers:
            day = FIRST_DAY + datetime.timedelta(number)
            ask("PUT", "/farm/picks", json=[{"date": str(day), "kg": number}])
            self.picks.add((day, number))
            correction = {"action": "stage", "organs": [1], "stage": next(stages)}
            ask("POST", f"/runs/{run}/corrections", json=correction | {"key": f"key-{number}"})
            self.corrections.add(f"key-{number}")

    def confirm(self, ask):
        for filming in (each["filming"] for each in ask("GET", "/farm")["questions"]):
            place = {"house": "North", "row": filming["name"], "date": str(FIRST_DAY)}
            ask("PUT", "/farm/filmings", json=[{"name": filming["name"], **place}])
            self.rows.add((filming["name"], filming["name"]))
        ask("POST", "/jobs", json={"kind": "farm"})

    def lost(self, folder):
        record = open_farm(folder).season.record
        open_run(self.run.folder)
        log = self.run.folder / "corrections.jsonl"
        keys = re.findall(r"key-\d+", log.read_text()) if log.exists() else ()
        return {
            "videos": self.filmings - {each.video for each in record.listed},
            "their rows": self.rows - {(each.name, each.row) for each in record.listed},
            "picks": self.picks - {(pick.date, pick.kg) for pick in record.picks.values()},
            "corrections": self.corrections - set(keys),
        }


def kill_often(folder, grower, kills):
    chance, lost = random.Random(0), {}
    for _ in range(kills):
        with serving(folder) as (ask, kill), suppress(httpx2.TransportError):
            ask("GET", "/jobs")
            threading.Timer(chance.uniform(0, LONGEST_SECONDS), kill).start()
            grower.work(ask)
        lost = {kind: own | lost.get(kind, set()) for kind, own in grower.lost(folder).items()}
    with serving(folder) as (ask, _):
        grower.confirm(ask)
        while any(job["state"] in ("waiting", "running") for job in ask("GET", "/jobs")):
            time.sleep(1)
    lost["counts, after a last start"] = grower.filmings - {
        row.video for row in open_farm(folder).rows if row.complete
    }
    answered = grower.filmings, grower.rows, grower.picks, grower.corrections, grower.filmings
    lines = zip(lost, map(len, answered), map(len, lost.values()), strict=True)
    print_table((f"{kills} kills", "answered", "lost"), lines)


def spoil_sheets(folder, path):
    """One cell at a time."""
    farm, table = open_farm(folder), []
    for kind, lines in SHEETS.items():
        cases = list(itertools.product(range(1, len(lines)), SPOILT_COLUMNS[kind], FAULTS))
        named = unchanged = 0
        for line, column, fault in cases:
            cells = [each.split(",") for each in lines]
            cells[line][column] = fault
            path.write_text("\n".join(map(",".join, cells)))
            try:
                farm.update(**{kind: path})
            except CroptallyError as error:
                named += f"line {line + 1}: " in str(error)
            unchanged += open_farm(folder).season.record == farm.season.record
        table.append((kind, len(cases), named, unchanged))
    print_table(("bad sheets", "tried", "refused, with their line", "changed nothing"), table)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, sheet = Path(name, "farm"), Path(name, "sheet.csv")
        first, *videos = (
            simulate(Path(name, f"v{n}"), RowSettings(seconds=1, size=(480, 270), seed=n)).video
            for n in range(1 + options.kills)
        )
        sheet.write_text(f"video,house,row,date\n{first.name},North,1,{FIRST_DAY}")
        (row,) = count_farm(first, folder, sheet=sheet, workers=1).rows
        kill_often(folder, Grower(videos, open_run(folder / row.name)), options.kills)
        print()
        spoil_sheets(folder, sheet)


if __name__ == "__main__":
    main()
