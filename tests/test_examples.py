"""The examples in the README and the manual.

A block fenced as `sh run` or `python run` is run. A page's blocks run in order, in one new folder
that holds `row.mp4`, a simulated tomato row. A block fenced with `file=NAME` is written to that
file. In other blocks, Python must compile and each `croptally` command must parse.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from croptally.cli.main import app
from croptally.simulation.writing import RowSettings, simulate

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
