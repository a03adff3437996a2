"""Several files that are one walk."""

from pathlib import Path

import pytest

from croptally import correct, open_run
from croptally.core.errors import CroptallyError
from croptally.media.writer import VideoWriter
from tests.runs.disc_row import SIZE, film, write_video

FRAMES, TRUTH = film(40)


def cut(name, frames):
    Path("walk").mkdir(exist_ok=True)
    with VideoWriter(Path("walk", name), SIZE, 30) as video:
        for picture in frames:
            video.write(picture)


@pytest.mark.parametrize(
    "names",
    [("GX010042", "GX020042"), ("GOPR0042", "GP010042"), ("DJI_0042_001", "DJI_0042_002")],
)
def test_a_cameras_chapters_are_counted_as_one(farm, names):
    cut(f"{names[0]}.MP4", FRAMES[:20])
    cut(f"{names[1]}.MP4", FRAMES[20:])
    write_video(Path("walk/GX010043.MP4"), 12, 1)
    walk = next(row for row in farm(inputs="walk").rows if row.name == names[0])
    assert walk.stages == TRUTH and open_run(f"out/{walk.name}").result.footage.frames == 40
    Path(f"walk/{names[0]}.MP4").unlink()
    assert [row.skipped for row in farm(inputs="walk").rows] == [True, True]


def test_a_chapter_that_comes_late_joins_its_walk(farm):
    cut("GX020042.MP4", FRAMES[20:])
    farm(inputs="walk")
    cut("GX010042.MP4", FRAMES[:20])
    assert [row.stages for row in farm(inputs="walk").rows] == [TRUTH]


@pytest.mark.parametrize("side", ["", "left"])
def test_a_row_that_was_filmed_in_two_files_is_one_walk(farm, side):
    cut("a.mp4", FRAMES[:24])
    cut("b.mp4", FRAMES[20:])
    Path("rows.csv").write_text(
        f"video,row,side,date\na,1,{side},2026-06-01\nb,1,{side},2026-06-01"
    )
    assert [row.stages for row in farm(inputs="walk", sheet="rows.csv").rows] == [TRUTH]
    Path("rows.csv").write_text("video,row\na,1\nb,2")
    apart = farm(inputs="walk", sheet="rows.csv").rows
    assert [row.row for row in apart] == ["1", "2"]
    assert sum(row.total for row in apart) > sum(TRUTH.values())


def test_videos_that_show_other_places_are_a_rows_sides(farm):
    totals = [sum(write_video(Path(f"walk/{n}.mp4"), n, n).values()) for n in (12, 26)]
    Path("rows.csv").write_text("video,row,date\n12,1,2026-06-01\n26,1,2026-06-01")
    summary = farm(inputs="walk", sheet="rows.csv").summary
    assert summary.farm.total.value == sum(totals) / 2 and "no side named" in summary.warnings[0]


def test_a_corrected_walk_is_not_taken_apart(farm):
    cut("GX010042.MP4", FRAMES[:20])
    cut("GX020042.MP4", FRAMES[20:])
    correct(f"out/{farm(inputs='walk').rows[0].name}", {"action": "reject", "organs": [1]})
    Path("rows.csv").write_text("video,row\nGX010042,1\nGX020042,2")
    with pytest.raises(CroptallyError, match=r"line 3: .* one walk"):
        farm(inputs="walk", sheet="rows.csv")
