"""How many threads are worth starting."""

import os
from pathlib import Path


def usable_cores(sysfs: Path = Path("/sys")) -> int:
    """The physical cores that this process may run on, within a container's CPU quota.

    llama.cpp's threads wait for each other by spinning, so one too many slows all of them.
    """
    cpus = (
        os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)
    )
    limits = [len({_core_of(cpu, sysfs) for cpu in cpus})]
    cgroup = sysfs / "fs/cgroup"
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # v2, v1
        try:
            quota, period = " ".join((cgroup / name).read_text() for name in names).split()
        except OSError:
            continue
        if quota.isdigit():  # "max" and "-1" mean no quota
            limits.append(max(1, int(quota) // int(period)))
    return min(limits)


def _core_of(cpu: int, sysfs: Path) -> str:
    """A name that the hyperthreads of one core share."""
    try:
        return (sysfs / f"devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text()
    except OSError:
        return str(cpu)
