"""`format-1` is a corrected run of a simulated row. Every later release must open it as it is."""

import json
import shutil
from pathlib import Path

import pytest

from croptally import correct, count, open_run
from croptally.core.errors import InputError, RunError
from croptally.review.session import read_harvest, rebuild

STORED = Path(__file__).with_name("format-1")
COUNTS = json.loads((STORED / "counts.json").read_bytes())


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED, tmp_path / "run")


def test_it_opens_with_its_corrections_and_its_harvest_rule():
    run = open_run(STORED)
    assert run.stages == COUNTS["stages"]
    assert run.total == len(run.result.organs) - 1  # one rejected, two merged, one added
    assert (read_harvest(run).stages, read_harvest(run).share) == (("green", "red"), 0.7)


def test_its_files_can_be_made_again(folder):
    rebuild(folder)
    for name in "tracks.txt", "organs.csv":
        assert (folder / name).read_text().split() == (STORED / name).read_text().split()
    assert json.loads((folder / "counts.json").read_bytes()).keys() >= COUNTS.keys()
    assert (folder / "report.html").exists()


def test_its_metres_keep_their_meaning_and_give_no_plots(folder):
    run = rebuild(folder, row_length=8)
    placed = [organ for organ in run.organs if organ.position is not None]
    assert placed and run.result.format == 1
    assert [o.metres for o in placed] == pytest.approx([8 * o.position for o in placed], abs=1e-3)
    assert {(o.width_mm, o.ripeness) for o in run.organs} == {(None, None)}
    assert open_run(folder).organs == run.organs
    with pytest.raises(InputError, match="count it again"):
        rebuild(folder, plots=[("a", 0, 4)])


def test_its_review_can_go_on(folder):
    last = open_run(folder).organs[-1].id
    assert correct(folder, {"action": "reject", "organs": [last]}).total == COUNTS["total"] - 1


def test_it_can_be_recounted():
    again = count(detections=STORED / "detections.txt")
    assert again.total == pytest.approx(len(open_run(STORED).result.organs), rel=0.25)
    assert again.result.format == 2


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text.replace('"format":1', '"format":9', 1), "format 9 needs a newer"),
        (lambda text: text[:500], "damaged"),
        (lambda text: "[]", "not croptally's"),
    ],
)
def test_a_result_that_cannot_be_read_is_refused(folder, spoil, cause):
    path = folder / "result.json"
    path.write_text(spoil(path.read_text()))
    with pytest.raises(RunError, match=cause):
        open_run(folder)
