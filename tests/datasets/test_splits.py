from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from croptally import load_datasets
from croptally.core.errors import DatasetError
from croptally.datasets.records import Faults
from croptally.datasets.relatives import families
from croptally.datasets.splits import complete_splits
from tests.datasets.sets import BOX, ROW, coco, kinds, read, splits, texture, voc, write


def yolo(photos):
    """The files of a set with these photos: names, or names with their pixels."""
    photos = photos if isinstance(photos, dict) else dict.fromkeys(photos)
    return photos | {name.replace(".jpg", ".txt"): ROW for name in photos} | {"classes.txt": "ripe"}


def test_seven_two_one_and_steady_as_the_set_grows(tmp_path):
    before = splits(read(tmp_path, yolo(f"IMG_{n}.jpg" for n in range(50))))
    assert Counter(before.values()) == {"train": 35, "valid": 10, "test": 5}
    after = splits(read(tmp_path, yolo(f"IMG_{n}.jpg" for n in range(55))))
    assert sum(before[name] != after[name] for name in before) <= 4


@pytest.mark.parametrize(
    "pattern",
    [
        "row{a}_frame{b:05}.jpg",
        "video{a}_{b}.jpg",
        "VID_20240501_1015{a:02}_{b:04}.jpg",
        "row-{a}.mp4#t={b}.jpg",
        "clip{a}/{b:06}.jpg",
        "clip{a}/frame_{b}.jpg",
        "images/video {a}/img_{b}.jpg",
        "IMG_10{a}_{b}.jpg",
        "DSC_10{a}_r{b}_c1.jpg",
        "plant{a}_tile_{b}_0.jpg",
        "{a}_{b}.jpg",
        "row{a}_mp4-{b}_jpg.rf.{a}f{b}.jpg",
        "IMG_{a}_jpg.rf.0f{b}.jpg",
    ],
)
def test_names_that_show_one_origin(pattern):
    names = [Path(pattern.format(a=a, b=b)) for a in range(6) for b in range(4)]
    assert families(names, ["ripe"]) == [list(range(a * 4, a * 4 + 4)) for a in range(6)]


@pytest.mark.parametrize(
    "pattern",
    ["{}.jpg", "IMG_{}.jpg", "tomato{}.jpg", "sample ({}).jpg", "IMG_20191215_1106{:02}.jpg"],
)
def test_names_that_show_none(pattern):
    assert families([Path(pattern.format(n)) for n in range(20)], ["ripe"]) == []


def test_frames_of_a_video_stay_on_one_side(tmp_path):
    found = splits(read(tmp_path, yolo(f"row{n // 4}_{n % 4}.jpg" for n in range(40))))
    sides = {(name.partition("_")[0], split) for name, split in found.items()}
    assert Counter(split for _, split in sides) == {"train": 7, "valid": 2, "test": 1}


def test_overlapping_tiles_stay_on_one_side_whatever_their_names(tmp_path):
    order = np.random.default_rng(0).permutation(30).reshape(10, 3)
    photos = {
        f"IMG_{number}.jpg": texture(scene, (512, 192))[:, 128 * place :][:, :256]
        for scene, numbers in enumerate(order)
        for place, number in enumerate(numbers)
    }
    found = splits(read(tmp_path, yolo(photos)))
    sides = ["+".join({found[f"IMG_{number}.jpg"] for number in numbers}) for numbers in order]
    assert Counter(sides) == {"train": 7, "valid": 2, "test": 1}


def test_one_video_is_cut_into_stretches_with_a_warning(tmp_path):
    found = read(tmp_path, yolo(f"row_frame{n}.jpg" for n in range(20)))
    assert list(splits(found).values()) == ["train"] * 14 + ["test"] * 2 + ["valid"] * 4
    assert kinds(found) == ["leak"]


@given(st.lists(st.tuples(st.integers(1, 30), st.integers(0, 2)), min_size=1, max_size=12))
def test_no_stage_is_lost_to_training_and_no_group_is_parted_in_silence(videos):
    ends = np.cumsum([0, *(length for length, _ in videos)])
    groups = [list(range(*ends[n : n + 2])) for n in range(len(videos))]
    stages = [np.array([stage]) for length, stage in videos for _ in range(length)]
    names, faults = [Path(str(n)) for n in range(len(stages))], Faults()
    sides = np.array(complete_splits(Path(), names, [None] * len(names), stages, groups, faults))
    assert set(np.ravel(stages)[sides == "train"]) == {stage for _, stage in videos}
    assert faults or all(len(set(sides[group])) == 1 for group in groups)
    assert len(names) < 10 or 0 < np.mean(sides == "valid") <= 0.6


@pytest.mark.parametrize(
    "files",
    [
        yolo(["train/a.jpg", "val/b.jpg"]),
        yolo(["images/train2017/a.jpg", "images/Validation/b.jpg"]),
        yolo(["x/a.jpg", "y/b.jpg"]) | {"data.yaml": "train: /m/x\nval: ..\\y\nnames: [ripe]"},
        yolo(["a.jpg", "b.jpg"]) | {"train.txt": "/m/a.jpg", "val.txt": "C:\\m\\b.jpg\r\n"},
        {"JPEGImages/a.jpg": None, "JPEGImages/b.jpg": None}
        | {f"Annotations/{name}.xml": voc(("ripe", *BOX)) for name in "ab"}
        | {"ImageSets/Main/train.txt": "a\n", "ImageSets/Main/val.txt": "b\n"},
        {"train/1.jpg": None, "valid/1.jpg": None}
        | {f"annotations/instances_{s}.json": coco({"1.jpg": []}) for s in ("train", "val")},
        {"train/1.jpg": None, "valid/1.jpg": None}
        | {f"{s}/_annotations.coco.json": coco({"1.jpg": []}) for s in ("train", "valid")},
    ],
)
def test_a_sets_own_splits_are_kept(tmp_path, files):
    found = read(tmp_path / "test", files)
    assert (list(splits(found).values()), found.has_own_splits) == (["train", "valid"], True)


def test_a_set_that_validates_on_its_training_photos_is_split_anew(tmp_path):
    data = {"data.yaml": "train: images\nval: images\nnames: [ripe]"}
    found = read(tmp_path, yolo(f"images/{n}.jpg" for n in range(10)) | data)
    assert Counter(splits(found).values()) == {"train": 7, "valid": 2, "test": 1}


def test_a_leak_in_a_sets_own_splits_is_reported(tmp_path):
    scenes = {"train/a.jpg": 1, "train/b.jpg": 2, "val/c.jpg": 3, "val/copied.jpg": 1}
    found = read(tmp_path, yolo({name: texture(n, (256, 192)) for name, n in scenes.items()}))
    assert kinds(found) == ["leak"]
    assert "copied.jpg: is in valid" in str(found.faults[0])


@pytest.fixture
def two_sets(tmp_path):
    first = {
        "a.jpg": None,
        "a.xml": voc(("Red", *BOX), ("stalk", 1, 1, 9, 9), ("pink", 2, 2, 9, 9)),
    }
    second = {"b.jpg": None, "b.txt": ROW, "classes.txt": "green\nred"}
    return write(tmp_path / "first", first), write(tmp_path / "second", second)


def test_sets_combine_with_stages_renamed_merged_and_dropped(two_sets):
    dataset = load_datasets([*two_sets, two_sets[0]], {"PINK": "red", "stalk": None})
    first, second = dataset.photos
    assert dataset.stages == ("red", "green")
    assert (first.stages.tolist(), first.boxes[0].tolist()) == ([0, 0], list(BOX))
    assert (second.stages.tolist(), second.source) == ([1], "second")


def test_a_set_does_not_vouch_for_stages_that_it_does_not_label(two_sets):
    dataset = load_datasets(two_sets)
    named = [{dataset.stages[stage] for stage in photo.labelled} for photo in dataset.photos]
    assert named == [{"pink", "Red", "stalk"}, {"green", "Red"}]


def test_a_set_of_empty_label_files_is_background_for_every_stage(two_sets, tmp_path):
    leaves = write(tmp_path / "leaves", {"c.jpg": None, "c.xml": voc()})
    assert load_datasets([two_sets[1], leaves]).photos[1].labelled == {0, 1}


def test_a_slip_in_renaming_is_refused(two_sets):
    with pytest.raises(DatasetError, match="cannot rename 'gren': the stages are green, red"):
        load_datasets(two_sets[1:], {"gren": "red"})
    with pytest.raises(DatasetError, match="every box was dropped"):
        load_datasets(two_sets[1:], {"green": None, "red": None})


def test_many_warnings_of_a_kind_are_abridged(tmp_path):
    told = []
    files = yolo(["a.jpg"]) | {f"{n}.jpg": None for n in range(9)}
    load_datasets([write(tmp_path, files)], on_fault=told.append)
    assert len(told) == 4
    assert "6 more of the kind 'no-labels'" in str(told[-1])
