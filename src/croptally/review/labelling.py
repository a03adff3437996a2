"""Frames to draw on, for a crop that has no model yet.

They are kept as a run with no organs, so that the editor, the log of corrections and the export
serve them as they serve a count.
"""

import math
import tempfile
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from croptally.core.errors import InputError, LimitError
from croptally.core.files import write_text
from croptally.core.limits import MAX_STAGES
from croptally.core.progress import Progress, silent
from croptally.core.version import VERSION
from croptally.datasets.frames import DEFAULT_COUNT, take_frames
from croptally.datasets.writing import new_folder
from croptally.media.footage import open_footage
from croptally.review.frames import export_frames
from croptally.review.proposals import PROPOSALS, propose
from croptally.review.session import LABELLING
from croptally.runs import layout
from croptally.runs.records import Footage, Result, View
from croptally.runs.run import Run, open_run
from croptally.tables.text import stage_key
from croptally.training.train import train, training_settings

MAX_FRAMES = 1000
PROPOSING_CROPS = 640  # to learn from: 40 steps
# A threshold from so few frames is too high for the others, and deleting is quicker than drawing.
LENIENCY = 2 / 3


def start_labelling(
    footage: str | Path,
    out: str | Path,
    stages: Sequence[str],
    frames: int = DEFAULT_COUNT,
    progress: Progress = silent,
    model: str | Path | None = None,
) -> Run:
    """Store sharp, well-spread frames at full size in a new folder that the app can open.

    A `model` with these stages proposes their boxes.
    """
    started, stages = time.perf_counter(), check_stages(stages)
    if not 1 <= frames <= MAX_FRAMES:
        raise LimitError(f"take from 1 to {MAX_FRAMES} frames, not {frames}")
    with open_footage(footage) as video, new_folder(Path(out)) as draft:
        photos, notices = take_frames(
            footage, draft / layout.VIEWS, count=frames, progress=progress
        )
        views = []
        for photo in photos:
            number = int(photo.stem.rpartition("frame")[2])
            photo.rename(layout.view_path(draft, number))
            views.append(View(frame=number, seconds=round((number - 1) / video.fps, 3)))
        length = video.frame_count or views[-1].frame
        result = Result(
            version=VERSION,
            created=datetime.now(UTC).replace(microsecond=0),
            complete=True,
            footage=Footage(
                name=video.name,
                location=video.location,
                size=video.size,
                frames=length,
                keyframes=len(views),
                seconds=round(length / video.fps, 3),
            ),
            model=None,
            settings={"method": LABELLING},
            stages=stages,
            warnings=notices,
            elapsed_seconds=round(time.perf_counter() - started, 3),
            organs=(),
            views=tuple(views),
        )
        write_text(draft / layout.RESULT, result.model_dump_json())
        if model:
            propose(draft, model, draft / PROPOSALS, progress)
    return open_run(out)


def learn_and_propose(
    run: str | Path, out: str | Path, minutes: float | None = None, progress: Progress = silent
) -> None:
    """Write proposals to the file `out`, by a model that is trained for this and not kept.

    Unless `minutes` are given, a slow computer takes longer, and learns no less.
    """
    with tempfile.TemporaryDirectory() as scratch:
        frames = export_frames(run, Path(scratch, "frames"), progress=progress)
        epochs = math.ceil(PROPOSING_CROPS / frames.frames)
        budget = {"minutes": minutes} if minutes else {"epochs": epochs}
        settings = training_settings(changes={**budget, "validations": 1, "int8": False})
        trained = train(frames.folder, Path(scratch, "model"), settings, progress=progress)
        propose(Path(run), trained.model, Path(out), progress, LENIENCY)


def check_stages(names: Sequence[str]) -> tuple[str, ...]:
    stages = tuple(" ".join(name.split()) for name in names if name.strip())
    if not 1 <= len(stages) <= MAX_STAGES:
        raise InputError(f"name from 1 to {MAX_STAGES} stages, such as: green, ripe")
    if len(set(map(stage_key, stages))) < len(stages):
        raise InputError(f"two of these stages have the same name: {', '.join(stages)}")
    if not all(stage.isprintable() for stage in stages):
        raise InputError("a stage's name holds a character that cannot be printed")
    return stages
