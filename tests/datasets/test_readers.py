import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from croptally import load_datasets
from croptally.core.card import Credit, ModelCard
from croptally.core.errors import CroptallyError, DatasetError, LimitError
from croptally.datasets import fingerprints, folder
from croptally.datasets.reading import read_set
from croptally.datasets.writing import NewPhoto, write_dataset
from tests.datasets.sets import (
    BOX,
    ROW,
    coco,
    jpeg,
    kinds,
    labelme,
    labels,
    read,
    texture,
    voc,
    write,
)

RIPE = "ripe", *BOX
YOLO = {"a.jpg": None, "a.txt": ROW, "classes.txt": "ripe\n"}
YAML = {"a.jpg": None, "a.txt": ROW, "data.yaml": "names: [ripe]"}
VOC = {"a.jpg": None, "a.xml": voc(RIPE)}
COCO = {"a.jpg": None, "set.json": coco({"a.jpg": [(0, *BOX)]})}
LABELME = {"a.jpg": None, "a.json": labelme({})}


def declaring(encoding):
    return f'<?xml version="1.0" encoding="{encoding}"?>'


@pytest.mark.parametrize(
    "files",
    [
        VOC,
        VOC | {"a.xml": voc(RIPE, size=(0, 0))},
        VOC | {"a.xml": voc(("ripe", 8.2, 5.9, 40.0, 30.1))},
        VOC | {"a.xml": voc(("ripe", 40, 30, 8, 6))},
        VOC | {"a.xml": "\ufeff" + voc(RIPE, head=declaring("utf-8")).replace("\n", "\r\n")},
        VOC | {"a.xml": voc(RIPE, head="\n\n" + declaring("utf-16"))},
        VOC | {"a.xml": voc((*RIPE, "<part><name>stalk</name><bndbox/></part>"))},
        YOLO,
        YOLO | {"a.txt": "\ufeff\r\n0 0.3 0.3 0.4 0.4 \r\n\r\n", "classes.txt": "\ufeffripe\r\n"},
        YOLO | {"a.txt": "0,0.3,0.3,0.4,0.4"},
        YOLO | {"a.txt": "0, 0.3, 0.3, 0.4, 0.4,"},
        YOLO | {"a.txt": "0;0,3;0,3;0,4;0,4"},
        YOLO | {"a.txt": "0 0,3 0,3 0,4 0,4"},
        YOLO | {"a.txt": "0\t0.3\t0.3\t0.4\t0.4"},
        YOLO | {"a.txt": "0.0 3e-1 .3 .4 .4 0.97 # with a score"},
        YOLO | {"a.txt": "0 0.1 0.3 0.3 0.1 0.5 0.3 0.3 0.5"},
        YOLO
        | {"notes/README.txt": "Photos of row 7", "._a.txt": b"\0\5", "__MACOSX/a.txt": b"\0\5"},
        YOLO | {"classes.txt": "dog\nperson\nripe\n", "a.txt": "2" + ROW[1:]},
        YAML | {"data.yaml": "path: C:\\Users\\li\\set\ntrain: images/train\nnames:\n  0: ripe"},
        YAML | {"data.yaml": "train: /content/train\nval: /content/val\nnc: 1\nnames: ['ripe']"},
        YAML | {"data.yaml": "kpt_shape: [2, 3]\nnames: [ripe]", "a.txt": ROW[:-1] + " 0 0 0" * 2},
        LABELME,
        LABELME | {"a.json": labelme({"points": [[40, 6], [8, 30]]}, size=(None, None))},
        LABELME | {"a.json": labelme({"points": [[8, 6], [40, 6], [40, 30], [8, 30]]})},
        LABELME | {"a.json": labelme({"points": [[8, 9], [40, 6], [9, 30]], "shape_type": None})},
        LABELME | {"a.json": labelme({}, {"label": "__ignore__"})},
        {"a.jpg": None, "labels/a.json": "\ufeff" + labelme({})},
        VOC | {"a.json": labelme({"label": "before it was converted"})},
        COCO,
        COCO | {"notes.json": "[1]", "set.json": "\ufeff" + COCO["set.json"]},
        COCO | {"set.json": coco({"a.jpg": [(1, *BOX)]}, ("fruit", "ripe"))},
        COCO | {"set.json": coco({"D:\\old\\A.png": [(0, *BOX)]}, size=(0, 0))},
        COCO
        | {
            "set.json": coco({"a.jpg": [{"category_id": 0, "segmentation": [[8, 9, *BOX, 20, 6]]}]})
        },
    ],
)
def test_a_file_as_users_save_it_gives_the_clean_result(tmp_path, files):
    found = read(tmp_path, files)
    assert labels(found) == {"a.jpg": [RIPE]}
    assert (found.dataset.stages, found.faults) == (("ripe",), ())


@pytest.mark.parametrize(
    "files",
    [
        VOC | {"a.xml": voc(("成熟", *BOX))},
        VOC | {"a.xml": voc(("成熟", *BOX), head=declaring("GBK")).encode("gbk")},
        YOLO | {"classes.txt": "成熟"},
        YAML | {"data.yaml": "names: [成熟]"},
        COCO | {"set.json": coco({"a.jpg": [(0, *BOX)]}, ["成熟"])},
    ],
)
def test_stage_names_in_chinese(tmp_path, files):
    assert labels(read(tmp_path, files)) == {"a.jpg": [("成熟", *BOX)]}


def test_yaml_words_and_numbers_stay_names(tmp_path):
    found = read(tmp_path, YAML | {"data.yaml": "names: {1: 01, 0: no}"})
    assert found.dataset.stages == ("no", "01")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (YOLO | {"a.txt": f"{ROW}\n1{ROW[1:]}"}, r"a.txt:3: stage 1 has no name; .*classes.txt"),
        (YOLO | {"classes.txt": "ripe\n成熟".encode("gbk")}, "classes.txt:2: not UTF-8"),
        (YOLO | {"a.txt": ROW.encode("utf-16")}, "a.txt:1: not UTF-8"),
        (YOLO | {"a.txt": "0 24 18 32 24"}, "a.txt:1: .* not pixels"),
        (YOLO | {"a.txt": "ripe 0.3 0.3 0.4 0.4"}, "a.txt:1: expected a stage index"),
        (YOLO | {"a.txt": "0 0.3 0.3 0.4"}, "a.txt:1: expected a stage index"),
        (YOLO | {"a.txt": "0 0.3 nan 0.4 0.4"}, "a.txt:1: expected a stage index"),
        (YOLO | {"a.txt": "-1" + ROW[1:]}, "a.txt:1: the stage index -1"),
        (YOLO | {"classes.txt": "ri\x1bpe"}, "classes.txt:1: .* control character"),
        (YOLO | {"data.yaml": "names: [green, ripe]"}, "stage 0 is 'ripe', but 'green' in"),
        (YAML | {"data.yaml": "nc: 1\nnames: [ripe"}, "data.yaml:2: broken YAML"),
        (YAML | {"data.yaml": "names: ripe"}, "data.yaml: 'names' must be a list"),
        (VOC | {"a.xml": voc(("成熟", *BOX)).encode("gbk")}, "a.xml:4: broken XML .*encoding"),
        (VOC | {"a.xml": voc(RIPE, head=declaring("klingon"))}, "a.xml:1: .*Unsupported encoding"),
        (VOC | {"a.xml": voc(RIPE)[:-20]}, "a.xml:4: broken XML"),
        (VOC | {"a.xml": voc(RIPE, ("ripe", 1, "", 3, 4))}, "a.xml:5: <ymin> is '', no number"),
        (VOC | {"a.xml": voc((" ", *BOX))}, "a.xml:4: a stage has no name"),
        (VOC | {"a.xml": "<annotation>" * 300}, "a.xml:1: .*depth"),
        (VOC | {"a.xml": "<svg/>"}, "a.xml:1: not Pascal VOC"),
        (
            VOC | {"a.xml": voc((*RIPE, "&b;"), head='<!DOCTYPE a [<!ENTITY b "c">]>')},
            "a.xml:1: .*an entity",
        ),
        (COCO | {"set.json": '{\n"images": [}'}, "set.json:2: broken JSON"),
        (COCO | {"set.json": coco({"a.jpg": [(7, *BOX)]})}, "annotation 1: no category .* 7"),
        (COCO | {"set.json": coco({"a.jpg": [{"category_id": 0}]})}, "annotation 1: needs"),
        (COCO | {"set.json": COCO["set.json"].replace("file_name", "n")}, "no 'file_name'"),
        ({"a.jpg": None, "a.json": '{"title": "a"}'}, "found 1 photos but no labels"),
        (LABELME | {"a.json": labelme({}, {"points": [[1]]})}, "a.json: shapes 2 points 1"),
        (LABELME | {"a.json": labelme({})[:-9]}, "a.json:1: broken JSON"),
        ({"a.txt": ROW}, "holds no photos"),
        (YOLO | {"a.jpg": "text"}, "no photo can be used; .*a.jpg: not a photo"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_line(tmp_path, files, message):
    with pytest.raises(DatasetError, match=message):
        load_datasets([write(tmp_path, files)])


@pytest.mark.parametrize(
    "files",
    [
        YOLO | {"a.txt": ROW * 5001},
        YOLO | {"classes.txt": "".join(f"s{n}\n" for n in range(1001))},
        YOLO | {"classes.txt": "x" * 201},
        YAML | {"data.yaml": "#" * (2**20 + 1)},
        VOC | {"a.xml": voc(*[RIPE] * 5001)},
        COCO | {"set.json": "[" * 100_000},
    ],
)
def test_past_a_limit(tmp_path, files):
    with pytest.raises(CroptallyError, match=r"limit (of|is) \d|nested too deeply"):
        load_datasets([write(tmp_path, files)])


def test_too_many_files(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "MAX_FILES", 2)
    with pytest.raises(LimitError, match="2 files"):
        read(tmp_path, YOLO)


def test_odd_boxes_are_mended_or_left_out_with_their_lines(tmp_path):
    objects = [
        ("ripe", -9, 6, 99, 30),
        (*RIPE, "<difficult>1</difficult>"),
        RIPE,
        ("ripe", 5, 5, 5, 20),
        ("ripe", 5, 5, 7, 20),
    ]
    found = read(tmp_path, VOC | {"a.xml": voc(*objects)})
    assert labels(found)["a.jpg"] == [("ripe", 0, 6, 80, 30), RIPE, ("ripe", 5, 5, 7, 20)]
    assert found.dataset.photos[0].difficult.tolist() == [False, True, False]
    told = "4: the box reaches past", "6: the box repeats", "7: the box has no", "8: the box is a"
    assert all(f"a.xml:{t}" in str(f) for t, f in zip(told, found.faults, strict=True))


def test_labelme_circles_pieces_points_and_backgrounds(tmp_path):
    piece = {"shape_type": "polygon", "group_id": 1}
    shapes = [
        {"shape_type": "circle", "points": [[50, 40], [53, 44]], "difficult": True},
        piece | {"points": [[8, 6], [20, 6], [8, 30]]},
        piece | {"points": [[25, 9], [40, 9], [40, 20]]},
        {"shape_type": "point", "points": [[5, 5]]},
    ]
    files = {"a.json": labelme(*shapes), "b.jpg": None, "b.json": labelme(), "c.json": labelme()}
    found = read(tmp_path, LABELME | files)
    assert labels(found) == {"a.jpg": [("ripe", 45, 35, 55, 45), RIPE], "b.jpg": []}
    assert found.dataset.photos[0].difficult.tolist() == [True, False]
    assert (found.formats, kinds(found)) == (("LabelMe",), ["box", "no-photo"])


@pytest.mark.parametrize(
    ("degrees", "outer"),
    [(0, (100, 110, 220, 130)), (90, (150, 60, 170, 180)), (330, (103, 81, 217, 159))],
)
def test_a_box_that_cvat_turned_gives_its_outer_box(tmp_path, degrees, outer):
    size = 320, 240
    box = {"category_id": 0, "bbox": [100, 110, 120, 20], "attributes": {"rotation": degrees}}
    turn = f"<attribute><name>rotation</name><value>{degrees}</value></attribute>"
    for name, text in {
        "set.json": coco({"a.jpg": [box]}, size=size),
        "a.xml": voc(("ripe", 100, 110, 220, 130, f"<attributes>{turn}</attributes>"), size=size),
    }.items():
        found = read(tmp_path / name[0], {"a.jpg": texture(0, size), name: text})
        assert labels(found) == {"a.jpg": [("ripe", *outer)]}


def test_a_crowd_is_difficult(tmp_path):
    crowd = {"category_id": 0, "bbox": [1, 1, 50, 50], "iscrowd": 1}
    found = read(tmp_path, COCO | {"set.json": coco({"a.jpg": [(0, *BOX), crowd]})})
    assert found.dataset.photos[0].difficult.tolist() == [False, True]


def test_spellings_of_a_stage_are_one_and_that_is_said(tmp_path):
    objects = ("Ripe", 1, 1, 9, 9), ("ripe ", 2, 2, 9, 9), RIPE
    found = read(tmp_path, VOC | {"a.xml": voc(*objects)})
    assert found.dataset.stages == ("ripe",)
    assert "'Ripe' and 'ripe' are read as one stage" in str(found.faults[0])


def test_empty_missing_and_corrupt(tmp_path):
    cut = jpeg(texture(1, (400, 300)))[:5000]
    others = {"empty.jpg": None, "empty.txt": "", "none.jpg": None, "cut.jpg": cut, "cut.txt": ROW}
    found = read(tmp_path, YOLO | others | {"gone.txt": ROW})
    assert labels(found) == {"a.jpg": [RIPE], "empty.jpg": []}
    named = {fault.kind: Path(str(fault).split(": ")[0]).name for fault in found.faults}
    assert named == {"no-labels": "none.jpg", "corrupt-photo": "cut.jpg", "no-photo": "gone.txt"}
    assert not any(fault.fatal for fault in found.faults)


@pytest.mark.parametrize(
    ("photo", "file"),
    [
        ("{}/images/1.jpg", "{}/labels/1.txt"),
        ("images/{}/1.JPG", "labels/{}/1.txt"),
        ("{}/frames/1.png", "{}/yolo/1.png.txt"),
        ("照片/{}/e\u0301.jpg", "标注/{}/\u00e9.txt"),
    ],
)
def test_equal_names_are_told_apart_by_their_folders(tmp_path, photo, file):
    names = "a", "b", "c"
    files = {photo.format(name): None for name in names} | {"classes.txt": "\n".join(names)}
    files |= {file.format(name): f"{n}{ROW[1:]}" for n, name in enumerate(names)}
    assert list(labels(read(tmp_path, files)).values()) == [[(name, *BOX)] for name in names]


def test_a_label_file_never_strays_to_another_photo(tmp_path):
    files = {"train/a.jpg": None, "train/a.txt": ROW, "val/b.jpg": None, "val/b.txt": ROW}
    lost = {"train/1.txt": ROW, "val/1.jpg": None, "train/2.5.txt": ROW, "train/2.jpg": None}
    found = read(tmp_path, files | lost | {"classes.txt": "ripe"})
    assert list(labels(found)) == ["train/a.jpg", "val/b.jpg"]
    assert sorted(kinds(found)) == ["no-labels"] * 2 + ["no-photo"] * 2


def test_a_second_folder_of_labels_is_not_passed_over_in_silence(tmp_path):
    found = read(tmp_path, YOLO | {"old/a.txt": ""})
    assert labels(found) == {"a.jpg": [RIPE]}
    assert "old: 1 files are left out" in str(found.faults[0])


def test_each_folder_has_its_own_classes(tmp_path):
    files = {f"{day}/{name}": text for day in "xy" for name, text in YOLO.items()}
    found = read(tmp_path, files | {"y/classes.txt": "green\nripe"})
    assert labels(found) == {"x/a.jpg": [RIPE], "y/a.jpg": [("green", *BOX)]}


def test_without_names_stages_are_numbered(tmp_path):
    found = read(tmp_path / "set", {"a.jpg": None, "a.txt": ROW})
    assert (found.dataset.stages, kinds(found)) == (("stage 0",), ["stage"])


@pytest.mark.parametrize(("files", "used"), [(YOLO, "VOC"), (YAML, "YOLO")])
def test_a_set_converted_in_place_is_read_once(tmp_path, files, used):
    found = read(tmp_path, files | VOC)
    assert (found.formats, labels(found)) == ((used,), {"a.jpg": [RIPE]})


def test_one_file_or_one_split_may_be_given(tmp_path):
    files = {"data.yaml": "names: [ripe]", "val/images/a.jpg": None, "val/labels/a.txt": ROW}
    write(tmp_path, files | {"annotations/val.json": coco({"a.jpg": [(0, *BOX)]})})
    for path in "data.yaml", "val", "annotations/val.json":
        assert list(labels(read_set(tmp_path / path)).values()) == [[RIPE]]


@pytest.mark.parametrize(
    "paths",
    [
        "path: ../sets/ours\ntrain: images/train\nval: images/val",
        "train: {}/sets/ours/images/train\nval: ../sets/ours/images/val",
    ],
)
def test_a_given_yaml_leads_to_its_own_set_alone(tmp_path, paths):
    files = {"work/tomato.yaml": paths.format(tmp_path) + "\nnames: [ripe]"}
    for root, split in ("sets/ours", "train"), ("sets/ours", "val"), ("work/other", "train"):
        files |= {f"{root}/images/{split}/a.jpg": None, f"{root}/labels/{split}/a.txt": ROW}
    found = read_set(write(tmp_path, files) / "work/tomato.yaml")
    assert labels(found) == {"images/train/a.jpg": [RIPE], "images/val/a.jpg": [RIPE]}


corners = st.tuples(st.integers(0, 70), st.integers(0, 50), st.integers(3, 10), st.integers(3, 10))
name = st.text(st.characters(categories=("Ll", "Lo", "Nd", "Po", "Sm")), min_size=1, max_size=6)


@settings(max_examples=25)
@given(st.lists(corners, min_size=1, unique=True), name, st.sampled_from(["yolo", "voc"]))
def test_what_is_written_is_read_back(xywh, stage, label_format):
    boxes = np.float32([(x, y, x + width, y + height) for x, y, width, height in xywh])
    photo = NewPhoto("a/b", texture(0), boxes, np.arange(len(boxes)) % 2)
    with tempfile.TemporaryDirectory() as root:
        write_dataset(Path(root), ["first one", f"x {stage}"], [photo], label_format)
        dataset = load_datasets([root])
    assert dataset.stages[0] == "first one"
    assert dataset.photos[0].boxes == pytest.approx(boxes, abs=1e-3)
    assert dataset.photos[0].stages.tolist() == photo.stages.tolist()


@settings(max_examples=150)
@given(st.sampled_from([VOC, YOLO, YAML, COCO, LABELME]), st.data())
def test_a_spoilt_file_is_read_soundly_or_refused_in_one_line(files, data):
    file = data.draw(st.sampled_from([name for name in files if files[name]]))
    text = files[file].encode()
    place, length = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 4))
    litter = st.sampled_from([b"", b"-", b"9e999", b"9e99", b"null", b"[]", b"\n", b"\xff", b"\0"])
    spoilt = text[:place] + data.draw(litter) + text[place + length :]
    with tempfile.TemporaryDirectory() as root:
        try:
            photo = load_datasets([write(Path(root), files | {file: spoilt})]).photos[0]
        except CroptallyError as error:
            assert "\n" not in str(error)
        else:
            assert ((photo.boxes >= 0) & (photo.boxes <= photo.size * 2)).all()
            assert (photo.boxes[:, 2:] > photo.boxes[:, :2]).all()


@pytest.mark.parametrize("value", [None, [], {}, "x", 1e999, -1, [[1]], True])
def test_any_value_in_a_coco_field_is_read_or_refused(tmp_path, value):
    for part, (entry,) in json.loads(COCO["set.json"]).items():
        for field in entry:
            content = json.loads(COCO["set.json"]) | {part: [entry | {field: value}]}
            try:
                photo = load_datasets([write(tmp_path, COCO | {"set.json": json.dumps(content)})])
            except DatasetError as error:
                assert str(tmp_path) in str(error)
            else:
                assert len(photo.photos[0].boxes) == 1


def test_a_photo_is_known_after_it_is_renamed_shrunk_and_saved_again(tmp_path, monkeypatch):
    files = {"known.jpg": texture(1, (640, 480), 40), "set/other.jpg": texture(2, (320, 240), 20)}
    files["set/copy.jpg"] = files["known.jpg"][::2, ::2]
    write(tmp_path, files | {"set/other.txt": ROW, "set/copy.txt": ROW})
    known = fingerprints.fingerprints([tmp_path / "known.jpg"])
    photos = load_datasets([tmp_path / "set"]).photos

    def told(stored, **credit):
        monkeypatch.setattr(fingerprints, "stored_fingerprints", lambda _: stored)
        card = ModelCard(
            name="m",
            architecture="swift",
            stages=("a",),
            training_data=(Credit(photos=1, **credit),),
        )
        return " ".join(fingerprints.seen_warnings(Path(), card, photos))

    assert "trained on 1 of the 2" in told(known, name="old", fingerprinted=True)
    assert "a set named 'set'" in told([], name="set")
    assert not told(["0" * 32], name="set", fingerprinted=True)
