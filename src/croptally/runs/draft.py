"""A run folder while it is written: hidden until it is whole, and never over someone's work."""

import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from croptally.core.errors import RunError
from croptally.runs import layout
from croptally.runs.run import is_run


class Draft:
    """Write into `folder`, then `publish` or `discard`."""

    def __init__(self, out: Path, overwrite: bool = False) -> None:
        self.out = out
        self._overwrite = overwrite
        self._check_free()
        self._made = [folder for folder in (out, *out.parents) if not folder.exists()]
        self.folder = out / f".draft-{secrets.token_hex(4)}"
        self.folder.mkdir(parents=True)

    def publish(self) -> None:
        """Move the files to their place. From then on `folder` is the run folder itself."""
        if self.folder == self.out:
            return
        self._check_free()
        replaced = self.folder / "replaced"
        replaced.mkdir()
        for name in reversed(layout.WRITTEN):
            with suppress(FileNotFoundError):
                (self.out / name).rename(replaced / name)
        for name in layout.WRITTEN:
            with suppress(FileNotFoundError):
                (self.folder / name).rename(self.out / name)
        shutil.rmtree(self.folder)
        self.folder = self.out

    def discard(self) -> None:
        """Leave things as they were found, unless the run is published."""
        if self.folder == self.out:
            return
        shutil.rmtree(self.folder, ignore_errors=True)
        with suppress(OSError):
            for folder in self._made:
                folder.rmdir()

    def _check_free(self) -> None:
        out = self.out
        if out.exists() and not out.is_dir():
            raise RunError(f"{out}: is a file, and a run needs a folder")
        if (out / layout.CORRECTIONS).exists():
            raise RunError(
                f"{out}: holds a corrected run, which is never replaced; use another --out"
            )
        if is_run(out):
            if not self._overwrite:
                raise RunError(f"{out}: already holds a run; use another --out, or --overwrite")
        elif taken := [name for name in layout.WRITTEN if (out / name).exists()]:
            raise RunError(f"{out}: a run would replace its {taken[0]}; use another --out")
