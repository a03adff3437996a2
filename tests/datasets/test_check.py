import csv
import json
import os
import sys

import pytest

from croptally import check
from croptally.media.photos import read_photo
from tests.datasets.sets import BOX, ROW, voc, write

SMALL = 50, 40, 60, 50


@pytest.fixture
def labelled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {f"{n}.jpg": None for n in range(11)} | {"10.xml": voc()}
    objects = ("=1+1", *BOX), ("<script>", *SMALL), ("<script>", 1, 1, 11, 11)
    return write(tmp_path / "菜心 é", files | {f"{n}.xml": voc(*objects) for n in range(10)})


def test_the_census_and_the_contact_sheets(labelled, croptally, tmp_path):
    done = croptally("check", labelled)
    assert (done.status, done.err) == (0, "")
    assert "VOC labels on 11 photos, of which 1 show background alone" in done.out
    row = next(line.split() for line in done.out.splitlines() if line.startswith("<script>"))
    assert (row[1], sum(map(int, row[2:5])), row[-3]) == ("20", 20, "10")
    assert read_photo(tmp_path / "runs/check/contact-sheet.jpg").shape[1] > 2000
    assert read_photo(tmp_path / "runs/check/stages.jpg").shape[0] == 200


def test_json_and_renaming_write_nothing(labelled, croptally, tmp_path):
    done = croptally("check", labelled, "--json", "--rename", "=1+1=red", "--rename", "<script>=")
    summary = json.loads(done.out)
    assert (summary["format"], summary["usable"], list(summary["stages"])) == (1, True, ["red"])
    assert summary["photos"] == {"train": 8, "valid": 2, "test": 1}
    assert not (tmp_path / "runs").exists()
    assert "write OLD=NEW" in croptally("check", labelled, "--rename", "red").err


def test_every_bad_file_is_listed_and_the_status_is_2(tmp_path, croptally, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"a.txt": ROW + "1" + ROW[1:], "b.txt": "0 0.5", "c.txt": ROW, "classes.txt": "ripe"}
    write(tmp_path / "=set", files | {f"{name}.jpg": None for name in "abcd"})
    done = croptally("check", "=set", "--out", "out")
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert "a.txt:2: stage 1 has no name" in done.err
    rows = list(csv.reader((tmp_path / "out/faults.csv").read_text("utf-8-sig").splitlines()))
    assert [row[0] for row in rows[1:4]] == ["error", "error", "warning"]
    assert rows[2][2].startswith(f"'=set{os.sep}b.txt:1: expected")


def test_a_set_without_boxes_is_not_usable(tmp_path):
    assert not check(write(tmp_path, {"a.jpg": None, "a.xml": voc()}), tmp_path / "out").usable


def test_a_refusal_leaves_nothing_and_replaces_nothing(labelled, croptally, tmp_path):
    assert croptally("check", "nowhere").status == 2
    assert not (tmp_path / "runs").exists()
    write(tmp_path, {"out/faults.csv": "mine"})
    assert "already holds faults.csv" in croptally("check", labelled, "--out", "out").err
    assert (tmp_path / "out/faults.csv").read_text() == "mine"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems hold no such names")
def test_names_from_a_zip_in_another_encoding(labelled, croptally, disc_model):
    name = os.fsdecode("菜心".encode("gbk"))
    write(labelled, {f"{name}.jpg": None, f"{name}.xml": voc(("a", *BOX)), f"{name}2.jpg": None})
    assert croptally("check", labelled).status == 0
    assert croptally("detect", labelled, "--model", disc_model).status == 0
