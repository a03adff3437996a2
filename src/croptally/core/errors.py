"""The errors that a user can cause. Each message is one line that names the file and the cause."""

from collections.abc import Iterator
from contextlib import contextmanager


class CroptallyError(Exception):
    """The job was refused. The command line prints the message and exits with status 2."""


class InputError(CroptallyError):
    """A video, photo, stream, table or setting cannot be used."""


class DatasetError(CroptallyError):
    """A folder of labels cannot be used."""


class ModelError(CroptallyError):
    """A model cannot be found or read."""


class RunError(CroptallyError):
    """A run folder cannot be read, or may not be written."""


class LimitError(CroptallyError):
    """The input is past one of the stated limits."""


class MissingExtraError(CroptallyError):
    """An optional part of the installation is missing."""


def check_positive(name: str, value: float | None) -> None:
    if value is not None and not 0 < value < float("inf"):
        raise InputError(f"{name} must be a number above 0, not {value}")


def describe(error: CroptallyError | OSError) -> str:
    """One line, which names the file first."""
    named = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}"
    return " ".join((named or str(error)).splitlines())


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional part, so that their failure says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs the '{extra}' extra ({error.name} is missing): "
            f'run pip install ".[{extra}]" in the croptally folder'
        ) from error
