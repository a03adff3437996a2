import re
import subprocess
import sys

import pytest
import typer

from croptally import __version__
from croptally.cli.display import print_table
from croptally.cli.main import app

HEAVY = {"numpy", "cv2", "av", "pydantic", "onnxruntime", "scipy", "torch", "fastapi", "dask"}


def imported(*words):
    command = sys.executable, "-X", "importtime", "-m", "croptally", *map(str, words)
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_help_imports_nothing_heavy():
    assert not imported("--help") & HEAVY


def test_counting_imports_no_extra(disc_model, disc_video, tmp_path):
    modules = imported("count", disc_video[0], "--model", disc_model, "--out", tmp_path, "--video")
    assert "onnxruntime" in modules
    assert not modules & {"torch", "onnx", "matplotlib", "fastapi", "dask"}


@pytest.mark.parametrize("name", typer.main.get_command(app).commands)
def test_every_command_explains_itself(croptally, name):
    result = croptally(name, "--help")
    assert result.status == 0 and result.out.startswith(f"Usage: croptally {name}")


def test_help_lists_every_command_and_option_with_a_growers_first(croptally):
    listed = re.findall(r"^  ([a-z][a-z-]+)  ", croptally("--help").out, re.MULTILINE)
    assert listed[0] == "count" and listed[-1] == "train-appearance"
    assert set(listed) == set(typer.main.get_command(app).commands)
    options = croptally("count", "--help").out
    assert options.index("--out") < options.index("Many videos:") < options.index("--preset")


def test_the_version_is_shown(croptally):
    assert croptally("--version").out == f"croptally {__version__}\n"


def test_wide_letters_keep_a_table_straight(capsys):
    print_table(("stage", "n"), [("成熟", 12)])
    assert capsys.readouterr().out == "stage   n\n成熟   12\n"
