"""The process that does one of the app's jobs. It reads its order on standard input, and prints its
progress as lines of JSON. It starts before there is a job, so that a count waits for no imports.
"""

import gc
import json
import os
import signal
import sys
import time
from pkgutil import resolve_name

from croptally.core.errors import CroptallyError

PROGRESS_SECONDS = 0.2
# By name, so that nothing but the count is imported before a job needs it.
WORK = {
    "count": "croptally.counting.footage:count",
    "farm": "croptally.farm.counting:count_waiting",
    "recount": "croptally.review.fine_tuning:recount",
    "frames": "croptally.review.labelling:start_labelling",
    "propose": "croptally.review.labelling:learn_and_propose",
    "train": "croptally.review.fine_tuning:fine_tune",
}


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the app, which keeps the job
    # What libraries print goes to standard error, away from the progress.
    channel = os.dup(1)
    os.dup2(2, 1)
    resolve_name(WORK["count"])
    resolve_name("croptally.detection.runtime:load_runtime")()
    if not (order := sys.stdin.buffer.read()):
        return  # the app was killed
    kind, arguments = json.loads(order)
    told = -PROGRESS_SECONDS

    def progress(task: str, done: float, total: float | None) -> None:
        nonlocal told
        if time.monotonic() - told >= PROGRESS_SECONDS:
            told = time.monotonic()
            # If the app was killed, this raises, and the job ends with it.
            line = json.dumps([task, min(done / total, 1) if total else None])
            os.write(channel, f"{line}\n".encode())

    try:
        resolve_name(WORK[kind])(**arguments, progress=progress)
    except (CroptallyError, OSError) as error:
        os.write(2, f"\n{' '.join(str(error).splitlines())}\n".encode(errors="replace"))
        sys.exit(2)
    gc.freeze()  # or the app would wait while the interpreter collects every module


if __name__ == "__main__":
    main()
