"""The footage that the map is tuned on, and running the map alone over it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.clips import clip_path
from benchmarks.harness import cached_walk
from benchmarks.noise import spoil
from benchmarks.scoring import FRAME, ID, SCORE, STAGE, XYWH, group, read_rows, score_count
from croptally import Detections, Detector, MapSettings
from croptally.core.boxes import from_xywh, to_xywh
from croptally.core.frames import Frame
from croptally.detection.pyramid import Pyramid, long_sides
from croptally.media.footage import open_footage
from croptally.tracking.map.row_map import RowMap


@dataclass(frozen=True)
class Case:
    truth: Path
    frames: Callable[[], Iterable[Frame]]
    model: str | None = "tomato"  # None for the true boxes, spoiled
    seed: int = 1

    def run(self):
        """The map, and every box as a MOT row under its track."""
        if self.model:
            detector = Detector(self.model)
            thresholds, sides = detector.thresholds.tolist(), long_sides(detector.card)
            detect = Pyramid(detector.stage_scores, detector.card)
            settings = MapSettings(thresholds=thresholds, long_sides=sides)
        else:
            detect, settings = self._spoiled(), MapSettings(every_frame=True)
        row_map, rows = RowMap(settings), []
        for frame in self.frames():
            step = row_map.update(frame, lambda frame=frame: detect(frame))
            if found := step.detections:
                ones = np.ones(len(found))
                columns = step.ids, to_xywh(found.boxes), found.scores, found.stages, ones
                rows.append(np.column_stack([ones * (frame.index + 1), *columns]))
        return row_map, np.concatenate(rows)

    def score(self):
        row_map, rows = self.run()
        owners = {track: organ.ids[0] for organ in row_map.survey().counted for track in organ.ids}
        rows[:, ID] = [owners.get(track, 0) for track in rows[:, ID].astype(int)]
        return score_count(self.truth, rows[rows[:, ID] > 0])

    def _spoiled(self):
        rows = spoil(self.truth, np.random.default_rng(self.seed))
        by_frame = group(rows[:, FRAME])

        def detect(frame):
            own = rows[by_frame.get(frame.index + 1, [])]
            return Detections.of(from_xywh(own[:, XYWH]), own[:, SCORE], own[:, STAGE])

        return detect


def film(path):
    def frames():
        with open_footage(path, None, exact=False) as footage:
            yield from footage

    return frames


def boxes_alone(truth, size):
    length = int(read_rows(truth)[:, FRAME].max())
    return Case(truth, lambda: (Frame(index, index / 30, size) for index in range(length)), None)


def spoiled_cases(shared):
    """The other drone flights, and walks of the validation photos, are kept for reporting."""
    grapes, flights = clip_path(shared, "table-grape"), Path(shared, "data/tracks")
    return {
        "table-grape": Case(grapes / "gt.txt", film(grapes / "video.mp4"), None),
        "fast": boxes_alone(cached_walk(shared, "fast", 102, "train") / "gt.txt", (1920, 1080)),
        "grape-2": boxes_alone(flights / "grape-2/gt.txt", (3840, 2160)),
        "grape-4": boxes_alone(flights / "grape-4/gt.txt", (3840, 2160)),
    }
