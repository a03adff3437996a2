"""The thread budget."""

import os
import sys


def usable_cores() -> int:
    """The cores that this process may use, which a scheduler or a container may have limited."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
