"""The names in a run folder."""

from pathlib import Path

# The model's own output, written once.
RESULT = "result.json"
DETECTIONS = "detections.txt"  # MOT rows of every box; the id is its track, or 0
KEYFRAMES = "keyframes.txt"  # the frames that were searched, one number a line
CLASSES = "classes.txt"
VIDEO = "annotated.mp4"
PICTURES = "organs"
VIEWS = "views"

# The reviewer's.
CORRECTIONS = "corrections.jsonl"

# Made from both, and made again after a correction.
COUNTS = "counts.json"
ORGANS = "organs.csv"
PLOTS = "by-plot.csv"
TRACKS = "tracks.txt"
REPORT = "report.html"
SPARE_ORGANS = "organs.new.csv"  # where Windows keeps a count from replacing an open organs.csv

DIGESTS = ".written.json"  # of each file, as it was written

# All that counting writes. The result comes last, since it marks the folder as a run.
WRITTEN = (
    DETECTIONS, KEYFRAMES, CLASSES, VIDEO, PICTURES, VIEWS, ORGANS, SPARE_ORGANS, TRACKS, REPORT,
    PLOTS, COUNTS, RESULT,
)  # fmt: skip

# While a count is under way: its files so far, and the lock that says that it is alive.
DRAFT = ".counting"
DRAFT_LOCK = ".counting.lock"

# In a folder of runs: where a run is kept when another model, setting or video takes its place.
# In a run: where files that the user changed are kept when new ones take their place.
REPLACED = "replaced"

PICTURE_SIDE = 96
VIEW_LONG_SIDE = 960


def picture_path(folder: Path, organ: int) -> Path:
    """An organ's best picture: a JPEG square around its box. Absent for boxes alone."""
    return folder / PICTURES / f"{organ}.jpg"


def view_path(folder: Path, frame: int) -> Path:
    """A stored keyframe: a JPEG of the whole frame, which may be smaller than the source."""
    return folder / VIEWS / f"{frame:06}.jpg"
