"""A run's folder is the user's too."""

import csv
import errno
import re
import shutil
from pathlib import Path

import pytest

from croptally import Counter, CroptallyError, correct, count
from croptally.core.files import write_csv
from croptally.review.session import rebuild
from tests.runs.disc_row import film


@pytest.fixture(scope="module")
def counted(disc_model, disc_video, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    return count(disc_video[0], disc_model, out=out, video=True, every_frame=True).folder


@pytest.fixture
def run(counted, tmp_path):
    return shutil.copytree(counted, tmp_path / "run")


def table(path):
    with path.open(encoding="utf-8-sig") as file:
        return {int(row["id"]): row for row in csv.DictReader(file)}


def test_an_untouched_run_is_replaced_without_a_trace(run, disc_model, disc_video):
    rebuild(run)
    count(disc_video[0], disc_model, out=run, overwrite=True)
    assert not (run / "replaced").exists() and not (run / "annotated.mp4").exists()


def test_overwriting_keeps_what_the_user_added_or_changed(run, disc_model, disc_video):
    added, changed = ["views/mine.jpg", "organs/best/1.jpg"], ["organs/1.jpg", "organs.csv"]
    (run / "organs/best").mkdir()
    for name in *added, *changed, "organs/999.jpg":
        (run / name).write_text(name)
    video = shutil.copy(disc_video[0], run / "views/row.mp4")
    assert count(video, disc_model, out=run, overwrite=True).stages == disc_video[1]
    assert video.exists() and all((run / name).read_text() == name for name in added)
    kept = {path.read_text() for path in run.glob("replaced/1/**/*.*")}
    assert kept == {*changed, "organs/999.jpg"}
    assert len(table(run / "organs.csv")) == sum(disc_video[1].values())


@pytest.mark.parametrize(
    "given", [{"footage": "annotated.mp4"}, {"footage": "views"}, {"detections": "detections.txt"}]
)
def test_a_count_never_replaces_its_own_input(run, disc_model, given):
    paths = {name: run / part for name, part in given.items()}
    with pytest.raises(CroptallyError, match="part of the run that would be replaced"):
        count(model=disc_model, out=run, overwrite=True, **paths)


@pytest.mark.parametrize("separator", [",", ";"])
def test_notes_in_the_table_outlast_corrections(run, separator):
    header, first, second, *rest = (run / "organs.csv").read_text().splitlines()
    lines = f"{header},my notes", f"{first},a leaf", f"{second},très mûr", *rest
    saved = "\n".join(lines).replace(",", separator).encode("utf-8-sig")
    (run / "organs.csv").write_bytes(saved)
    ids = [int(line.split(",")[0]) for line in (first, second, rest[0])]
    for organ in ids[0], ids[2]:
        correct(run, {"action": "reject", "organs": [organ]})
    organs = table(run / "organs.csv")
    assert organs[ids[1]]["my notes"] == "très mûr" and ids[0] not in organs
    assert [path.read_bytes() for path in run.glob("replaced/*/*")] == [saved]


def test_a_count_goes_on_while_its_table_is_open_in_excel(disc_model, tmp_path, monkeypatch):
    (frames, truth), replace = film(), Path.replace

    def as_on_windows(source, target):
        if target == tmp_path / "organs.csv":
            raise PermissionError(errno.EACCES, "Access is denied", str(source))
        return replace(source, target)

    with Counter(disc_model, out=tmp_path) as counter:
        for number, frame in enumerate(frames):
            counter.update(frame)
            if number in (2, 12):
                counter.save()
                monkeypatch.setattr(Path, "replace", as_on_windows)
    assert len(table(tmp_path / "organs.new.csv")) == sum(truth.values())
    with pytest.raises(PermissionError, match=r"organs\.csv"):
        rebuild(tmp_path)
    monkeypatch.undo()
    rebuild(tmp_path)
    assert len(table(tmp_path / "organs.csv")) == sum(truth.values())
    assert not (tmp_path / "organs.new.csv").exists() and not (tmp_path / "replaced").exists()


@pytest.mark.parametrize(("cell", "start"), [("ripe", b"stage"), ("成熟", b"\xef\xbb\xbfstage")])
def test_a_table_past_ascii_is_marked_for_excel(tmp_path, cell, start):
    write_csv(tmp_path / "a.csv", ["stage"], [[cell]])
    assert (tmp_path / "a.csv").read_bytes() == start + f"\r\n{cell}\r\n".encode()


def test_the_manuals_way_into_trackevals_own_loader(run, tmp_path, monkeypatch):
    trackeval = pytest.importorskip("trackeval")
    monkeypatch.chdir(tmp_path)
    Path("trackers/croptally/data").mkdir(parents=True)
    Path("truth/row/gt").mkdir(parents=True)
    rows = [line.split(",") for line in (run / "tracks.txt").read_text().split()]
    lines = [",".join([*row[:6], "1", "2", "1\n"]) for row in rows]
    Path("truth/row/gt/gt.txt").write_text("".join(lines))
    (run / "tracks.txt").write_text("".join(lines))  # as if every organ were of the third stage
    manual = (Path(__file__).parents[2] / "docs/formats.md").read_text("utf-8")
    exec(re.search(r"for TrackEval.*?```python(.*?)```", manual, re.DOTALL)[1])
    folders = {"GT_FOLDER": "truth", "TRACKERS_FOLDER": "trackers", "SKIP_SPLIT_FOL": True}
    loader = trackeval.datasets.MotChallenge2DBox(
        {**folders, "SEQ_INFO": {"row": 30}, "DO_PREPROC": False}
    )
    data = loader.get_preprocessed_seq_data(
        loader.get_raw_seq_data("croptally", "row"), "pedestrian"
    )
    assert trackeval.metrics.CLEAR().eval_sequence(data)["CLR_TP"] == len(rows)
