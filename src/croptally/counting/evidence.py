"""What a count leaves to be checked: its detections, a picture of each organ, and views."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path

import cv2

from croptally.core.boxes import Array
from croptally.core.frames import Frame
from croptally.core.tracks import Step
from croptally.counting.ledger import Ledger
from croptally.counting.search_columns import search_columns
from croptally.media.photos import encode_jpeg
from croptally.runs import layout
from croptally.runs.pictures import picture_window
from croptally.runs.records import Box, View
from croptally.tables.mot import format_rows
from croptally.tracking.map.settings import MapSettings

PICTURE_QUALITY = VIEW_QUALITY = 82
VIEW_SECONDS = 1.0  # between views, for a method that does not know where the camera is
LAST_VIEW_NOVELTY = 1 / 3
BUFFERED_FRAMES = 256


class Evidence:
    """Collects as frames pass, and writes into a folder. Memory follows the organs."""

    def __init__(self, ledger: Ledger, settings: MapSettings) -> None:
        self._ledger, self._settings = ledger, settings
        self._keyframes = 0
        self._rows: list[str] = []
        self._searched: list[str] = []
        self._pictures: dict[int, bytes] = {}  # by track
        self._saved_pictures: dict[int, bytes] = {}  # by organ
        self._views: list[tuple[View, list[int], list[Box]]] = []  # with its tracks and their boxes
        self._last: tuple[View, Step, Array] | None = None

    def record(self, folder: Path, frame: Frame, step: Step, improved: list[int]) -> None:
        for track in step.dropped:
            self._pictures.pop(track, None)
        if step.detections is None:
            return
        found = step.detections
        number = frame.index + 1
        self._searched.append(f"{number}\n")
        self._keyframes += 1
        more = search_columns(self._keyframes, self._settings)
        self._rows.append(
            format_rows(number, step.ids, found.boxes, found.scores, found.stages, more=more)
        )
        if len(self._searched) >= BUFFERED_FRAMES:
            self._flush(folder)
        if frame.has_pixels:
            for track in improved:
                self._pictures[track] = organ_picture(frame, self._ledger.entries[track].best_box)
            self._consider_view(folder, frame, step)

    def keep_last_view(self, folder: Path) -> None:
        if self._last:
            (view, step, image), self._last = self._last, None
            _write(layout.view_path(folder, view.frame), encode_jpeg(image, VIEW_QUALITY))
            assert step.detections is not None
            boxes = list(map(tuple, _rounded(step.detections.boxes[step.ids > 0], 1)))
            self._views.append((view, step.ids[step.ids > 0].tolist(), boxes))

    def save(self, folder: Path, best_tracks: Mapping[int, int]) -> None:
        """Bring the folder up to date. `best_tracks` gives the track that pictures each organ."""
        self._flush(folder)
        for organ in self._saved_pictures.keys() - best_tracks.keys():
            del self._saved_pictures[organ]
            layout.picture_path(folder, organ).unlink(missing_ok=True)
        for organ, track in best_tracks.items():
            picture = self._pictures.get(track)
            if picture and self._saved_pictures.get(organ) is not picture:
                _write(layout.picture_path(folder, organ), picture)
                self._saved_pictures[organ] = picture

    def views(self, owners: Mapping[int, int]) -> tuple[View, ...]:
        """The stored views, with the boxes of the organs that own their tracks."""
        for place, (view, tracks, boxes) in enumerate(self._views):
            owned = {owners[t]: box for t, box in zip(tracks, boxes, strict=True) if t in owners}
            if owned != view.boxes:
                self._views[place] = view.model_copy(update={"boxes": owned}), tracks, boxes
        return tuple(view for view, _, _ in self._views)

    def _flush(self, folder: Path) -> None:
        for name, lines in (layout.DETECTIONS, self._rows), (layout.KEYFRAMES, self._searched):
            with (folder / name).open("a", encoding="ascii", newline="\n") as file:
                file.writelines(lines)
            lines.clear()

    def _consider_view(self, folder: Path, frame: Frame, step: Step) -> None:
        since = frame.seconds - self._views[-1][0].seconds if self._views else math.inf
        novelty = since / VIEW_SECONDS if step.novelty is None else step.novelty
        if novelty >= LAST_VIEW_NOVELTY:
            pose = None if step.pose is None else tuple(_rounded(step.pose.ravel(), 5))
            camera = None if step.camera is None else tuple(_rounded(step.camera[:3].ravel(), 5))
            view = View(
                frame=frame.index + 1, seconds=round(frame.seconds, 3), pose=pose, camera=camera
            )
            # The footage may end before the next view is due. Copied, as robots reuse buffers.
            self._last = view, step, frame.rgb(layout.VIEW_LONG_SIDE).copy()
        if novelty >= 1:
            self.keep_last_view(folder)


def organ_picture(frame: Frame, box: Iterable[float]) -> bytes:
    """A JPEG square around a box."""
    image = frame.rgb(layout.VIEW_LONG_SIDE)
    scale = image.shape[1] / frame.size[0]
    x, y, side = picture_window((edge * scale for edge in box), (image.shape[1], image.shape[0]))
    square = cv2.resize(image[y : y + side, x : x + side], (layout.PICTURE_SIDE,) * 2)
    return encode_jpeg(square, PICTURE_QUALITY)


def _rounded(values: Array, digits: int) -> list:
    return values.astype(float).round(digits).tolist()


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data)
