"""The app's side of job_child.py."""

import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from subprocess import PIPE, Popen
from tempfile import TemporaryFile
from typing import Any

from croptally.core.errors import RunError

# -P: a file in the current folder must not be imported in place of a library.
COMMAND = sys.executable, "-P", "-m", "croptally.web.job_child"


class Worker(ExitStack):
    """A child process for one job at a time. `close` ends it, and `start` makes the next."""

    _child: Popen[bytes] | None = None

    def start(self) -> None:
        """Start it, unless it is waiting already."""
        if not self._child or self._child.poll() is not None:
            self._errors = self.enter_context(TemporaryFile())  # noqa: SIM115
            child = Popen(COMMAND, stdin=PIPE, stdout=PIPE, stderr=self._errors)
            self._child = self.enter_context(child)
            self.callback(self.kill)

    def do(self, kind: str, arguments: dict[str, Any]) -> Iterator[tuple[str, float | None]]:
        """Each task with its share done, until the job ends."""
        child = self._child
        assert child and child.stdin and child.stdout
        with suppress(OSError), child.stdin as order:  # if it has died, its status says why
            order.write(json.dumps([kind, arguments], default=str).encode())
        yield from (json.loads(line) for line in child.stdout if line.endswith(b"\n"))
        if status := child.wait():
            self._errors.seek(0)
            lines = self._errors.read().decode(errors="replace").strip().splitlines()
            raise RunError(lines[-1] if lines else f"it stopped with status {status}")

    def kill(self) -> None:
        if self._child:
            self._child.kill()
