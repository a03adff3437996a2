"""Install from a wheel and from a git URL, and count as a new user: `python -m benchmarks.install`.

Each install has a new environment, away from the checkout. Both take the last commit.
"""

import os
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

from benchmarks.harness import print_table

ROOT = Path(__file__).resolve().parent.parent
GIT_URL = f"git+{ROOT.as_uri()}"

# Runs the command, and fails it if Python opens any socket or could import torch.
OFFLINE = """
import importlib.util, os, sys
assert importlib.util.find_spec("torch") is None, "the base install has torch"
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.sendto") and os._exit(9))
from croptally.cli.main import main
main()
"""
EXTRAS = {
    "train": ("train", "photos", "--out", "model"),
    "app": ("serve", "--port", "0"),
    "cluster": ("count", "row/row.mp4", "--cluster", "tcp://127.0.0.1:1"),
}


def try_install(source, folder):
    """The seconds to install, and the environment's megabytes."""
    venv.create(folder / "env", with_pip=True)
    programs = folder / "env" / ("Scripts" if os.name == "nt" else "bin")

    def run(program, *words, **options):
        return subprocess.run([programs / program, *words], cwd=folder, text=True, **options)

    start = time.perf_counter()
    run("python", "-m", "pip", "install", "--quiet", source, check=True)
    seconds = time.perf_counter() - start
    run("croptally", "simulate", "row", "--seconds", "1", check=True, capture_output=True)
    run("croptally", "simulate", "photos", "--photos", "3", check=True, capture_output=True)
    for words in ("demo",), ("count", "row/row.mp4"):
        run("python", "-c", OFFLINE, *words, check=True)
    for extra, words in EXTRAS.items():
        refusal = run("croptally", *words, capture_output=True)
        assert refusal.returncode == 2 and f"[{extra}]" in refusal.stderr, refusal.stderr
    files = (path for path in (folder / "env").rglob("*") if path.is_file())
    return f"{seconds:.0f}", f"{sum(path.stat().st_size for path in files) / 1e6:.0f}"


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        build = "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, GIT_URL
        subprocess.run([sys.executable, "-m", *build], check=True)
        (wheel,) = folder.glob("*.whl")
        sources = {f"a wheel of {wheel.stat().st_size / 1e6:.0f} MB": wheel, "a git URL": GIT_URL}
        table = [
            (title, *try_install(source, folder / str(number)))
            for number, (title, source) in enumerate(sources.items())
        ]
    print_table(("demo and count ran from", "seconds to install", "MB installed"), table)


if __name__ == "__main__":
    main()
