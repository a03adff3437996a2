"""Telling a folder's label format, and reading its label files."""

from dataclasses import dataclass, field
from pathlib import Path

from croptally.core.errors import DatasetError
from croptally.datasets.coco import read_coco
from croptally.datasets.folder import Folder, PhotoIndex, pair
from croptally.datasets.labelme import read_labelme
from croptally.datasets.own_splits import is_split_list, mark_own_splits, split_named
from croptally.datasets.records import Faults, WrittenLabels
from croptally.datasets.voc import read_voc
from croptally.datasets.yolo import read_yolo
from croptally.datasets.yolo_names import (
    LIST_NAMES,
    DataYaml,
    find_yaml,
    given_yaml,
    names_by_folder,
)
from croptally.tables.text import read_names


@dataclass
class WrittenSet:
    root: Path
    formats: list[str] = field(default_factory=list)
    labels: list[WrittenLabels] = field(default_factory=list)  # in the natural order of photos
    declared: list[str] = field(default_factory=list)  # stage names, in the set's own order


def read_label_files(path: Path, faults: Faults) -> WrittenSet:
    """Read a set from its folder, or from its data.yaml or one of its COCO files."""
    given = path.suffix.lower() if path.is_file() else ""
    data = given_yaml(path) if given in (".yaml", ".yml") else None
    folder = _scan(data.root if data else path)
    photos = folder.photos
    if not photos:
        raise DatasetError(f"{folder.root}: holds no photos")
    index, found = PhotoIndex(photos), WrittenSet(folder.root)
    voc, stray_xml = pair([] if given else folder.ending(".xml"), index, faults)
    texts = [file for file in folder.ending(".txt") if file.name.lower() not in LIST_NAMES]
    yolo, stray_text = pair([] if given == ".json" else texts, index, faults)
    data = data or (find_yaml(folder) if yolo else None)
    if voc or yolo:
        _keep_one_format(voc, yolo, data, folder, faults)
        _read_yolo(found, yolo, folder, data, faults)
        _read_voc(found, voc, folder, faults)
        label_folders = {(file.parent, file.suffix) for file in (*voc.values(), *yolo.values())}
        for file in (*stray_xml, *stray_text):
            if (file.parent, file.suffix) in label_folders and not is_split_list(file):
                faults.warn("no-photo", f"{file}: no photo of its own has this name")
        labelled = {*voc, *yolo}
    else:
        files = [path] if given == ".json" else folder.ending(".json")
        _read_coco(found, files, folder, index, faults)
        labelled = {each.photo for each in found.labels}
    if not given:
        labelled |= _read_labelme(found, folder, index, labelled, faults)
    if not found.formats:
        raise DatasetError(
            f"{path}: found {len(photos)} photos but no labels: expected Pascal VOC .xml, "
            "YOLO .txt or LabelMe .json files named like the photos, or a COCO .json file"
        )
    for photo in [] if given == ".json" else photos:
        if photo not in labelled:
            faults.warn("no-labels", f"{photo}: has no label file, and is left out")
    order = {photo: place for place, photo in enumerate(photos)}
    found.labels.sort(key=lambda each: order[each.photo])
    mark_own_splits(found.labels, folder.root, index, stray_text, data, faults)
    return found


def _scan(path: Path) -> Folder:
    if path.is_dir():
        return Folder.scan(path)
    if not path.exists():
        raise DatasetError(f"{path}: no such folder")
    if path.suffix.lower() != ".json":
        raise DatasetError(f"{path}: not a folder of labelled photos, a data.yaml or a COCO file")
    beside = Folder.scan(path.parent)
    # COCO files usually lie in annotations/, next to the folders of photos.
    return beside if beside.photos else Folder.scan(path.resolve().parent.parent)


def _keep_one_format(
    voc: dict[Path, Path],
    yolo: dict[Path, Path],
    data: DataYaml | None,
    folder: Folder,
    faults: Faults,
) -> None:
    """Sets are often converted in place. A data.yaml shows that the YOLO files are meant."""
    both = voc.keys() & yolo.keys()
    for photo in both:
        del (voc if data else yolo)[photo]
    if both:
        used = "YOLO" if data else "VOC"
        faults.warn(
            "labels", f"{folder.root}: {len(both)} photos have VOC and YOLO files; {used} is read"
        )


def _read_yolo(
    found: WrittenSet,
    pairs: dict[Path, Path],
    folder: Folder,
    data: DataYaml | None,
    faults: Faults,
) -> None:
    if not pairs:
        return
    found.formats.append("YOLO")
    lists = names_by_folder(folder, pairs.values(), data, faults)
    found.declared += [name for each in lists.values() if each for name in each.names.values()]
    for photo, file in pairs.items():
        with faults.collecting():
            found.labels.append(read_yolo(file, photo, lists[file.parent]))


def _read_voc(found: WrittenSet, pairs: dict[Path, Path], folder: Folder, faults: Faults) -> None:
    if not pairs:
        return
    found.formats.append("VOC")
    if (classes := folder.root / "classes.txt").is_file():
        try:
            found.declared += read_names(classes)
        except DatasetError as error:  # VOC files name their own stages
            faults.warn("stage", str(error))
    for photo, file in pairs.items():
        with faults.collecting():
            found.labels.append(read_voc(file, photo))


def _read_labelme(
    found: WrittenSet, folder: Folder, index: PhotoIndex, labelled: set[Path], faults: Faults
) -> set[Path]:
    """Trainers need LabelMe's files converted, so a photo's other labels are the later ones."""
    pairing, read = Faults(), set()
    pairs, strays = pair(folder.ending(".json"), index, pairing)
    for photo in (photo for photo in pairs if photo not in labelled):
        read.add(photo)  # also where its file is refused
        with faults.collecting():
            if labels := read_labelme(pairs[photo], photo, faults):
                found.labels.append(labels)
            else:
                read.remove(photo)
    if read:
        found.formats.append("LabelMe")
        faults += pairing
        folders = {pairs[photo].parent for photo in read}
        for file in (file for file in strays if file.parent in folders and not labelled):
            faults.warn("no-photo", f"{file}: no photo of its own has this name")
    return read


def _read_coco(
    found: WrittenSet, files: list[Path], folder: Folder, index: PhotoIndex, faults: Faults
) -> None:
    labels: dict[Path, WrittenLabels] = {}
    splits = {
        file: split_named(file.resolve().parts[-1:])
        or (split_named(file.relative_to(folder.root).parts) if file in folder.files else None)
        for file in files
    }
    # The files of the splits come before one that holds them all again.
    for file in sorted(files, key=lambda file: (splits[file] is None, splits[file] != "train")):
        if (content := read_coco(file, splits[file], index, faults)) is None:
            continue
        found.formats = ["COCO"]
        found.declared += content[1]
        if repeated := sum(labels.setdefault(each.photo, each) is not each for each in content[0]):
            faults.warn("labels", f"{file}: {repeated} photos were listed before, and count once")
    found.labels = list(labels.values())
