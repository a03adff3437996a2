"""A run folder while it is written: hidden until it is whole, and never over someone's work."""

import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from croptally.core.errors import RunError
from croptally.runs import layout
from croptally.runs.run import is_run, read_result

LOCK_SECONDS = 2  # long enough for the system to notice that a killed count has gone
_OUTGOING = "outgoing"  # in the draft: the files of the run that is being replaced


class Draft:
    """Write into `folder`, `publish` if all went well, and `close` in any case."""

    def __init__(self, out: Path, overwrite: bool = False) -> None:
        if out.exists() and not out.is_dir():
            raise RunError(f"{out}: is a file, and a run needs a folder")
        self.out, self._overwrite = out, overwrite
        self.folder = self._hidden = out / layout.DRAFT
        self._made = [folder for folder in (out, *out.parents) if not folder.exists()]
        out.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(out / layout.DRAFT_LOCK, LOCK_SECONDS, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise RunError(f"{out}: another count is writing there; use another --out") from None
        try:
            self._clear_after_a_kill()
            self._check_free()
            self._hidden.mkdir()
        except BaseException:
            self.close()
            raise

    def publish(self) -> None:
        """Move the files to their place. From then on `folder` is the run folder itself."""
        if self.folder == self.out:
            return
        self._check_free()
        outgoing = self._hidden / _OUTGOING
        outgoing.mkdir()
        moves = [(self.out / name, outgoing / name) for name in reversed(layout.WRITTEN)]
        moves += [(self._hidden / name, self.out / name) for name in layout.WRITTEN]
        # Windows refuses to move a file that another program has open. The old run then returns.
        with ExitStack() as undo:
            for source, target in moves:
                if source.exists():
                    source.rename(target)
                    undo.callback(target.rename, source)
            undo.pop_all()
        self.folder = self.out
        shutil.rmtree(self._hidden)

    def close(self) -> None:
        """Leave things as they were found, unless the run is published."""
        if not self._lock.is_locked:
            return
        shutil.rmtree(self._hidden, ignore_errors=True)
        self._lock.release()
        with suppress(OSError):
            Path(self._lock.lock_file).unlink(missing_ok=True)
            for folder in self._made:
                folder.rmdir()

    def _clear_after_a_kill(self) -> None:
        """Whoever left a draft here is gone, since the lock is ours."""
        if (self._hidden / _OUTGOING).exists() and not is_run(self.out):  # killed while publishing
            for name in layout.WRITTEN:
                with suppress(FileNotFoundError):
                    (self.out / name).rename(self._hidden / f"{name}.stale")
        shutil.rmtree(self._hidden, ignore_errors=True)

    def _check_free(self) -> None:
        out = self.out
        if (out / layout.CORRECTIONS).exists():
            raise RunError(
                f"{out}: holds a corrected run, which is never replaced; use another --out"
            )
        if is_run(out):
            read_result(out)  # refuses a file of that name that is not ours
            if not self._overwrite:
                raise RunError(f"{out}: already holds a run; use another --out, or --overwrite")
        elif taken := [name for name in layout.WRITTEN if (out / name).exists()]:
            raise RunError(f"{out}: a run would replace its {taken[0]}; use another --out")
