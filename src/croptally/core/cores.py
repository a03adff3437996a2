"""The thread budget."""

import math
import os
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path

from threadpoolctl import ThreadpoolController


def usable_cores() -> int:
    """The cores that this process may use, which a scheduler or a container may have limited."""
    return min([os.process_cpu_count() or 1, *cpu_quotas()])


def one_blas_thread() -> AbstractContextManager[object]:
    """For small matrices: more threads would only spin, on the cores that decoding needs."""
    return _blas().limit(limits=1)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def cpu_quotas(root: Path = Path("/")) -> list[int]:
    """In cores, the limits on this process's Linux control groups, as `docker --cpus` sets."""
    quotas = []
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text(errors="replace").splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers and "cpu" not in controllers.split(","):
                continue
            # Version 1 names its controllers. A container sees its own group at the top.
            names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            for level in Path(group.lstrip("/"), "_").parents:
                folder = root / "sys/fs/cgroup" / controllers / level
                with suppress(OSError, ValueError):  # no file, or "max"
                    text = " ".join((folder / name).read_text() for name in names)
                    quota, period = map(int, text.split())
                    quotas += [math.ceil(quota / period)] * (quota > 0)
    return quotas
