"""Whether a farm pays any start-up for each video: `python -m benchmarks.farm`.

Short simulated videos are counted one by one in this process, with the model loaded and warm.
The sum of those times is set beside the whole `croptally count FOLDER` process.
"""

import argparse
import tempfile
import time
from pathlib import Path

from benchmarks.harness import CROPTALLY, distinct_copies, measure, print_table, simulated_rows
from croptally import Detector, count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--videos", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=0.5, help="of each video")
    parser.add_argument("--model", default="tomato")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = simulated_rows(folder, seconds=options.seconds)
        videos = distinct_copies(rows, folder / "videos", options.videos)

        detector = Detector(options.model)
        count(videos[0], detector, out=folder / "warm-up")
        start, cpu_start = time.perf_counter(), time.process_time()
        for video in videos:
            count(video, detector, out=folder / "alone" / video.stem)
        alone, cpu_alone = time.perf_counter() - start, time.process_time() - cpu_start

        table = [("the sum of the counts, one by one", f"{alone:.1f}", "1.00", "1.00")]
        command = *CROPTALLY, "count", folder / "videos", "--model", options.model
        for job, words in (
            ("the farm", ("--out", folder / "farm")),
            ("the farm, --workers 1", ("--out", folder / "single", "--workers", 1)),
            ("the farm again, all skipped", ("--out", folder / "farm")),
        ):
            cost = measure((*command, *words))
            ratios = f"{cost.seconds / alone:.2f}", f"{cost.cpu_seconds / cpu_alone:.2f}"
            table.append((job, f"{cost.seconds:.1f}", *ratios))
    title = f"{options.videos} videos of {options.seconds:g} s"
    print_table((title, "seconds", "ratio", "ratio of CPU time"), table)
    print("Target: a ratio of at most 1.1.")


if __name__ == "__main__":
    main()
