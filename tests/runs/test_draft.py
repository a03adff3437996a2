import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from croptally.core.errors import RunError
from croptally.runs import draft as drafts
from croptally.runs import layout, written
from croptally.runs.draft import Draft
from croptally.runs.run import open_run

STORED = Path(__file__).with_name("format-1")
KILLED = """
import os, sys
from pathlib import Path
from croptally.runs.draft import Draft
draft = Draft(Path(sys.argv[1]))
for name in "detections.txt", "classes.txt", "result.json":
    (draft.folder / name).write_text("half")
rename = Path.rename
Path.rename = lambda *paths: (rename(*paths), os._exit(0))
if sys.argv[2] == "publishing":
    draft.publish()
os._exit(0)
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def earlier(tmp_path):
    shutil.copytree(STORED, out := tmp_path / "run", ignore=lambda *_: [layout.CORRECTIONS])
    (out / "notes.txt").write_text("mine")
    written.record_the_rest(out)
    return out


def test_an_unpublished_draft_leaves_nothing(tmp_path):
    draft = Draft(tmp_path / "a/b")
    (draft.folder / layout.COUNTS).write_text("half")
    draft.close()
    assert not any(tmp_path.iterdir())


def test_a_new_run_takes_the_place_of_all_the_old_one_and_of_nothing_else(earlier):
    draft = Draft(earlier, overwrite=True)
    (draft.folder / layout.RESULT).write_text("new")
    draft.publish()
    draft.close()
    kept = {path.name for path in earlier.iterdir()}
    assert kept == {layout.RESULT, layout.DIGESTS, "notes.txt", "harvest.json"}


def test_a_run_with_no_record_of_its_files_is_kept_whole(earlier):
    (earlier / layout.DIGESTS).unlink()
    before = open_run(earlier).result
    draft = Draft(earlier, overwrite=True)
    draft.publish()
    draft.close()
    assert open_run(earlier / "replaced/1").result == before
    assert written.run_files(earlier) == [] and (earlier / "replaced/1/organs/1.jpg").exists()


def test_the_old_run_returns_if_one_of_its_files_is_in_use(earlier, monkeypatch):
    (earlier / layout.COUNTS).write_text("edited")
    before, rename = contents(earlier), Path.rename

    def as_on_windows(source, target):
        if source.name == layout.ORGANS:
            raise PermissionError
        rename(source, target)

    draft = Draft(earlier, overwrite=True)
    monkeypatch.setattr(Path, "rename", as_on_windows)
    with pytest.raises(PermissionError):
        draft.publish()
    draft.close()
    assert contents(earlier) == before and not (earlier / layout.REPLACED).exists()


def test_a_run_that_is_corrected_during_a_recount_stays(earlier):
    draft = Draft(earlier, overwrite=True)
    (earlier / layout.CORRECTIONS).touch()
    with pytest.raises(RunError, match="corrected"):
        draft.publish()
    draft.close()


def test_two_counts_cannot_share_a_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(drafts, "LOCK_SECONDS", 0)
    first = Draft(tmp_path)
    with pytest.raises(RunError, match="another count"):
        Draft(tmp_path)
    assert first.folder.exists()
    first.close()


@pytest.mark.parametrize("moment", ["counting", "publishing"])
def test_what_a_kill_left_is_cleared(tmp_path, moment):
    subprocess.run([sys.executable, "-c", KILLED, tmp_path, moment], check=True)
    assert (tmp_path / layout.DRAFT).exists()
    Draft(tmp_path).close()
    assert not any(tmp_path.iterdir())
