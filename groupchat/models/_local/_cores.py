"""Count the cores that this process can keep busy."""

from __future__ import annotations

import os
from pathlib import Path


def usable_cores(system: Path = Path("/sys")) -> int | None:
    """Physical cores within the affinity mask and a container's quota; `None` off Linux.

    llama.cpp counts those of the whole computer. Its threads work in lockstep, so one that has
    to wait for a core holds up all the others.
    """
    if not hasattr(os, "sched_getaffinity"):
        return None
    cores = {
        _read(system / f"devices/system/cpu/cpu{cpu}/topology/thread_siblings_list") or cpu
        for cpu in os.sched_getaffinity(0)
    }
    cgroup = system / "fs/cgroup"
    limit = _read(cgroup / "cpu.max").split() or [
        _read(cgroup / "cpu/cpu.cfs_quota_us"),
        _read(cgroup / "cpu/cpu.cfs_period_us"),
    ]
    if not all(number.isdigit() for number in limit):  # "max" and "-1" mean no quota.
        return len(cores)
    quota, period = map(int, limit)
    return max(1, min(len(cores), quota // period))


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
