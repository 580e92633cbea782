"""Measure what a sweep costs beyond its episodes, and whether its memory grows. Run it on idle cores.

Overhead: SafeSearch on `paper`, through a sweep with one worker and through `evaluate`. Both start in a new
process, and the sweep's processor time includes its worker's.
Memory: the resident size of a sweep's processes, as 100,000 episodes of five steps go by.
"""

import os
import subprocess
import sys
import tempfile
import time
from typing import Annotated

import psutil
import typer

from safe_source_env.evaluation.running import run_sweep
from safe_source_env.evaluation.sweep import Sweep

DIRECT = "import safe_source_env as sse; sse.evaluate('safesearch', 'paper', {episodes})"
SWEPT = """
from safe_source_env.evaluation.running import run_sweep
from safe_source_env.evaluation.sweep import Sweep
run_sweep(Sweep(policies=['safesearch'], scenarios=['paper'], episodes={episodes}), 'results', workers=1)
"""


def seconds(program: str, episodes: int) -> tuple[float, float]:
    """The wall and processor time of a program and its children."""
    with tempfile.TemporaryDirectory() as folder:
        start, before = time.perf_counter(), os.times()
        subprocess.run([sys.executable, "-c", program.format(episodes=episodes)], cwd=folder, check=True)
        wall, after = time.perf_counter() - start, os.times()
    return wall, after.children_user + after.children_system - before.children_user - before.children_system


def overhead(episodes: int, repeats: int) -> None:
    seconds(DIRECT, 1)  # compile
    runs = [(seconds(DIRECT, episodes), seconds(SWEPT, episodes)) for _ in range(repeats)]
    print(f"{episodes:,} episodes of safesearch on paper, best of {repeats}")
    for index, kind in enumerate(["wall", "processor"]):
        direct, swept = (min(run[way][index] for run in runs) for way in (0, 1))
        print(
            f"  {kind:<9}  evaluate {direct:.1f} s, sweep {swept:.1f} s, overhead {swept / direct - 1:+.1%}"
        )


def memory(episodes: int) -> None:
    main, shown = psutil.Process(), 0

    def sample(done: int, total: int) -> None:
        nonlocal shown
        if 10 * done // total > shown:
            shown = 10 * done // total
            own, *children = (process.memory_info().rss / 2**20 for process in (main, *main.children()))
            worker = sum(children)  # with its guard
            print(f"  {done:>9,} episodes: main process {own:.1f} MiB, worker {worker:.1f} MiB")

    print(f"{episodes:,} episodes of five steps")
    sweep = Sweep(
        policies=["safesearch"], scenarios=["paper"], settings={"max_cycles": [5]}, episodes=episodes
    )
    with tempfile.TemporaryDirectory() as folder:
        run_sweep(sweep, folder, workers=1, progress=sample)


def main(
    episodes: Annotated[int, typer.Option(help="For the overhead; 0 skips it.")] = 3000,
    short_episodes: Annotated[int, typer.Option(help="For the memory; 0 skips it.")] = 100_000,
    repeats: int = 1,
) -> None:
    if episodes:
        overhead(episodes, repeats)
    if short_episodes:
        memory(short_episodes)


if __name__ == "__main__":
    typer.run(main)
