"""Several sets as one, with their stages renamed, merged or dropped."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from croptally.core.boxes import Array
from croptally.core.errors import DatasetError
from croptally.core.labels import Dataset, LabelledPhoto, Split
from croptally.core.progress import Progress, silent
from croptally.datasets.reading import read_set
from croptally.datasets.records import Fault, FaultKind
from croptally.tables.text import stage_key, stage_name

FAULTS_TOLD = 3  # of each kind, in each set

Renames = Mapping[str, str | None]  # a stage's new name, or None to drop its boxes


def load_datasets(
    paths: str | Path | Iterable[str | Path],
    rename: Renames | None = None,
    *,
    needed: Split | None = None,
    on_fault: Callable[[Fault], object] | None = None,
    progress: Progress = silent,
) -> Dataset:
    """Read sets of any format. A fatal fault refuses the job; `on_fault` hears the others.

    Each set is split by itself, so a photo's split does not depend on the sets beside it.
    A caller that uses one split alone names it as `needed`, which saves decoding the others.
    """
    paths = [paths] if isinstance(paths, str | Path) else paths
    datasets = []
    for path in {Path(path).resolve(): Path(path) for path in paths}.values():
        found = read_set(path, progress, needed=needed)
        if fatal := [fault for fault in found.faults if fault.fatal]:
            more = f" ({len(fatal) - 1} more: run `croptally check`)" if fatal[1:] else ""
            raise DatasetError(f"{fatal[0]}{more}")
        if not found.dataset.photos:
            reason = f"; {found.faults[0]}" if found.faults else ""
            raise DatasetError(f"{path}: no photo can be used{reason}")
        if on_fault:
            for fault in _abridged(found.faults, path):
                on_fault(fault)
        datasets.append(found.dataset)
    return combine(datasets, rename or {})


def _abridged(faults: Iterable[Fault], path: Path) -> Iterator[Fault]:
    seen: Counter[FaultKind] = Counter()
    for fault in faults:
        seen[fault.kind] += 1
        if seen[fault.kind] <= FAULTS_TOLD:
            yield fault
    for kind, number in seen.items():
        if (more := number - FAULTS_TOLD) > 0:
            yield Fault(kind, f"{path}: {more} more of the kind '{kind}'; run `croptally check`")


def combine(datasets: list[Dataset], rename: Renames) -> Dataset:
    """Stages whose names are equal, after renaming and whatever their letter case, are one."""
    known = {stage_key(name): name for dataset in datasets for name in dataset.stages}
    for old in rename:
        if stage_key(old) not in known:
            listed = ", ".join(known.values())
            raise DatasetError(f"cannot rename {old!r}: the stages are {listed}")
    new_names = {
        stage_key(old): stage_name(new, f"renaming {old!r}") if new else None
        for old, new in rename.items()
    }
    renamed = [[new_names.get(stage_key(name), name) for name in each.stages] for each in datasets]
    stages: dict[str, str] = {}
    for name in (name for names in renamed for name in names if name):
        stages.setdefault(stage_key(name), name)
    if not stages:
        raise DatasetError("there is no stage: every box was dropped, or no photo has any")
    merged = tuple(stages.values())
    photos = [
        photo
        for dataset, names in zip(datasets, renamed, strict=True)
        for photo in restage(dataset.photos, names, merged)
    ]
    return Dataset(merged, tuple(photos))


def stage_indices(names: Iterable[str | None], stages: Sequence[str]) -> Array:
    """Each name's place among the stages, or -1."""
    index_of = {stage_key(name): index for index, name in enumerate(stages)}
    return np.array([index_of.get(stage_key(name or ""), -1) for name in names], np.int64)


def restage(
    photos: Iterable[LabelledPhoto], names: Iterable[str | None], stages: Sequence[str]
) -> list[LabelledPhoto]:
    """Photos whose stages were `names`, indexed by `stages`. Boxes of other stages are dropped.

    A set that names no stage at all shows background alone, for every stage.
    """
    table, every = stage_indices(names, stages), frozenset(range(len(stages)))
    restaged = []
    for photo in photos:
        kept = table[photo.stages] >= 0
        labelled = frozenset(table[list(photo.labelled)].tolist()) - {-1}
        restaged.append(
            replace(
                photo,
                boxes=photo.boxes[kept],
                stages=table[photo.stages][kept],
                difficult=photo.difficult[kept],
                labelled=labelled if len(table) else every,
            )
        )
    return restaged
