"""Small text files that people edit: label rows and lists of stage names."""

import re
import unicodedata
from pathlib import Path

from croptally.core.errors import DatasetError, LimitError
from croptally.core.limits import MAX_STAGES

MAX_LABEL_FILE_BYTES = 16 * 2**20
MAX_NAME_LENGTH = 200
SPACE_BETWEEN_CELLS = re.compile(r"[^,\s]\s+[^,\s]")


def read_bytes(path: Path, limit: int = MAX_LABEL_FILE_BYTES) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise LimitError(f"{path}: the file is larger than the limit of {limit // 2**20} MB")
        return path.read_bytes()
    except OSError as error:
        raise DatasetError(f"{path}: {error.strerror}") from error


def decode(data: bytes, path: Path, encoding: str = "utf-8-sig") -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        name = error.encoding.upper()
        raise DatasetError(f"{path}:{line}: not {name} text; save the file as {name}") from error


def read_text(path: Path, limit: int = MAX_LABEL_FILE_BYTES) -> str:
    return decode(read_bytes(path, limit), path)


def read_names(path: Path) -> tuple[str, ...]:
    """A classes.txt: a stage a line, where the first is stage 0. Blank lines do not count."""
    lines = enumerate(read_text(path).splitlines(), 1)
    names = tuple(stage_name(line, f"{path}:{number}") for number, line in lines if line.strip())
    if len(names) > MAX_STAGES:
        raise LimitError(f"{path}: {len(names)} stages; the limit is {MAX_STAGES}")
    return names


def stage_name(text: str, where: str) -> str:
    """A name without stray spaces. `where` is the file and line, for the message."""
    name = " ".join(unicodedata.normalize("NFC", text).replace("\ufeff", "").split())
    if not name:
        raise DatasetError(f"{where}: a stage has no name")
    if len(name) > MAX_NAME_LENGTH:
        raise LimitError(f"{where}: a stage name is over the limit of {MAX_NAME_LENGTH} letters")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise DatasetError(f"{where}: the stage name {name!r} holds a control character")
    return name


def stage_key(name: str) -> str:
    """Equal for spellings of one stage."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def with_commas(line: str) -> str:
    """A row of numbers, parted by commas whatever parted them, and with decimal points.

    A blank line or a comment gives nothing.
    """
    line = line.partition(" #")[0].strip(" ,;\t\r\n")
    if line.startswith("#"):
        return ""
    if "," in line and "." in line:  # the commas part the cells, or else the row stays unreadable
        return line
    if ";" in line or "\t" in line:
        return line.replace(",", ".").replace(";", ",").replace("\t", ",")
    return ",".join(line.replace(",", ".").split()) if SPACE_BETWEEN_CELLS.search(line) else line
