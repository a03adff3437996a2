"""What reaches the terminal, and what is said when nothing more can be written."""

import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from croptally import open_run
from croptally.cli.streams import plain
from tests.media.server import Camera, transport_stream
from tests.runs.disc_row import film

NAME = "\x1b[31ma\x1b]0;title\x07\r\x9b2J\u202e.mp4"


def test_control_codes_in_a_name_are_printed_as_text(croptally, tmp_path):
    result = croptally("count", tmp_path / NAME, "--out", tmp_path / "run")
    assert "\\u001b[31ma\\u001b]0;title" in result.err and result.err.rstrip("\n").isprintable()


def test_json_reads_back_the_same():
    assert json.loads(plain(json.dumps(NAME, ensure_ascii=False))) == NAME


@pytest.mark.parametrize(
    ("owner", "name", "place"), [(os, "fsync", ".txt"), (Path, "write_bytes", "run")]
)
def test_a_full_disk_is_reported_with_the_place(
    croptally, disc_model, disc_video, tmp_path, monkeypatch, owner, name, place
):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(owner, name, full)
    result = croptally("count", disc_video[0], "--model", disc_model, "--out", tmp_path / "run")
    assert result.status == 2 and not (tmp_path / "run").exists()
    assert str(tmp_path / "run") in result.err and f"{place}: No space left" in result.err


def test_a_live_count_whose_output_is_closed_says_so_and_keeps_its_run(disc_model, tmp_path):
    frames = [frame for frame in film(36)[0] for _ in range(3)]
    with Camera(*transport_stream(frames)) as camera:
        words = "count", camera.url, "--model", disc_model, "--out", tmp_path
        with subprocess.Popen(
            [sys.executable, "-m", "croptally", *words],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as child:
            child.stdout.close()
            last = child.stderr.read().splitlines()[-1]
    assert child.returncode == 3 and last.startswith("croptally: standard output: ")
    assert open_run(tmp_path).total > 0 and (tmp_path / "report.html").exists()
