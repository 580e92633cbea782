import os
import types

import psutil
import pytest

from safe_source_env.support import limits, memory, threads

GIB = 2**30


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A machine of 64 cores and 512 GiB. The function confines this process, and says what is left to it."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: types.SimpleNamespace(total=512 * GIB))
    monkeypatch.setattr(limits, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(limits, "_ALL_GROUPS", tmp_path)
    monkeypatch.setattr(threads, "core_limits", limits.core_limits.__wrapped__)

    def confine(files=(), **variables):
        monkeypatch.setattr(os, "environ", variables)
        for name, text in dict(files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        return threads.usable_cores(), memory.machine_memory.__wrapped__() / GIB

    return confine


def test_no_limit(machine):
    assert machine() == (64, 512)
    assert machine({"own": "0::/", "cpu.max": "max 100000", "memory.max": "max"}) == (64, 512)


def test_a_container(machine):
    assert machine({"own": "0::/", "cpu.max": "250000 100000", "memory.max": 4 * GIB}) == (3, 4)


def test_a_limit_on_a_group_above(machine):
    files = {"own": "0::/job/step", "job/memory.max": 8 * GIB, "job/step/memory.max": "max"}
    assert machine(files) == (64, 8)


def test_the_first_version_of_control_groups(machine):
    files = {
        "own": "4:memory:/job\n2:cpu,cpuacct:/job",
        "memory/memory.limit_in_bytes": 2**63 - 4096,
        "memory/job/memory.limit_in_bytes": 2 * GIB,
        "cpu,cpuacct/cpu.cfs_quota_us": -1,
        "cpu,cpuacct/cpu.cfs_period_us": 100000,
        "cpu,cpuacct/job/cpu.cfs_quota_us": 50000,
        "cpu,cpuacct/job/cpu.cfs_period_us": 100000,
    }
    assert machine(files) == (1, 2)


def test_a_slurm_job_that_nothing_confines(machine):
    assert machine(SLURM_CPUS_ON_NODE="8", SLURM_CPUS_PER_TASK="4", SLURM_MEM_PER_CPU="2048") == (4, 16)
    assert machine(SLURM_CPUS_ON_NODE="8", SLURM_MEM_PER_NODE="1024") == (8, 1)
    assert machine(SLURM_MEM_PER_NODE="0") == (64, 512)
