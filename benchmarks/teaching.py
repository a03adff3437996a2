"""Teach grapes from ten frames in two minutes, then count: python -m benchmarks.teaching ../shared

Only one grape clip has a true count. So the frames come from its start, and the bunches that they
never show stand in for another video of that vineyard.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.accuracy import FAULTS
from benchmarks.clips import clip_path
from benchmarks.harness import print_table
from benchmarks.scoring import FRAME, ID, XYWH, pair, read_rows, score_count
from benchmarks.training import FEW_MINUTES, FEW_PHOTOS, trained
from croptally import count
from croptally.core.boxes import from_xywh
from croptally.datasets.writing import NewPhoto, write_dataset
from croptally.media.footage import open_footage

LAST_TAUGHT_FRAME = 37


def teach(video, truth):
    numbers = np.linspace(1, LAST_TAUGHT_FRAME, FEW_PHOTOS).round()
    with TemporaryDirectory() as labels, open_footage(video) as footage:
        photos = (
            NewPhoto(f"row_frame{frame.index}", frame.rgb(), boxes, np.zeros(len(boxes), int))
            for frame in footage
            if frame.index + 1 in numbers
            for boxes in [from_xywh(truth[truth[:, FRAME] == frame.index + 1, XYWH])]
        )
        write_dataset(Path(labels), ["bunch"], photos, "voc")
        return trained("table-grape", labels, FEW_MINUTES)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared")
    folder = clip_path(parser.parse_args().shared, "table-grape")
    video, truth = folder / "video.mp4", read_rows(folder / "gt.txt")
    with TemporaryDirectory() as out:
        tracks = read_rows(count(video, teach(video, truth), out=out).folder / "tracks.txt")
    found, score = pair(truth, tracks), score_count(truth, tracks)
    unseen = found.required - set(truth[truth[:, FRAME] <= LAST_TAUGHT_FRAME, ID])
    numbers, error = [score[key] for key in ("organs", *FAULTS)], f"{score['organ_error']:.0%}"
    print_table(
        ("bunches", "missed", "duplicates", "false", "organ error", "never shown", "its missed"),
        [(*numbers, error, len(unseen), len(unseen & found.missed))],
    )


if __name__ == "__main__":
    main()
