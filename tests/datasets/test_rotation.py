import numpy as np
import pytest

from croptally.media.photos import read_photo
from tests.datasets.sets import jpeg, kinds, labels, read, voc

STORED, UPRIGHT = (80, 48), (48, 80)
# On the stored pixels. The first fits only the view that it was drawn in, and the second either.
WIDE, EITHER = (56, 8, 72, 24), (8, 8, 24, 16)


def photo(box, orientation):
    pixels = np.zeros((48, 80, 3), np.uint8)
    pixels[box[1] : box[3], box[0] : box[2]] = 255
    return jpeg(pixels, orientation)


def bright(path):
    rows, columns = np.nonzero(read_photo(path)[..., 0] > 128)
    return "ripe", columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


def turned(box):
    return 48 - box[3], box[0], 48 - box[1], box[2]


def assert_on_the_objects(found):
    assert labels(found) == {p.path.name: [bright(p.path)] for p in found.dataset.photos}


@pytest.mark.parametrize("orientation", range(1, 9))
def test_labelled_as_stored(tmp_path, orientation):
    files = {"a.jpg": photo(WIDE, 6), "a.xml": voc(("ripe", *WIDE), size=STORED)}
    files |= {"b.jpg": photo(EITHER, orientation), "b.xml": voc(("ripe", *EITHER), size=STORED)}
    found = read(tmp_path, files)
    assert_on_the_objects(found)
    assert "rotation" not in kinds(found)


@pytest.mark.parametrize("size", [UPRIGHT, STORED, (0, 0)])
def test_labelled_upright_whichever_size_was_written(tmp_path, size):
    files = {}
    for name, box in ("a", WIDE), ("b", EITHER):
        files |= {
            f"{name}.jpg": photo(box, 6),
            f"{name}.xml": voc(("ripe", *turned(box)), size=size),
        }
    found = read(tmp_path, files)
    assert_on_the_objects(found)
    assert not {"rotation", "size", "box"} & set(kinds(found))


def test_a_warning_where_it_cannot_be_told(tmp_path):
    files = {"a.jpg": photo(EITHER, 6), "a.xml": voc(("ripe", *EITHER), size=STORED)}
    # Another version of the tool labelled this one, so it proves nothing about the first.
    files |= {"b.jpg": photo(WIDE, 6), "b.xml": voc(("ripe", *turned(WIDE)), size=UPRIGHT)}
    found = read(tmp_path, files)
    assert_on_the_objects(found)
    assert [f.photo.name for f in found.faults if f.kind == "rotation"] == ["a.jpg"]


def test_yolo_rows_are_shares_of_the_upright_photo(tmp_path):
    files = {"a.jpg": photo(WIDE, 6), "a.txt": "0 .6667 .8 .3333 .2", "classes.txt": "ripe"}
    assert_on_the_objects(read(tmp_path, files))


def test_boxes_follow_a_photo_that_was_shrunk_after_labelling(tmp_path):
    large = voc(("ripe", *np.multiply(WIDE, 10)), size=(800, 480))
    found = read(tmp_path, {"a.jpg": photo(WIDE, 1), "a.xml": large})
    assert_on_the_objects(found)
    assert kinds(found) == ["size"]
