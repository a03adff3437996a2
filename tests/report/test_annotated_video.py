import av
import cv2
import numpy as np
import pytest

from croptally import count
from croptally.report import video
from tests.runs.disc_row import COLOURS, RADIUS, film


@pytest.mark.parametrize("method", ["map", "line"])
def test_boxes_stay_on_their_organs_between_keyframes(
    disc_model, disc_video, tmp_path, monkeypatch, method
):
    drawn, draw = [], video.draw_boxes

    def note(image, boxes, colours, labels):
        drawn.append((boxes, labels))
        draw(image, boxes, colours, labels)

    monkeypatch.setattr(video, "draw_boxes", note)
    run = count(disc_video[0], disc_model, out=tmp_path, video=True, method=method)
    stages = {str(organ.id): organ.stage for organ in run.organs}
    frames, shown = film()[0], {}
    organs = [each for each in drawn if all(label in stages for label in each[1])]
    for number, (frame, (boxes, labels)) in enumerate(zip(frames, organs, strict=True)):
        for box, label in zip(boxes, labels, strict=True):
            shown.setdefault(label, []).append(number)
            x, y = ((box[:2] + box[2:]) / 2).astype(int)
            if 2 * RADIUS < x < frame.shape[1] - 2 * RADIUS:
                assert tuple(frame[y, x]) == COLOURS[stages[label]]
    assert shown.keys() == stages.keys()
    assert all((np.diff(numbers) == 1).all() for numbers in shown.values())


def test_the_copy_of_odd_sized_frames_plays_in_a_browser(disc_model, tmp_path):
    for number, frame in enumerate(film(6)[0]):
        cv2.imwrite(str(tmp_path / f"{number}.bmp"), frame[:191, :317, ::-1])
    run = count(tmp_path, disc_model, out=tmp_path / "run", video=True, fps=10)
    with av.open(run.folder / "annotated.mp4") as copy:
        pictures = list(copy.decode(video=0))
        assert copy.streams.video[0].codec_context.name == "h264"
    assert {(each.format.name, each.width, each.height) for each in pictures} == {
        ("yuv420p", 318, 192)
    }
    assert [each.time for each in pictures] == pytest.approx(np.arange(6) / 10)
