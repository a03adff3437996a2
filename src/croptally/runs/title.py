"""The name that a user gave a run. It is kept in the folder, which keeps its own name and place."""

from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from croptally.core.errors import InputError, RunError
from croptally.core.files import write_text
from croptally.runs.records import Record

TITLE = "title.json"
MAX_LETTERS = 200


class Title(Record):
    format: Literal[1] = 1
    title: str


def read_title(folder: Path) -> str | None:
    path = folder / TITLE
    try:
        return Title.model_validate_json(path.read_bytes()).title if path.exists() else None
    except ValidationError as error:
        raise RunError(f"{path}: damaged, or written by a newer croptally") from error


def write_title(folder: Path, title: str) -> None:
    title = " ".join(title.split())
    if not 1 <= len(title) <= MAX_LETTERS:
        raise InputError(f"a name has from 1 to {MAX_LETTERS} letters")
    write_text(folder / TITLE, Title(title=title).model_dump_json(indent=2) + "\n")
