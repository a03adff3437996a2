"""The thread budget."""

import os


def usable_cores() -> int:
    """The cores that this process may use, which a scheduler or a container may have limited."""
    return os.process_cpu_count() or 1
