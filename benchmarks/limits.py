"""Each limit at its value and one past it, and each size at ten times the usual: python benchmarks/limits.py

Every case runs in a process of its own, under a cap on memory and time.
"""

import itertools
import multiprocessing
import resource
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np

import safe_source_env as sse

MEMORY_CAP = 16 * 2**30
CPU_SECONDS_CAP = 120


def grid(side: int) -> dict[str, Any]:
    return {"field": {"shape": [side, side], "count": min(4 * side**2 // 50**2, 4096)}}


# Environments, steps to take, and settings of `peaks`.
CASES: dict[str, tuple[int, int, dict[str, Any]]] = {
    "usual": (64, 800, {}),
    "10 x the grid's side": (64, 800, grid(500)),
    "10 x the team": (64, 800, {"num_agents": 30}),
    "10 x the batch": (640, 800, {}),
    "10 x the horizon": (64, 8000, {"max_cycles": 8000}),
    "2,048 cells a side": (1, 100, grid(2048)),
    "2,049 cells a side": (1, 100, grid(2049)),
    "1,024 agents": (1, 100, {"num_agents": 1024}),
    "1,024 agents on distinct cells": (1, 100, {"num_agents": 1024, "objective": "cells"}),
    "1,025 agents": (1, 100, {"num_agents": 1025}),
    "radius 32": (1, 100, {"sensor_radius": 32}),
    "radius 33": (1, 100, {"sensor_radius": 33}),
    "65,536 environments": (65_536, 10, {}),
    "65,537 environments": (65_537, 10, {}),
    "1,000,000 steps": (1, 10**6, {"max_cycles": 10**6}),
    "1,000,001 steps": (1, 10**6, {"max_cycles": 10**6 + 1}),
    "more than the memory": (65_536, 10, grid(2048)),
    "more peaks than find room": (1, 10, {"field": {"shape": [500, 500], "count": 700}}),
    "a limit that no level meets": (1, 10, {"b": 1, "c": 400}),
}


def run(name: str) -> str:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS_CAP, CPU_SECONDS_CAP))
    sse.batch_env("peaks").reset()  # loads the kernels
    (envs, steps, settings), began = CASES[name], time.perf_counter()
    try:
        batch = sse.batch_env("peaks", envs, threads=1, **settings)
        batch.reset(seed=0)
        first, again = time.perf_counter() - began, timeit.timeit(batch.reset, number=1)
        actions = itertools.cycle(np.random.default_rng(0).integers(9, size=(101, envs, batch.num_agents)))
        stepping = timeit.timeit(lambda: batch.step(next(actions)), number=min(steps, batch.max_cycles - 1))
        outcome = f"first reset {first:.3f} s, next {again:.3f} s, {steps:,} steps {stepping:.3f} s"
    except ValueError as error:
        outcome = f"refused in {time.perf_counter() - began:.3f} s: {error}"
    return f"| {name} | {outcome} | {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10:,.0f} |"


if __name__ == "__main__":
    print("| Case | Outcome | Peak MB |\n|---|---|--:|")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for row in pool.map(run, CASES):
            print(row, flush=True)
