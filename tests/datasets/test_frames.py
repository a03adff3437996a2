import numpy as np
import pytest
from typer.testing import CliRunner

from croptally.cli.frames import commands
from croptally.core.errors import InputError
from croptally.datasets.frames import take_frames
from croptally.media.photos import list_photos, read_photo
from tests.media.clips import cut, encode, pan

WALK = pan(25)


def test_every_nth_frame_is_named_by_its_video_and_number(tmp_path):
    photos, notices = take_frames(encode(tmp_path / "row é.mp4", WALK), tmp_path / "out", every=10)
    assert [photo.name for photo in photos] == [f"row é_frame0000{n}1.jpg" for n in range(3)]
    assert (photos, notices) == (list_photos(tmp_path / "out"), ())
    assert np.abs(read_photo(photos[1]).astype(int) - WALK[10]).mean() < 12


def test_a_number_of_frames_and_never_over_existing_work(tmp_path):
    video = encode(tmp_path / "row.mp4", WALK)
    assert len(take_frames(video, tmp_path / "out", count=4)[0]) == 4
    with pytest.raises(InputError, match="not empty"):
        take_frames(video, tmp_path / "out", count=5)
    assert len(list_photos(tmp_path / "out")) == 4


@pytest.mark.parametrize("options", [{"every": 0}, {"count": -1}, {"every": 2, "count": 2}])
def test_senseless_numbers_are_refused(tmp_path, options):
    with pytest.raises(InputError):
        take_frames(encode(tmp_path / "row.mp4", WALK), tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_the_command_says_when_the_video_is_damaged(tmp_path):
    cut(video := encode(tmp_path / "row.mkv", WALK), 0.6)
    result = CliRunner().invoke(commands, [str(video), "--out", str(tmp_path / "a"), "--every=5"])
    assert result.exit_code == 3
    assert "ends early" in result.stderr
    assert 2 <= len(list_photos(tmp_path / "a")) <= 4
