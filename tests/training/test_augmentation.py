import numpy as np
import pytest
from PIL import Image

from croptally.training import photo_cache
from croptally.training.augmentation.geometric import Cropper
from croptally.training.losses.targets import IGNORED
from croptally.training.photo_cache import PhotoCache
from croptally.training.settings import Augment
from tests.training.toy import discs, labelled

SIZE = 640, 400
TRUE_COLOURS = {"hue": 0, "saturation": 0, "value": 0, "white_balance": 0}
SHARP = {"motion_blur": 0, "softness": 0, "mosaic": 0, "zoom": (0.15, 1.0)}


def make_cropper(tmp_path, changes=None, sets=({},) * 4, weights=None):
    rng, photos = np.random.default_rng(0), []
    for number, fields in enumerate(sets):
        image, boxes, stages = discs(rng, SIZE)
        path = tmp_path / f"{number}.png"
        Image.fromarray(image).save(path)
        photos.append(labelled(boxes, SIZE, stages, path, **fields))
    augment = Augment(**TRUE_COLOURS | SHARP | (changes or {}))
    return Cropper(photos, PhotoCache(photos, 320, tmp_path), 128, augment, weights or {})


def draw(cropper, count=60):
    rng = np.random.default_rng(1)
    return [cropper.draw(rng) for _ in range(count)]


def coloured(image):
    return np.abs(image[..., 0].astype(int) - image[..., 1]) > 90


def test_boxes_follow_the_pixels_through_every_turn_and_zoom(tmp_path):
    changes = {"rotate_degrees": 180, "shear_degrees": 10, "stretch": 1.5, "flip_vertical": 0.5}
    errors = []
    for crop in draw(make_cropper(tmp_path, changes), 150):
        for box, stage in zip(crop.boxes, crop.stages, strict=True):
            if box.min() < 3 or box.max() > 125 or stage == IGNORED:
                continue
            left, top, right, bottom = box.round().astype(int) + np.array([-1, -1, 1, 1])
            rows, columns = np.nonzero(coloured(crop.image)[top:bottom, left:right])
            seen = columns.min() + left, rows.min() + top, columns.max() + left, rows.max() + top
            errors.append(np.add(seen, (0, 0, 1, 1)) - box)
            assert crop.image[(top + bottom) // 2, (left + right) // 2].argmax() == 1 - stage
    assert len(errors) > 100
    assert np.abs(errors).max() < 2.5
    assert np.abs(np.mean(errors, 0)).max() < 0.5


@pytest.mark.parametrize("effect", ["mosaic", "copy_paste", "mixup"])
def test_composed_crops_have_more_organs_and_a_box_on_each(tmp_path, effect):
    zoom = {"zoom": (0.4, 0.6), "on_organ": 1}
    crops = draw(make_cropper(tmp_path, {effect: 1, **zoom}))
    for crop in crops:
        uncovered = coloured(crop.image)
        for left, top, right, bottom in crop.boxes.astype(int):
            uncovered[max(0, top - 2) : bottom + 3, max(0, left - 2) : right + 3] = False
        assert uncovered.sum() < 4
    plain = draw(make_cropper(tmp_path, zoom))
    assert sum(len(crop.boxes) for crop in crops) > 1.3 * sum(len(crop.boxes) for crop in plain)


def test_sets_that_label_other_stages_never_share_a_crop(tmp_path):
    sets = [{"labelled": (0, 1)}] * 2 + [{"labelled": (0,), "difficult": True}] * 2
    crops = draw(make_cropper(tmp_path, {"mosaic": 1, "mixup": 1, "zoom": (0.3, 0.4)}, sets))
    partial = [crop for crop in crops if crop.labelled == {0}]
    assert 15 < len(partial) < 45
    assert all((crop.stages == IGNORED).all() for crop in partial)


def test_set_weights_change_how_often_a_set_is_drawn(tmp_path):
    sets = {"source": "a", "labelled": (0,)}, {"source": "b"}
    crops = draw(make_cropper(tmp_path, sets=sets, weights={"a": 4}), 300)
    assert np.mean([crop.labelled == {0} for crop in crops]) == pytest.approx(0.8, abs=0.06)


def test_blur_and_softness_leave_organs_in_place(tmp_path):
    for crop in draw(make_cropper(tmp_path, {"motion_blur": 1, "softness": 1, "zoom": (0.4, 0.4)})):
        for left, top, right, bottom in crop.boxes[crop.stages >= 0].astype(int):
            assert coloured(crop.image)[top:bottom, left:right].mean() > 0.3


def test_photos_past_the_cache_limit_give_the_same_crops(tmp_path, monkeypatch):
    cached = draw(make_cropper(tmp_path), 10)
    monkeypatch.setattr(photo_cache, "MAX_CACHE_BYTES", 0)
    (folder := tmp_path / "full").mkdir()
    for first, second in zip(cached, draw(make_cropper(folder), 10), strict=True):
        assert np.array_equal(first.image, second.image)
    assert list(tmp_path.glob("*.rgb"))
    assert not list(folder.glob("*.rgb"))
