"""Our ByteTrack beside the `trackers` package's, and our track scores beside published ones.

python -m benchmarks.trackers ../shared

The peer brings an OpenCV with a GUI, so keep it out of the project's environment:
pip install --no-deps --target peers trackers supervision pydeprecate
pip install --target peers requests defusedxml
Then set PYTHONPATH=peers.
"""

import configparser
import sys
import time
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import supervision
from trackers import ByteTrackTracker

from benchmarks.harness import print_table
from croptally.core.boxes import from_centres
from croptally.core.detections import Detections
from croptally.core.frames import Frame
from croptally.metrics.tracking import score_tracks
from croptally.tables.mot import read_mot, write_mot
from croptally.tracking.sort.bytetrack import ByteTrack
from croptally.tracking.sort.settings import ByteTrackSettings

SEQUENCES = ("TUD-Campus", "TUD-Stadtmitte", "KITTI-17")
PUBLISHED = {"TUD-Campus": (52.6, 55.8), "TUD-Stadtmitte": (56.4, 64.5)}
# The peer's defaults.
HIGH_SCORE, START_SCORE, MIN_IOU, MIN_HITS = 0.6, 0.7, 0.1, 2


def ours(frames, fps):
    """Each frame's boxes and ids, and the CPU seconds that tracking took."""
    settings = ByteTrackSettings(
        high_scores=(HIGH_SCORE,),
        start_margin=START_SCORE - HIGH_SCORE,
        min_iou=MIN_IOU,
        low_score_min_iou=MIN_IOU,
        min_hits=MIN_HITS,
        max_lost_seconds=1,
        shared_motion=False,
    )
    tracker = ByteTrack(settings, fps)
    start = time.process_time()
    steps = [tracker.update(Frame(n, n / fps, (0, 0)), found) for n, found in enumerate(frames)]
    seconds = time.process_time() - start
    return [(s.detections.boxes[s.ids > 0], s.ids[s.ids > 0]) for s in steps], seconds


def peer(frames, fps):
    tracker = ByteTrackTracker(
        lost_track_buffer=30,  # frames at 30 a second
        frame_rate=fps,
        track_activation_threshold=START_SCORE,
        minimum_consecutive_frames=MIN_HITS,
        minimum_iou_threshold=MIN_IOU,
        high_conf_det_threshold=HIGH_SCORE,
    )
    frames = [supervision.Detections(found.boxes, confidence=found.scores) for found in frames]
    start = time.process_time()
    steps = [tracker.update(found) for found in frames]
    seconds = time.process_time() - start
    return [(s.xyxy[s.tracker_id >= 0], s.tracker_id[s.tracker_id >= 0]) for s in steps], seconds


def accuracy(folder, track):
    info = configparser.ConfigParser()
    info.read(folder / "seqinfo.ini")
    table = read_mot(folder / "det.txt")
    frames = [table.at(number) for number in range(1, table.last_frame + 1)]
    steps, _ = track(frames, info.getfloat("Sequence", "frameRate"))
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "tracks.txt")
        write_mot(path, ((n, ids, boxes, 1, 0) for n, (boxes, ids) in enumerate(steps, 1)))
        scores = score_tracks(folder / "gt.txt", path)
    return [f"{100 * value:.1f}" for value in (scores.hota, scores.mota, scores.idf1)]


def crowd(boxes, frames=300):
    """Organs that pass at 10 px a frame, equally dense at any number, with misses and jitter."""
    rng = np.random.default_rng(0)
    view = np.array([1920, 1080]) * (boxes / 100) ** 0.5
    length = view[0] + 10 * frames
    places = rng.random((round(boxes / 0.9 * length / view[0]), 2)) * (length, view[1])
    extents = rng.uniform(40, 90, (len(places), 1)).repeat(2, 1)
    for frame in range(frames):
        middles = places - (10 * frame, 0) + rng.normal(0, 1.5, places.shape)
        seen = (middles[:, 0] > 0) & (middles[:, 0] < view[0]) & (rng.random(len(places)) < 0.9)
        scores = rng.beta(6, 2, seen.sum())
        yield Detections.of(from_centres(middles, extents)[seen], scores, np.zeros_like(scores))


def main(shared):
    tracks = Path(shared, "data/tracks")
    rows = []
    for name, published in PUBLISHED.items():
        check = tracks / name / "metric-check"
        scores = score_tracks(check / "gt.txt", check / "test.txt")
        rows.append((name, f"{100 * scores.mota:.1f}", f"{100 * scores.idf1:.1f}", *published))
    print_table(("metric check", "MOTA", "IDF1", "published MOTA", "published IDF1"), rows)

    print(f"\nThe peer is trackers {version('trackers')}.\n")
    print_table(
        ("sequence", "HOTA", "MOTA", "IDF1", "peer HOTA", "peer MOTA", "peer IDF1"),
        [(n, *accuracy(tracks / n, ours), *accuracy(tracks / n, peer)) for n in SEQUENCES],
    )

    print()
    rows = []
    for boxes in (10, 100, 1000):
        frames = list(crowd(boxes, 300 if boxes < 1000 else 60))
        mine, theirs = (
            min(track(frames, 30)[1] for _ in range(3)) * 1000 / len(frames)
            for track in (ours, peer)
        )
        rows.append((boxes, f"{mine:.2f}", f"{theirs:.2f}", f"{theirs / mine:.1f}x"))
    print_table(("boxes a frame", "ms a frame", "peer", "speed-up"), rows)


if __name__ == "__main__":
    main(sys.argv[1])
