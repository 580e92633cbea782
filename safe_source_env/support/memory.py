"""Refusing a job that cannot fit, before the system kills the process for it."""

import functools

import psutil


@functools.cache
def machine_memory() -> int:
    return int(psutil.virtual_memory().total)


def require_memory(needed: float, job: str) -> None:
    """`needed` is in bytes, and `job` is the plural subject of the error's sentence."""
    if needed > machine_memory():
        raise ValueError(
            f"{job} need about {needed / 2**30:,.0f} GiB of memory, "
            f"and this machine has {machine_memory() / 2**30:,.0f} GiB"
        )
