"""Standard output and error, through which a file's name can only ever be text."""

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO

from croptally.core.errors import CroptallyError

# What a terminal would obey: control codes but for tabs and line ends, and changes of direction.
CONTROLS = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)")


class OutputError(CroptallyError):
    """Standard output or error takes no more. Not an OSError, which Typer would end on silently."""


def plain(text: str) -> str:
    """Control codes spelled out, in the way that JSON reads back."""
    return CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


class PlainStream(io.TextIOBase):
    """It claims not to be a terminal, so that no library sends it colours."""

    def __init__(self, stream: TextIO | None, name: str) -> None:
        self.stream, self._name = stream, name
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a Windows pipe cannot hold every name

    def write(self, text: str) -> int:
        if self.stream is None:
            raise OutputError(f"{self._name}: is closed")
        try:
            self.stream.write(plain(text))
            self.stream.flush()
        except OSError as error:
            # Python flushes once more at exit, which must not fail too.
            with suppress(OSError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self.stream.fileno())
            raise OutputError(f"{self._name}: {error.strerror}") from error
        return len(text)

    def fileno(self) -> int:
        return self.stream.fileno() if self.stream else super().fileno()


@contextmanager
def plain_streams() -> Iterator[None]:
    out: Any = PlainStream(sys.stdout, "standard output")
    err: Any = PlainStream(sys.stderr or io.StringIO(), "standard error")
    with redirect_stdout(out), redirect_stderr(err):
        yield


def terminal() -> TextIO | None:
    """Standard error itself, where it is a terminal."""
    stream = getattr(sys.stderr, "stream", sys.stderr)
    return stream if stream.isatty() else None
