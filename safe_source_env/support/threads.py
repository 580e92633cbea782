"""Running a kernel over ranges of a batch on several cores."""

import functools
import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .limits import core_limits


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *core_limits()])


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(usable_cores(), thread_name_prefix="safe-source")


if hasattr(os, "register_at_fork"):  # a child has none of its parent's threads
    os.register_at_fork(after_in_child=_pool.cache_clear)


def in_ranges(run: Callable[..., int], args: tuple[Any, ...], count: int, parts: int) -> list[int]:
    """Call run(*args, first, last) on `parts` ranges of `count` at once, and return what each gave."""
    own, *others = itertools.pairwise(count * part // parts for part in range(parts + 1))
    futures = [_pool().submit(run, *args, *bounds) for bounds in others]
    try:
        result = run(*args, *own)
    finally:  # even after Ctrl-C, no thread may still be writing
        results = [future.result() for future in futures]
    return [result, *results]
