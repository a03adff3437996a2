"""MOT text: a box a row, as `frame,id,x,y,w,h,score,stage,...`, with frames numbered from 1."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from croptally.core.boxes import Array, from_xywh, to_xywh
from croptally.core.detections import Detections
from croptally.core.errors import InputError, LimitError
from croptally.core.files import replacing
from croptally.core.limits import MAX_BOXES_PER_FRAME, MAX_STAGES
from croptally.tables.mot_columns import Columns, read_header
from croptally.tables.text import read_names, stage_key, with_commas

MAX_FILE_BYTES = 4 * 2**30
MAX_FRAME_NUMBER = 10_000_000  # 92 hours at 30 frames a second
MAX_COORDINATE = 1e6
CHUNK_ROWS = 50_000
NO_STAGE = "organ"
ROW = "%d,%d,%.2f,%.2f,%.2f,%.2f,%.4f,%d,%.2g"
COLUMNS = "frame,id,x,y,w,h,score,stage"
HEADER_LINES = 10  # a header may stand under a title
# The files that may name the stages, and the first stage's index in each. CVAT writes the second.
NAME_FILES = {"classes.txt": 0, "labels.txt": 1}

Lines = list[tuple[int, str]]  # each with its number


@dataclass(frozen=True, eq=False)
class MotTable:
    """Parallel arrays, in order of frame, and otherwise in the file's order."""

    frames: Array  # numbered from 1
    ids: Array  # -1 in a file of detections
    boxes: Array  # (n, 4) left, top, right, bottom
    scores: Array  # 1 where the file gives none; in ground truth, 0 marks a row to ignore
    stages: Array  # indices into stage_names
    stage_names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def last_frame(self) -> int:
        return int(self.frames[-1]) if len(self) else 0

    def rows(self, frame_number: int) -> slice:
        start, stop = self.frames.searchsorted([frame_number, frame_number + 1]).tolist()
        return slice(start, stop)

    def at(self, frame_number: int) -> Detections:
        """A frame's boxes: none where the file has no row for it."""
        rows = self.rows(frame_number)
        return Detections(self.boxes[rows], self.scores[rows], self.stages[rows])


def read_mot(path: str | Path) -> MotTable:
    """Read a file of detections or tracks, with stage names from a file beside it."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise LimitError(f"{path}: larger than the limit of {MAX_FILE_BYTES // 2**30} GB")
    beside = map(path.with_name, NAME_FILES)
    classes = next((each for each in beside if each != path and each.is_file()), None)
    names = read_names(classes) if classes else ()
    chunks = [_check(path, *chunk) for chunk in _read_chunks(path)]
    chunks = chunks or [_check(path, np.zeros((0, 8)), np.zeros(0, int))]
    frames, ids, boxes, scores, stages, lines = map(np.concatenate, zip(*chunks, strict=True))
    del chunks
    if classes and names:
        start = 0 if (stages == 0).any() else NAME_FILES[classes.name]
        stages = np.where(stages < 0, stages, stages - start)
        if (beyond := stages >= len(names)).any():
            raise InputError(
                f"{path}:{lines[beyond.argmax()]}: the stage index is too high: "
                f"{classes.name} names only {len(names)} stages, from {start}"
            )
    if (np.diff(frames) < 0).any():
        order = np.argsort(frames, kind="stable")
        frames, ids, boxes = frames[order], ids[order], boxes[order]
        scores, stages = scores[order], stages[order]
    crowded = frames[MAX_BOXES_PER_FRAME:] == frames[:-MAX_BOXES_PER_FRAME]
    if crowded.any():
        number = frames[crowded.argmax()]
        raise LimitError(f"{path}: frame {number} is over the limit of {MAX_BOXES_PER_FRAME} boxes")
    stages, names = _name_stages(stages, names)
    first = {stage_key(name): name for name in reversed(names)}  # `Ripe` and `ripe` are one
    merged = tuple(dict.fromkeys(first[stage_key(name)] for name in names))
    table = np.array([merged.index(first[stage_key(name)]) for name in names], np.int64)
    return MotTable(frames, ids, boxes, scores, table[stages], merged)


def _read_chunks(path: Path) -> Iterator[tuple[Array, Array]]:
    """The numbers (n, columns) of some rows, and the rows' line numbers."""
    # An undecodable byte is no digit, so it is refused with its line like any other.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        rest = enumerate(file, 1)
        header, below = _split_header(path, list(islice(rest, HEADER_LINES)))
        lines = chain(below, rest)
        numbered = ((number, row) for number, line in lines if (row := with_commas(line)))
        while chunk := list(islice(numbered, CHUNK_ROWS)):
            numbers, rows = zip(*chunk, strict=True)
            try:
                yield _parse(rows, header), np.array(numbers)
            except ValueError:
                _refuse_row(path, chunk, header)


def _split_header(path: Path, head: Lines) -> tuple[Columns | None, Lines]:
    """The header among the first lines, if there is one, and the lines below it."""
    for number, line in head:
        first_row = next((row for _, row in head[number:] if with_commas(row)), "")
        if header := read_header(line, first_row, f"{path}:{number}"):
            return header, head[number:]
    return None, head


def _parse(rows: Sequence[str], header: Columns | None) -> Array:
    """The columns up to the stage, in MOT's order. Further ones may hold anything."""
    load = partial(np.loadtxt, rows, delimiter=",", quotechar='"', comments=None, ndmin=2)
    if header:
        present = {to: place for to, place in enumerate(header.places) if place is not None}
        values = np.full((len(rows), 8), -1.0)
        values[:, list(present)] = load(usecols=list(present.values()))
        header.to_xywh(values[:, 2:6])
        return values
    columns, *others = {row.count(",") + 1 for row in rows}
    if columns < 6 or others:
        raise ValueError("too few columns, or not the same number")
    values = load(usecols=range(min(columns, 8)))
    in_metres = columns == 10 and (values[:, 7] != values[:, 7].round()).any()
    return values[:, :7] if in_metres else values  # MOT15 ends its rows with a position


def _refuse_row(path: Path, chunk: Lines, header: Columns | None) -> NoReturn:
    columns = chunk[0][1].count(",") + 1
    for number, row in chunk:
        if "\ufffd" in row or "\0" in row:
            raise InputError(f"{path}:{number}: not UTF-8 text; save the file as UTF-8")
        try:
            _parse([row], header)
        except ValueError:
            expected = header.header if header else COLUMNS
            raise InputError(
                f"{path}:{number}: expected numbers, as {expected}, but found {row[:60]!r}"
            ) from None
        if not header and (found := row.count(",") + 1) != columns:
            raise InputError(f"{path}:{number}: {found} columns, where other rows have {columns}")
    raise InputError(f"{path}: not rows of {COLUMNS}")


def _check(path: Path, values: Array, lines: Array) -> tuple[Array, ...]:
    absent = np.full(len(values), -1.0)
    frames, ids, xywh = values[:, 0], values[:, 1], values[:, 2:6]
    scores = values[:, 6] if values.shape[1] > 6 else absent
    stages = values[:, 7] if values.shape[1] > 7 else absent
    with np.errstate(invalid="ignore"):
        faults = (
            (~np.isfinite(values).all(1), "a value is not a finite number"),
            ((frames < 1) | (frames % 1 > 0), "frames are numbered 1, 2, 3 and so on"),
            (frames > MAX_FRAME_NUMBER, f"the frame is past the limit of {MAX_FRAME_NUMBER}"),
            ((ids % 1 > 0) | (np.abs(ids) > 2**53), "the id is not a whole number"),
            ((np.abs(xywh) > MAX_COORDINATE).any(1), "the box lies far outside any picture"),
            ((xywh[:, 2:] < 0).any(1), "the box has a negative width or height"),
            ((scores != -1) & ((scores < 0) | (scores > 1)), "the score is not from 0 to 1"),
            ((stages < -1) | (stages % 1 > 0), "the stage is not an index from 0, or -1 for none"),
            (stages >= MAX_STAGES, f"the stage index is past the limit of {MAX_STAGES} stages"),
        )
    for wrong, message in faults:
        if wrong.any():
            raise InputError(f"{path}:{lines[wrong.argmax()]}: {message}")
    return (
        frames.astype(np.int64),
        ids.astype(np.int64),
        from_xywh(xywh).astype(np.float32),
        np.abs(scores).astype(np.float32),
        stages.astype(np.int64),
        lines,
    )


def _name_stages(stages: Array, names: tuple[str, ...]) -> tuple[Array, tuple[str, ...]]:
    unstaged = stages < 0
    if len(names) == 1:
        return np.zeros_like(stages), names
    if unstaged.all() and (len(stages) or not names):
        return np.zeros_like(stages), (NO_STAGE,)
    names = names or tuple(f"stage {index}" for index in range(stages.max() + 1))
    if unstaged.any():
        return np.where(unstaged, len(names), stages), (*names, NO_STAGE)
    return stages, names


def format_rows(
    frames: ArrayLike,
    ids: ArrayLike,
    boxes: Array,
    scores: ArrayLike,
    stages: ArrayLike,
    visibility: ArrayLike = 1,
    more: Sequence[float] = (),
) -> str:
    """Rows of `frame,id,x,y,w,h,score,stage,visibility`. One number serves for all the boxes."""
    values = np.empty((len(boxes), 9))
    values[:, 0], values[:, 1], values[:, 2:6] = frames, ids, to_xywh(boxes)
    values[:, 6], values[:, 7], values[:, 8] = scores, stages, visibility
    row = ROW + "".join(f",{number:.10g}" for number in more) + "\n"
    return (row * len(values)) % tuple(values.ravel().tolist())


def as_stored(found: Detections) -> Detections:
    """Rounded as a row is, so that reading the row gives the same numbers."""
    boxes, scores = found.boxes.astype(float).round(2), found.scores.astype(float).round(4)
    return Detections(boxes.astype(np.float32), scores.astype(np.float32), found.stages)


def write_mot(path: Path, chunks: Iterable[Sequence[Any]]) -> None:
    """Write chunks of `format_rows`' arguments, holding one in memory at a time."""
    with replacing(path) as draft, draft.open("wb") as file:
        for chunk in chunks:
            file.write(format_rows(*chunk).encode())
