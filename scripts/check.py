"""Set up `.venv`, then run the linters, the type checker and the tests.

Arguments go to pytest. Needs only Python 3.11 or later.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")


def main() -> int:
    if not PROGRAMS.exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    for program, *arguments in (
        ("python", "-m", "pip", "install", "--quiet", "--editable", ".[dev]"),
        # TrackEval asks for the desktop build of OpenCV, which would overwrite the headless one.
        ("python", "-m", "pip", "install", "--quiet", "--no-deps", "trackeval==1.3.0"),
        ("ruff", "check"),
        ("ruff", "format", "--check"),
        ("mypy",),
        ("lint-imports",),
        ("pytest", *sys.argv[1:]),
    ):
        print("$", program, *arguments, flush=True)
        if status := subprocess.run([PROGRAMS / program, *arguments], cwd=ROOT).returncode:
            return status
    return 0


if __name__ == "__main__":
    sys.exit(main())
