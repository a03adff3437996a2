"""Stretches of footage that make the count doubtful."""

import cv2

from croptally.core.notices import Notice, NoticeKind
from croptally.tracking.map.pictures import Picture

MESSAGES: dict[NoticeKind, str] = {
    "too-fast": "The camera moved too fast to be sure of every organ. Walk more slowly here.",
    "blurred": "The picture is blurred, so organs may have been missed.",
    "dark": "The picture is dark, so organs may have been missed.",
    "gap": "The picture shows nothing. Organs that passed only then are not counted.",
    "map-lost": "The map was lost, as at a cut. Organs seen on both sides may count twice.",
}
JOINED_SECONDS = 1.0  # stretches closer than this are reported as one
BRIEF_SECONDS = 0.3  # a shorter spell of blur or dark hides nothing
DARK_LEVEL = 28
BLURRED_SHARE = 0.4  # of the usual sharpness


class Conditions:
    def __init__(self) -> None:
        self._spells: dict[NoticeKind, list[list[float]]] = {kind: [] for kind in MESSAGES}
        self._usual_sharpness = 0.0

    def note(self, kind: NoticeKind, start_seconds: float, end_seconds: float) -> None:
        spells = self._spells[kind]
        if spells and start_seconds - spells[-1][1] < JOINED_SECONDS:
            spells[-1][1] = end_seconds
        else:
            spells.append([start_seconds, end_seconds])

    def judge(self, picture: Picture, seconds: float) -> None:
        level, contrast = (value.item() for value in cv2.meanStdDev(picture.luma))
        edges = cv2.meanStdDev(cv2.Laplacian(picture.luma, cv2.CV_16S))[1].item()
        sharpness = edges / (contrast + 1)
        if level + contrast < DARK_LEVEL:
            self.note("dark", seconds, seconds)
        elif sharpness < BLURRED_SHARE * self._usual_sharpness:
            self.note("blurred", seconds, seconds)
        usual = self._usual_sharpness or sharpness
        self._usual_sharpness = usual + (sharpness - usual) * (0.1 if sharpness > usual else 0.02)

    def notices(self) -> tuple[Notice, ...]:
        notices = [
            Notice(kind, MESSAGES[kind], start, end)
            for kind, spells in self._spells.items()
            for start, end in spells
            if kind not in ("blurred", "dark") or end - start >= BRIEF_SECONDS
        ]
        return tuple(sorted(notices, key=lambda notice: notice.start_seconds or 0))
