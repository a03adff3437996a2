import av
import numpy as np
import pytest

from croptally.media.footage import open_footage
from croptally.media.writer import VideoWriter

RED = (200, 40, 30)


@pytest.mark.parametrize(
    ("size", "stored"), [((64, 48), (64, 48)), ((33, 51), (34, 52)), ((1, 1), (2, 2))]
)
def test_any_size_gives_h264_that_a_browser_plays(tmp_path, size, stored):
    path, times = tmp_path / "é.mp4", [0, 0.04, 0.05, 0.9]
    with VideoWriter(path, size, 29.97) as writer:
        for seconds in times:
            writer.write(np.full((size[1], size[0], 3), RED, np.uint8), seconds)
    with av.open(path) as file:
        coder = file.streams.video[0].cctx
        assert (coder.name, coder.pix_fmt, coder.colorspace) == ("h264", "yuv420p", 1)
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
    with open_footage(path) as footage:
        frames = list(footage)
    assert (footage.size, footage.complete) == (stored, True)
    assert [frame.seconds for frame in frames] == pytest.approx(times)
    assert np.abs(frames[-1].rgb().astype(int) - RED).max() <= 3


def test_without_times_the_rate_is_steady(tmp_path):
    image = np.zeros((16, 16, 3), np.uint8)
    with VideoWriter(tmp_path / "a.mp4", (16, 16), 12) as writer:
        for number in range(6):
            image[:] = 40 * number  # the caller may use its array again at once
            writer.write(image)
        with pytest.raises(ValueError, match="does not fit"):
            writer.write(image[:8])
    with open_footage(tmp_path / "a.mp4") as footage:
        assert [round(frame.rgb().mean() / 40) for frame in footage] == list(range(6))
    assert (footage.fps, footage.frame_count) == (12, 6)
