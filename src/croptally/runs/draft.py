"""A run folder while it is written: hidden until it is whole, and never over someone's work."""

import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from croptally.core.errors import RunError
from croptally.core.files import make_folder
from croptally.runs import layout, written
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
        self._made = make_folder(out)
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
        out, hidden = self.out, self._hidden
        old = written.run_files(out)[::-1]
        theirs, aside = set(written.changed(out, old)), written.place_aside(out)
        # Windows refuses to move a file that another program has open. The old run then returns.
        with ExitStack() as undo:
            for name in filter(theirs.__contains__, old):
                _move(out / name, aside / name, undo)
            (hidden / _OUTGOING).mkdir()
            for name in (*old, layout.DIGESTS):
                _move(out / name, hidden / _OUTGOING / name, undo)
            for name in (layout.DIGESTS, *written.run_files(hidden)):
                _move(hidden / name, out / name, undo)
            undo.pop_all()
        _remove_empty(out / layout.PICTURES, out / layout.VIEWS)
        self.folder = self.out
        shutil.rmtree(self._hidden)

    def close(self) -> None:
        """Leave things as they were found, unless the run is published."""
        if not self._lock.is_locked:
            return
        shutil.rmtree(self._hidden, ignore_errors=True)
        if self.folder == self.out:
            with suppress(OSError):  # unrecorded files are merely never deleted
                written.record_the_rest(self.out)
        self._lock.release()
        with suppress(OSError):
            Path(self._lock.lock_file).unlink(missing_ok=True)
            for folder in self._made:
                folder.rmdir()

    def _clear_after_a_kill(self) -> None:
        """Whoever left a draft here is gone, since the lock is ours."""
        if (self._hidden / _OUTGOING).exists() and not is_run(self.out):  # killed while publishing
            for name in (*written.run_files(self.out), layout.DIGESTS):
                (self.out / name).unlink(missing_ok=True)
            _remove_empty(self.out / layout.PICTURES, self.out / layout.VIEWS)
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


def _move(source: Path, target: Path, undo: ExitStack) -> None:
    """Move a file, if there is one."""
    if not source.exists(follow_symlinks=False):
        return
    for folder in reversed([folder for folder in target.parents[:3] if not folder.exists()]):
        folder.mkdir()
        undo.callback(_remove_empty, folder)
    source.rename(target)
    undo.callback(target.rename, source)


def _remove_empty(*folders: Path) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
