"""The shares of a machine that a container or a Slurm job is confined to."""

import contextlib
import functools
import math
import os
from collections.abc import Iterator
from pathlib import Path

_OWN_GROUPS = Path("/proc/self/cgroup")
_ALL_GROUPS = Path("/sys/fs/cgroup")


def memory_limits() -> list[int]:
    """In bytes."""
    granted = _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE")
    found = [*_cgroup_numbers("memory.max"), *_cgroup_numbers("memory.limit_in_bytes")]
    return [limit for [limit] in [*found, [granted * 2**20]] if limit > 0]


@functools.cache
def core_limits() -> list[int]:
    quotas = [*_cgroup_numbers("cpu.max"), *_cgroup_numbers("cpu.cfs_quota_us", "cpu.cfs_period_us")]
    shares = [math.ceil(quota / period) for quota, period in quotas]
    return [limit for limit in [*shares, _slurm("CPUS_PER_TASK"), _slurm("CPUS_ON_NODE")] if limit > 0]


def _slurm(name: str) -> int:
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdecimal() else 0


def _cgroup_numbers(*names: str) -> Iterator[list[int]]:
    """What these files hold in each control group of this process, and in the groups above, which bind it."""
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        own = Path(group.lstrip("/"))
        for folder in (_ALL_GROUPS / controllers / above for above in (own, *own.parents)):
            with contextlib.suppress(OSError, ValueError):  # no such file, or "max"
                yield [int(word) for name in names for word in (folder / name).read_text().split()]
