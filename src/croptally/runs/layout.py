"""The names in a run folder."""

from pathlib import Path

# The model's own output, written once.
RESULT = "result.json"
DETECTIONS = "detections.txt"
KEYFRAMES = "keyframes.txt"
CLASSES = "classes.txt"
SIGHTINGS = "sightings.txt"  # MOT rows of the model's organs, before any correction
VIDEO = "annotated.mp4"

# The reviewer's.
CORRECTIONS = "corrections.jsonl"

# Made from both, and made again after a correction.
COUNTS = "counts.json"
ORGANS = "organs.csv"
TRACKS = "tracks.txt"
REPORT = "report.html"

PICTURE_SIDE = 96
VIEW_LONG_SIDE = 960


def picture_path(folder: Path, organ: int) -> Path:
    """An organ's best picture: a JPEG square around its box. Absent for boxes alone."""
    return folder / "organs" / f"{organ}.jpg"


def view_path(folder: Path, frame: int) -> Path:
    """A stored keyframe: a JPEG of the whole frame, which may be smaller than the source."""
    return folder / "views" / f"{frame:06}.jpg"
