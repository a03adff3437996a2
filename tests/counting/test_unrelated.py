import cv2
import numpy as np
import pytest
from PIL import Image

from croptally import CroptallyError, count
from croptally.counting.unrelated import refuse_unrelated_photos


def scene(seed):
    return cv2.resize(
        np.random.default_rng(seed).integers(0, 256, (40, 160, 3), np.uint8), (960, 240)
    )


def save(folder, pictures, name="{}.jpg"):
    for number, picture in enumerate(pictures):
        Image.fromarray(picture).save(folder / name.format(number, "abcd"[number]))


@pytest.mark.parametrize("name", ["IMG_{0}.jpg", "{1}.jpg"])
@pytest.mark.parametrize("growth", [0, 20])
def test_separate_photos_are_sent_to_detect(tmp_path, name, growth):
    save(tmp_path, [scene(seed)[:, : 320 + seed * growth] for seed in range(4)], name)
    with pytest.raises(CroptallyError, match="croptally detect"):
        count(tmp_path)


def test_frames_that_half_overlap_or_show_nothing_are_one_walk(tmp_path):
    frames = [scene(0)[:, left : left + 320] for left in (0, 160, 320, 480)]
    for pictures in frames, [frame * 0 for frame in frames], frames[:1]:
        (folder := tmp_path / str(id(pictures))).mkdir()
        save(folder, pictures)
        assert refuse_unrelated_photos(folder) is None
