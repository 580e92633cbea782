"""Refusing a job that cannot fit, before the system kills the process for it."""

import functools

import psutil

from .limits import memory_limits


@functools.cache
def machine_memory() -> int:
    """The bytes that this process may use."""
    return min([psutil.virtual_memory().total, *memory_limits()])


def require_memory(needed: float, job: str) -> None:
    """`needed` is in bytes, and `job` is the plural subject of the error's sentence."""
    if needed > machine_memory():
        raise ValueError(
            f"{job} need about {needed / 2**30:,.1f} GiB of memory, "
            f"and this process may use {machine_memory() / 2**30:,.1f} GiB"
        )
