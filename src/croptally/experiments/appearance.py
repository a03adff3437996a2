"""Train DeepSORT's appearance network on a user's own crop."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from croptally.core.appearance_card import AppearanceCard
from croptally.core.boxes import Array
from croptally.core.card import Credit
from croptally.core.errors import DatasetError, InputError, RunError, needs_extra
from croptally.core.frames import cut_out
from croptally.core.progress import Progress, silent
from croptally.detection.appearance import Embedder
from croptally.detection.catalogue import APPEARANCE
from croptally.experiments.identities import Identity, check_count, read_identities, thinned
from croptally.runs import layout
from croptally.runs.run import is_run, read_result
from croptally.tables.mot import read_mot

DEFAULT_STEPS = 500
MIN_IDENTITIES = 10
UNSEEN_SHARE = 0.2
MAX_UNSEEN = 1000
EDGE_PIXELS = 2


def train_appearance(
    sources: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    steps: int = DEFAULT_STEPS,
    start_from: str | Path | None = APPEARANCE,
    seed: int = 0,
    progress: Progress = silent,
) -> AppearanceCard:
    """Write `out`, an ONNX file, and give its card.

    A source is a run, or a folder with a folder of crops for each organ. A fifth of the organs
    are kept out of training, to score it. `start_from` None starts from random weights.
    """
    with needs_extra("train"):
        from croptally.nets.appearance import SIDE

    _check_free(Path(out))
    start = None if start_from is None else Embedder(start_from).path
    folders = [Path(sources)] if isinstance(sources, str | Path) else list(map(Path, sources))
    identities: list[Identity] = []
    credits = []
    # A source given twice would put its organs on both sides of the split.
    for folder in {folder.resolve(): folder for folder in folders}.values():
        read = _run_identities if is_run(folder) else read_identities
        found = read(folder, SIDE, progress)
        identities += found
        credits.append(Credit(name=folder.resolve().name, photos=sum(map(len, found))))
        check_count(folder, len(identities))
    if len(identities) < MIN_IDENTITIES:
        raise DatasetError(
            f"{', '.join(map(str, folders))}: {len(identities)} organs have two views or more, "
            f"and training needs {MIN_IDENTITIES}"
        )
    shuffled = [
        identities[index] for index in np.random.default_rng(seed).permutation(len(identities))
    ]
    unseen = min(round(UNSEEN_SHARE * len(shuffled)), MAX_UNSEEN)
    card = {"training_data": credits}
    return fit_appearance(
        shuffled[unseen:], shuffled[:unseen], Path(out), steps, start, seed, card, progress
    )


def fit_appearance(
    seen: Sequence[Identity],
    unseen: Sequence[Identity],
    out: Path,
    steps: int,
    start_from: Path | None,
    seed: int,
    card: Mapping[str, Any],
    progress: Progress = silent,
) -> AppearanceCard:
    """`train_appearance` for identities in memory. `card` gives credits, a licence and notes."""
    with needs_extra("train"):
        from croptally.experiments import appearance_learning as appearance

    net = appearance.start_network(start_from, seed)
    at_start = appearance.recognition(net, unseen)
    rate = appearance.FINE_TUNING_RATE if start_from else appearance.FRESH_RATE
    appearance.fit(net, seen, steps, rate, progress)
    trained = AppearanceCard(
        name=out.stem,
        parameters=sum(parameter.numel() for parameter in net.parameters()),
        identities=len(seen),
        unseen=appearance.recognition(net, unseen),
        unseen_at_start=at_start,
        **card,
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    appearance.write_appearance(out, net, trained)
    return trained


def tracked_identities(
    footage: Path, tracks: Path, side: int, progress: Progress = silent, topic: str | None = None
) -> list[Identity]:
    """Crops of each track in a MOT file, spread over the frames where no edge cuts its box."""
    from croptally.media.footage import open_footage

    table = read_mot(tracks)
    crops: dict[int, list[Array]] = defaultdict(list)
    with open_footage(footage, topic=topic) as frames:
        margins = np.concatenate([table.boxes[:, :2], frames.size - table.boxes[:, 2:]], 1)
        rows_by_track = defaultdict(list)
        for row in np.flatnonzero((margins >= EDGE_PIXELS).all(1)):
            rows_by_track[table.ids[row]].append(row)
        check_count(tracks, len(rows_by_track))
        rows_by_frame = defaultdict(list)
        for rows in rows_by_track.values():
            for row in thinned(rows):
                rows_by_frame[table.frames[row]].append(row)
        for frame in frames:
            for row in rows_by_frame.get(frame.index + 1, ()):
                crops[table.ids[row]].append(cut_out(frame.rgb(), table.boxes[row], (side, side)))
            progress("Cutting out organs", frame.index + 1, frames.frame_count)
    return [np.stack(views) for views in crops.values() if len(views) > 1]


def _run_identities(folder: Path, side: int, progress: Progress) -> list[Identity]:
    result = read_result(folder)
    footage, topic = result.footage, result.settings.get("topic")
    if not footage.location or not Path(footage.location).exists():
        raise RunError(f"{folder}: its footage is needed, and is not at '{footage.location}'")
    return tracked_identities(Path(footage.location), folder / layout.TRACKS, side, progress, topic)


def _check_free(out: Path) -> None:
    if out.suffix.lower() != ".onnx":
        raise InputError(f"{out}: the network is one file, so its name must end in .onnx")
    if out.exists():
        raise InputError(f"{out}: already exists; use another --out")
