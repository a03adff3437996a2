"""Footage as it comes gives the plain clip's count, from end to end."""

import pytest

from croptally.api.counting import count
from tests.media.clips import cut, encode, zero
from tests.media.discs import DiscDetector, row

FRAMES, TRUTH = row(60)


def test_a_turned_hevc_clip_gives_the_plain_count(tmp_path):
    stored = [frame.swapaxes(0, 1)[:, ::-1].copy() for frame in FRAMES]
    path = encode(
        tmp_path / "row.MOV",
        stored,
        "libx265",
        pix_fmt="yuv420p10le",
        prepare=lambda stream: stream.set_display_rotation(90),
    )
    tally = count(path, DiscDetector())
    assert (tally.stages, tally.complete, tally.result.footage.size) == (TRUTH, True, (320, 180))


@pytest.mark.parametrize(("spoil", "least"), [(cut, 3), (zero, sum(TRUTH.values()) - 1)])
def test_a_damaged_clip_is_counted_as_far_as_it_can_be_read(tmp_path, spoil, least):
    spoil(path := encode(tmp_path / "row.mkv", FRAMES), 0.6)
    run = count(path, DiscDetector(), out=tmp_path / "run", video=True)
    assert not run.complete
    assert least <= run.total <= sum(TRUTH.values())
    assert "damaged" in {notice.kind for notice in run.warnings}
