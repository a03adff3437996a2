"""Which of a run's files are still as croptally wrote them. Only those are ever deleted."""

import hashlib
import itertools
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from croptally.core.errors import RunError
from croptally.core.files import replacing, write_text
from croptally.runs import layout


class _Digests(BaseModel):
    format: Literal[1] = 1
    files: dict[str, str] = {}  # by path in the run


def run_files(folder: Path) -> list[str]:
    """The files here under names that a run uses, whoever wrote them. The result comes last."""
    names = []
    for name in layout.WRITTEN:
        if name in (layout.PICTURES, layout.VIEWS) and (folder / name).is_dir():
            inside = (path.name for path in (folder / name).iterdir())
            names += [f"{name}/{each}" for each in inside if re.fullmatch(r"\d+\.jpg", each)]
        elif (folder / name).exists(follow_symlinks=False):
            names.append(name)
    return names


def changed(folder: Path, names: Iterable[str]) -> list[str]:
    """Those of these files that are not known to be as they were written."""
    known = _read(folder)
    paths = {name: folder / name for name in names}
    return [
        name
        for name, path in paths.items()
        if path.exists() and not (name in known and path.is_file() and known[name] == _digest(path))
    ]


def record(folder: Path, name: str) -> None:
    """Note a file that was just written."""
    _write(folder, _read(folder) | {name: _digest(folder / name)})


def record_the_rest(folder: Path) -> None:
    """Note the files that a count has left. Those that are noted may have been edited since."""
    known = _read(folder)
    rest = {name: _digest(folder / name) for name in run_files(folder) if name not in known}
    _write(folder, known | rest)


def place_aside(folder: Path) -> Path:
    """A new folder for files of the user's that are in the way."""
    places = (folder / layout.REPLACED / str(number) for number in itertools.count(1))
    return next(place for place in places if not place.exists())


@contextmanager
def rewriting(folder: Path, name: str) -> Iterator[Path]:
    """As `replacing`, but a file that the user has changed is first copied aside."""
    with replacing(folder / name) as draft:
        yield draft
        if changed(folder, [name]):
            (aside := place_aside(folder)).mkdir(parents=True)
            shutil.copy2(folder / name, aside)
            record(folder, name)  # one copy is enough, should the file be in use
    record(folder, name)


def check_not_replaced(out: Path, source: Path) -> None:
    """Refuse an input that a new run in `out` would take the place of."""
    paths = {out / part for name in run_files(out) for part in (name, name.partition("/")[0])}
    if source.exists() and any(path.exists() and source.samefile(path) for path in paths):
        raise RunError(f"{source}: is part of the run that would be replaced; use another --out")


def _read(folder: Path) -> dict[str, str]:
    try:
        return _Digests.model_validate_json((folder / layout.DIGESTS).read_bytes()).files
    except FileNotFoundError, ValueError:  # nothing is known, so nothing is deleted
        return {}


def _write(folder: Path, files: dict[str, str]) -> None:
    write_text(folder / layout.DIGESTS, _Digests(files=files).model_dump_json())


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
