"""Run the linters, the type checker and the tests. Arguments go to pytest."""

import subprocess
import sys
from pathlib import Path

# A worker that hangs is ended, and its successor would only meet the same test.
WORKERS = "-n", "auto", "--maxprocesses", "8", "--dist", "loadfile", "--max-worker-restart", "0"

for command in (
    ["ruff", "check"],
    ["ruff", "format", "--check"],
    ["mypy"],
    ["lint-imports"],
    # Where PYTHONDONTWRITEBYTECODE is set, every process that a test starts would compile anew.
    [sys.executable, "-m", "compileall", "-q", "src"],
    ["pytest", *WORKERS, *sys.argv[1:]],
):
    print("$", *command, flush=True)
    if status := subprocess.run(command, cwd=Path(__file__).parents[1]).returncode:
        sys.exit(status)
