"""The cores and memory that this process may use, which a scheduler or a container can set below the machine's."""

import math
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_MEMBERSHIP = Path("/proc/self/cgroup")
_CONTROL_GROUPS = Path("/sys/fs/cgroup")


def cores() -> int:
    """How many threads can run at once, given the CPU affinity and any quota of a control group."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(count, _group_limits()[0]))


def memory() -> float:
    """Bytes: the least of the machine's memory, a control group's limit, and what `ulimit -v` or `-d` leaves."""
    import psutil  # `--help` needs this module, but not this function.

    limits = [_installed_memory(), _group_limits()[1]]
    if psutil.LINUX:
        import resource

        for kind, used in ((resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                limits.append(max(limit - getattr(psutil.Process().memory_info(), used), 0))
    return min(limits)


@cache
def _installed_memory() -> int:
    import psutil

    return int(psutil.virtual_memory().total)


@cache
def _group_limits() -> tuple[float, float]:
    """Cores and bytes. Versions 2 and 1 of control groups name their files differently."""
    shares, sizes = [math.inf], [math.inf]
    for group in _groups("cpu"):
        quota = _numbers(group / "cpu.max") or _numbers(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us")
        if len(quota) == 2:
            shares.append(quota[0] / quota[1])
    for group in _groups("memory"):
        sizes += _numbers(group / "memory.max", group / "memory.limit_in_bytes")
    return min(shares), min(sizes)


def _groups(controller: str) -> Iterator[Path]:
    """The folder of this process's group, and of each group above it, whose limits bind it too."""
    for line in _text(_MEMBERSHIP).splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(name.lstrip("/"))
            yield from (_CONTROL_GROUPS / controllers / group for group in (own, *own.parents))


def _numbers(*paths: Path) -> list[int]:
    """Leaves out "max" and -1, which stand for no limit."""
    return [int(word) for path in paths for word in _text(path).split() if word.isdigit()]


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
