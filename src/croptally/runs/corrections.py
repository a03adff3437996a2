"""A reviewer's corrections: an append-only log beside the model's result, a JSON object a line."""

import json
import os
from datetime import UTC, datetime
from pathlib import Path

from croptally.core.errors import CroptallyError, RunError
from croptally.runs import layout
from croptally.runs.actions import Add, AddMany, Correction, correction_parser
from croptally.runs.records import Result
from croptally.runs.revision import Revision

FORMAT = 2
LOCK = ".corrections.lock"


class OvertakenError(CroptallyError):
    """Someone else has corrected the run since its sender last looked."""


class CorrectionLog:
    """Several processes may hold one log. Each catches up with the others before it writes."""

    def __init__(self, folder: Path, result: Result) -> None:
        self._path = folder / layout.CORRECTIONS
        self._result = result
        self._forget()
        self.catch_up()

    def catch_up(self) -> None:
        """Apply the lines that were written since the last look."""
        size = self._path.stat().st_size if self._path.exists() else 0
        if size < self._bytes_read:  # its owner deleted it, to start the review again
            self._forget()
        if size == self._bytes_read:
            return
        with self._path.open("rb") as file:
            file.seek(self._bytes_read)
            for line in file:
                if line.strip():
                    correction = self._parse(line)
                    if correction is None:
                        return
                    self.revision.replay(correction)
                    self._note(correction)
                self._bytes_read += len(line)
                self._line_is_open = not line.endswith(b"\n")

    def append(self, correction: Correction, after: int | None = None) -> set[int]:
        """Check and store a correction. It is on disk when this returns the changed organs.

        With `after`, it is stored only if the log has that many entries.
        """
        from filelock import FileLock  # slow to import, and counting has no use for it

        with FileLock(self._path.with_name(LOCK)):
            self.catch_up()
            if correction.key in self.by_key:
                return set()
            if after not in (None, self.entries):
                raise OvertakenError("the run has been corrected elsewhere since; look again")
            if isinstance(correction, Add | AddMany):
                correction = correction.model_copy(update={"organ": self.revision.next_id})
            changed = self.revision.apply(correction)
            try:
                self._write(correction)
            except OSError:
                self._forget()
                self.catch_up()
                raise
        return changed

    def _write(self, correction: Correction) -> None:
        time = datetime.now(UTC).isoformat(timespec="seconds")
        entry = {"format": FORMAT, "time": time, **correction.model_dump()}
        if correction.key is None:
            del entry["key"]
        line = b"\n" * self._line_is_open + json.dumps(entry).encode() + b"\n"
        with self._path.open("ab") as file:
            file.truncate(self._bytes_read)  # drops a line that a kill tore
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
        self._bytes_read += len(line)
        self._line_is_open = False
        self._note(correction)

    def _note(self, correction: Correction) -> None:
        self.entries += 1
        self.latest = correction
        if correction.key is not None:
            self.by_key[correction.key] = correction

    def _parse(self, line: bytes) -> Correction | None:
        """None for a torn last line, which was never acknowledged to its writer."""
        try:
            entry = json.loads(line)
            if (version := entry.pop("format")) not in (1, FORMAT):
                raise RunError(f"{self._path}: format {version} needs a newer croptally")
            if version == 1 and entry["action"] == "box":  # these were for training alone
                entry["exact"] = False
            entry.pop("time", None)
            return correction_parser().validate_python(entry)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            if not line.endswith(b"\n"):
                return None
            raise RunError(f"{self._path}: correction {self.entries + 1} is damaged") from error

    def _forget(self) -> None:
        self.revision = Revision(self._result)
        self.entries = 0
        self.by_key: dict[str, Correction] = {}
        self._bytes_read = 0
        self._line_is_open = False
