import numpy as np
import pytest

from croptally.media.photos import read_photo
from tests.datasets.sets import jpeg, kinds, labelme, labels, read, voc, write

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


@pytest.mark.parametrize("as_stored", [WIDE, EITHER])
@pytest.mark.parametrize("size", [UPRIGHT, STORED])
def test_an_upside_down_photo_among_photos_labelled_both_ways_is_named(tmp_path, as_stored, size):
    if (as_stored, size) == (EITHER, STORED):
        size = 0, 0  # one tool that writes the stored size beside upright boxes is no doubt
    files = {"a.jpg": photo(as_stored, 6), "a.xml": voc(("ripe", *as_stored), size=STORED)}
    files |= {"b.jpg": photo(WIDE, 6), "b.xml": voc(("ripe", *turned(WIDE)), size=size)}
    files |= {"c.jpg": photo(EITHER, 3), "c.xml": voc(("ripe", *EITHER), size=STORED)}
    assert "c.jpg" in [f.photo.name for f in read(tmp_path, files).faults if f.kind == "rotation"]


@pytest.mark.parametrize("orientation", [3, 6])
def test_labelme_draws_on_the_upright_photo(tmp_path, orientation):
    _, *box = bright(write(tmp_path, {"a.jpg": photo(EITHER, orientation)}) / "a.jpg")
    shape = {"points": np.reshape(box, (2, 2)).tolist()}
    found = read(tmp_path, {"a.json": labelme(shape, size=(None, None))})
    assert_on_the_objects(found)
    assert "rotation" not in kinds(found)


def test_yolo_rows_are_shares_of_the_upright_photo(tmp_path):
    files = {"a.jpg": photo(WIDE, 6), "a.txt": "0 .6667 .8 .3333 .2", "classes.txt": "ripe"}
    assert_on_the_objects(read(tmp_path, files))


def test_boxes_follow_a_photo_that_was_shrunk_after_labelling(tmp_path):
    large = voc(("ripe", *np.multiply(WIDE, 10)), size=(800, 480))
    found = read(tmp_path, {"a.jpg": photo(WIDE, 1), "a.xml": large})
    assert_on_the_objects(found)
    assert kinds(found) == ["size"]
