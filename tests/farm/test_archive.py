"""A farm that archives its old weeks gives what one that reads them all gives."""

import copy
import datetime
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from croptally import correct, count_farm, open_farm
from croptally.core.errors import InputError
from croptally.core.files import write_csv
from croptally.farm import archive, counting, edits, intake, store
from croptally.farm.farm import set_harvest
from croptally.farm.job import Outcome
from croptally.farm.runs import changing
from tests.farm.seasons import MONDAY, STORED, measured
from tests.farm.videos import NAMES, other, table

OURS, PLAIN = Path("ours/farm"), Path("plain/farm")
PLACES = [("North", "1", "a"), ("North", "1", "b"), ("South", "2", "a")]
HEADING = "video", "house", "row", "side", "date"
FIRST = "0-0"  # the name of the first week's first filming


def made_up(tasks, workers):
    for task in tasks:
        chance = random.Random(task.fingerprint)
        stages = chance.choices(["green", "red"], k=chance.randrange(3, 12))
        footage = STORED.footage.model_copy(update={"latitude": 52.0, "longitude": chance.random()})
        facts = {"views": (), "doubtful": {}, "fingerprint": task.fingerprint, "footage": footage}
        result = STORED.model_copy(update=facts | measured(stage=stages))
        task.folder.mkdir(exist_ok=True)
        (task.folder / "result.json").write_text(result.model_dump_json())
        (task.folder / "detections.txt").touch()
        yield Outcome(task.folder.name, counted=True)


def same(ours, plain):
    """But for the folder, which a damaged run's problem names."""
    return repr(ours) == repr(plain).replace(str(PLAIN), str(OURS))


class Twins:
    """Does everything to two farms, of which only one has an archive."""

    def __init__(self, model, like):
        self.model, self.like, self.weeks = model, like, 0

    def both(self, change):
        return [change(folder) for folder in (OURS, PLAIN)]

    def video(self, name):
        return other(f"videos/{name}.mp4", self.like)

    def count(self, videos, lines=(), heading=HEADING):
        write_csv(Path("rows.csv"), heading, lines)
        options = {"sheet": "rows.csv" if lines else None}
        ours, plain = self.both(lambda out: count_farm(videos, out, self.model, **options))
        for name in store.TABLE, store.OVERVIEW, store.GEOJSON:
            assert same((OURS / name).read_bytes(), (PLAIN / name).read_bytes()), name
        for name in "summary", "given", "rows", "unused":
            assert same(getattr(ours, name), getattr(plain, name)), name
        return ours

    def week(self, *more):
        day = MONDAY + datetime.timedelta(weeks=self.weeks)
        lines = [(self.video(f"{self.weeks}-{n}"), *each, day) for n, each in enumerate(PLACES)]
        self.weeks += 1
        return self.count([line[0] for line in lines], [*lines, *more])

    def edit(self, change, *arguments):
        for folder in OURS, PLAIN:
            with changing(folder) as record:
                change(record, *arguments)


@pytest.fixture(scope="module")
def seven_weeks(tmp_path_factory, filmed, disc_model):
    here, saved = tmp_path_factory.mktemp("twins"), tmp_path_factory.mktemp("saved")
    real = archive._archive_of
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(here)
        patch.setattr(counting, "locally", made_up)
        patch.setattr(archive, "_archive_of", lambda s, x: real(s, x) if s.folder == OURS else None)
        twins = Twins(disc_model, filmed[0] / NAMES[0])
        for _ in range(7):
            twins.week()
        yield twins, shutil.copytree(here, saved, dirs_exist_ok=True)


@pytest.fixture
def twins(seven_weeks):
    twins, saved = seven_weeks
    for folder in "ours", "plain", "videos":
        shutil.rmtree(folder)
    shutil.copytree(saved, ".", dirs_exist_ok=True)
    return copy.copy(twins)


def day(weeks, days=0):
    return MONDAY + datetime.timedelta(days, weeks=weeks)


def late(twins, name, *place):
    twins.count([video := twins.video(name)], [(video, *place)])


def copy_changed(twins):
    with Path(f"videos/{FIRST}.mp4").open("ab") as file:
        file.write(b"\0\0\0\x08free")
    twins.count([f"videos/{FIRST}.mp4"], [(FIRST, *PLACES[0], MONDAY)])


def add_a_column(folder):
    lines = table(folder / store.TABLE)
    write_csv(folder / store.TABLE, [*lines[0], "mine"], [[*x.values(), x["name"]] for x in lines])


def remove_the_latest(twins):
    twins.edit(edits.set_aside, f"{twins.weeks - 1}-2", True)
    late(twins, f"beside {twins.weeks}", "North", "1", "c", day(twins.weeks - 1))


def relabel_the_latest(twins):
    names = [f"{week}-2" for week in range(twins.weeks - 4, twins.weeks)]
    twins.count([f"videos/{n}.mp4" for n in names], [(n, "South", "9", "", "") for n in names])


REJECT = {"action": "reject", "organs": [1]}
CHANGES = {
    "an old run is corrected": lambda t: t.both(lambda out: correct(out / "0-1", REJECT)),
    "a recent run is corrected": lambda t: t.both(lambda out: correct(out / "5-0", REJECT)),
    "an old run is deleted": lambda t: t.both(lambda out: shutil.rmtree(out / "1-0")),
    "an old run is damaged": lambda t: t.both(lambda out: (out / "1-1/result.json").write_text("")),
    "an old run is copied": lambda t: t.both(lambda out: shutil.copytree(out / "0-2", out / "x")),
    "an old run is renamed": lambda t: t.both(lambda out: (out / "1-2").rename(out / "y")),
    "an old filming is removed": lambda t: t.edit(edits.set_aside, "2-0", True),
    "an old video is given again": lambda t: t.count([shutil.copy("videos/2-1.mp4", "z.mp4")]),
    "the whole season is given": lambda t: t.count("videos"),
    "an old video has changed": copy_changed,
    "a sheet names an old video": lambda t: t.week(("2-2", "North", "3", "a", "")),
    "an old walk gets a piece": lambda t: late(t, "piece", *PLACES[1], day(2)),
    "a filming is dated back": lambda t: late(t, "back", *PLACES[2], day(1, 4)),
    "a side pairs across weeks": lambda t: late(t, "pair", "South", "2", "b", day(6, -1)),
    "a filming has no date": lambda t: late(t, "undated", *PLACES[2], ""),
    "a year is mistyped": lambda t: late(t, "future", *PLACES[2], day(2000)),
    "a row is added": lambda t: t.week(("", "North", "7", "", "")),
    "the rule changes": lambda t: t.edit(set_harvest, ["green", "red"], ["green"]),
    "a column is added": lambda t: t.both(add_a_column),
    "the latest is removed": remove_the_latest,
    "the latest move to another row": relabel_the_latest,
}


def test_a_new_week_leaves_the_old_ones_unread(twins):
    farm = twins.week()
    assert sorted(farm.recent.record.filmings) == [f"{w}-{n}" for w in range(3, 8) for n in "012"]
    assert len(farm.rows) == len(table(OURS / store.TABLE)) == 24
    assert len(farm.summary.weeks) == len(farm.season.weeks) == 8


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_reaches_the_past(twins, change):
    CHANGES[change](twins)
    twins.week()
    assert not twins.week().recent.is_read


@pytest.mark.parametrize("seed", [0])
def test_changes_in_any_order_reach_the_past(twins, seed):
    chance = random.Random(seed)
    for change in chance.sample(sorted(CHANGES), len(CHANGES)):
        CHANGES[change](twins)
        if chance.random() < 0.5:
            twins.week()
    assert twins.week().rows


def test_a_name_that_fits_an_old_video_and_a_recent_one_is_refused(twins):
    late(twins, f"again/{FIRST}", *PLACES[0], day(7))
    twins.weeks += 1
    with pytest.raises(InputError, match="fits 2 videos"):
        twins.week((f"{FIRST}.mp4", "North", "3", "a", ""))


def test_an_old_video_that_is_dropped_on_the_app_is_known(twins):
    again = Path(shutil.copy(f"videos/{FIRST}.mp4", "again.mp4")).resolve()
    assert intake.take_video(OURS, again, "again.mp4", None).name == FIRST
    assert not intake.take_video(OURS, Path(twins.video("new")).resolve(), "new.mp4", day(7))
    assert len(store.load(OURS).filmings) == 22


def test_a_damaged_archive_is_worked_out_again(twins):
    with closing(sqlite3.connect(OURS / store.RECORD)) as database, database:
        assert database.execute("UPDATE entries SET json='{' WHERE kind='archive'").rowcount
    assert twins.week().recent.is_read
    assert not twins.week().recent.is_read


def test_an_archive_is_not_made_from_a_record_that_has_changed_since(twins):
    stale = open_farm(OURS)
    twins.edit(edits.set_aside, FIRST, True)
    stale.written()
    twins.week()
    assert FIRST not in [line["name"] for line in table(OURS / store.TABLE)]
