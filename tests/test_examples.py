"""The examples in the README and the manual.

A block fenced as `sh run` or `python run` is run. A page's blocks run in order, in one new folder
that holds `row.mp4`, a simulated tomato row. A block fenced with `file=NAME` is written to that
file. In other blocks, Python must compile and each `croptally` command must parse.
"""

import json
import re
import shlex
import shutil
import sys
from array import array
from pathlib import Path
from types import SimpleNamespace as Fields
from unittest.mock import MagicMock

import numpy as np
import pytest
import typer

from croptally import open_run
from croptally.cli.main import app
from croptally.simulation.writing import RowSettings, simulate
from tests.runs.disc_row import film

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SHELL_MARKS = {"|", ">", ">>", "2>", "&", "&&", ";"}


def blocks(page):
    """Each fenced block's language, the other words of its fence, and its text."""
    fenced = re.findall(r"^```(\w*)(.*)\n((?:.*\n)*?)```$", page.read_text("utf-8"), re.MULTILINE)
    return [(language, words.split(), text) for language, words, text in fenced]


def commands(text):
    lines = text.replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


@pytest.fixture(scope="module")
def row(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("row"), RowSettings(seconds=2, size=(640, 360))).video


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any("run" in words for _, words, _ in blocks(page))],
    ids=lambda page: page.stem,
)
def test_examples_run(page, row, croptally, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(row, "row.mp4")
    names = {"__name__": "__main__"}
    for language, words, text in blocks(page):
        for word in words:
            if word.startswith("file="):
                Path(word.removeprefix("file=")).write_text(text, "utf-8")
        if "run" in words and language == "python":
            exec(compile(text, page.name, "exec"), names)
        elif "run" in words:
            for program, *arguments in commands(text):
                assert program == "croptally"
                result = croptally(*arguments)
                assert result.status == 0, (arguments, result.err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_parse(page):
    known = typer.main.get_command(app).commands
    for language, _, text in blocks(page):
        if language == "python":
            compile(text, page.name, "exec")
        for program, *words in commands(text) if language == "sh" else ():
            words = words[: next((n for n, w in enumerate(words) if w in SHELL_MARKS), None)]
            if Path(program).name == "croptally" and not {"--help", "--version"} & set(words):
                known[words[0]].make_context(words[0], words[1:])


def test_the_ros_node_counts_and_measures(tmp_path, monkeypatch, disc_model):
    pictures, truth = film()
    ros, published = MagicMock(ExternalShutdownException=RuntimeError, String=dict), []
    ros.create_node().create_publisher().publish = published.append

    def spin(node):
        (on_frame,) = ros.ApproximateTimeSynchronizer().registerCallback.call_args.args
        for n, rgb in enumerate(pictures):
            header = Fields(stamp=Fields(sec=1_800_000_000, nanosec=n * 33_333_333))
            colour, depth = (
                Fields(header=header, height=192, width=320, data=array("B", each.tobytes()))
                for each in (rgb, np.full((192, 320), 600, np.uint16))
            )
            on_frame(colour, depth, Fields(k=np.array([300, 0, 160, 0, 300, 96, 0, 0, 1.0])))
        raise KeyboardInterrupt

    ros.spin = spin
    modules = "rclpy rclpy.executors rclpy.qos message_filters sensor_msgs.msg std_msgs.msg"
    for name in modules.split():
        monkeypatch.setitem(sys.modules, name, ros)
    monkeypatch.chdir(tmp_path)
    (node,) = (text for _, _, text in blocks(ROOT / "docs/robots.md") if "rclpy" in text)
    exec(node.replace('"tomato"', repr(str(disc_model))), {})
    run = open_run("ros-run")
    assert (run.stages, run.complete) == (truth, True)
    assert [organ.width_mm for organ in run.organs] == pytest.approx([56] * run.total, rel=0.1)
    assert json.loads(published[0]["data"])["id"] in {organ.id for organ in run.organs}
