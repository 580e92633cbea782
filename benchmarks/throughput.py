"""Time every interface beside whichever peers are installed: python benchmarks/throughput.py [WORD ...]

Each case runs in a process of its own, held to one core unless it is about threads, with random actions and
resets included. Cases take turns, and each keeps its best round, so a busy moment favours none.
"""

import itertools
import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import peers
from peers import Workload

ROUNDS = 3
SECONDS = 0.7  # at least, for a case in a round


def world(side: int, agents: int) -> dict[str, Any]:
    """`peaks` on another grid, with its sources nearly as dense."""
    return {"field": {"shape": [side, side], "count": max(4 * side**2 // 50**2, 6)}, "num_agents": agents}


def parallel() -> Workload:
    import safe_source_env as sse

    return peers.parallel_workload(sse.parallel_env("peaks"), 800)


def aec() -> Workload:
    import safe_source_env as sse

    env, actions = sse.env("peaks"), itertools.cycle(peers.random_actions(9, 1).ravel().tolist())
    env.reset(seed=0)

    def step() -> None:
        env.step(next(actions))
        if env.last()[3]:
            env.reset()

    return Workload(step, 1, env.last()[0].nbytes, 2400)


def gymnasium_env() -> Workload:
    import gymnasium

    env, actions = (
        gymnasium.make("safe_source_env:safe_source/peaks-v0"),
        itertools.cycle(peers.random_actions(9, 3)),
    )
    observation, _ = env.reset(seed=0)
    return Workload(lambda: env.step(next(actions))[3] and env.reset(), 3, observation.nbytes // 3, 800)


def gymnasium_vector(envs: int) -> Workload:
    import gymnasium

    env = gymnasium.make_vec("safe_source_env:safe_source/peaks-v0", envs, threads=1)
    return peers.vector_workload(env, env.reset(seed=0)[0], 9, (envs, 3), 801)


def sb3(envs: int) -> Workload:
    from safe_source_agents import make_vec_env

    env = make_vec_env("peaks", envs)
    return peers.vector_workload(env, env.reset(), 9, (3 * envs,), 800)


def batch(envs: int, threads: int = 1, scenario: str = "peaks", **settings: Any) -> Workload:
    import safe_source_env as sse

    env = sse.batch_env(scenario, envs, threads=threads, **settings)
    return peers.vector_workload(env, env.reset(seed=0)[0], 9, (envs, env.num_agents), 800)


def steps_only(side: int, agents: int) -> Workload:
    return batch(64, max_cycles=10**6, **world(side, agents))


def resets_only(side: int, agents: int) -> Workload:
    import safe_source_env as sse

    env = sse.batch_env("peaks", 8, threads=1, **world(side, agents))
    env.reset(seed=0)
    return Workload(env.reset, 8, 0, 1)


def episodes(policy: str, scenario: str, count: int) -> Workload:
    import safe_source_env as sse

    steps = count * 800 * sse.get_scenario(scenario).num_agents
    return Workload(partial(sse.evaluate, policy, scenario, count), steps, 0, 1)


SIZES = [(50, 3), (128, 3), (512, 3), (128, 16), (128, 64), (512, 64)]
TEAMS = [(50, 3), (128, 16), (256, 64)]
OTHER_SCENARIOS = ["hazard", "moving-peaks", "tide", "radio", "radiation", "expedition"]
CASES: dict[str, Callable[[], Workload]] = {
    "mpe2 simple_spread": peers.mpe2,
    "mpe2 through SuperSuit, 64": partial(peers.supersuit, 64),
    "magent2 battle": peers.magent2,
    "VMAS simple_spread, 256": partial(peers.vmas, 256),
    "JaxMARL simple_spread, 256": partial(peers.jaxmarl, 256),
    "JaxMARL simple_spread, 256, lax.scan": partial(peers.jaxmarl, 256, 25),
    "parallel_env": parallel,
    "env (AEC)": aec,
    "gymnasium.make": gymnasium_env,
    "gymnasium.make_vec, 256": partial(gymnasium_vector, 256),
    "make_vec_env, 64": partial(sb3, 64),
    **{f"batch_env, {envs}": partial(batch, envs) for envs in (1, 16, 256, 2048, 4096)},
    "batch_env, 256, window": partial(batch, 256, observation="window"),
    **{f"batch_env, 256, {name}": partial(batch, 256, 1, name) for name in OTHER_SCENARIOS},
    **{
        f"teams of {agents}, {links}": partial(batch, 768 // agents, radio_range=reach, **world(side, agents))
        for side, agents in TEAMS
        for links, reach in (("shared", None), ("range 8", 8), ("all in range", 999))
    },
    "batch_env, 2048, two threads": partial(batch, 2048, 2),
    "evaluate safesearch on paper": partial(episodes, "safesearch", "paper", 20),
    "evaluate frontier on peaks": partial(episodes, "frontier", "peaks", 10),
    "evaluate frontier on swarm": partial(episodes, "frontier", "swarm", 1),
    **{f"steps alone, {side}², {agents} agents": partial(steps_only, side, agents) for side, agents in SIZES},
    **{
        f"resets (levels/s), {side}², {agents} agents": partial(resets_only, side, agents)
        for side, agents in SIZES
    },
}
RATIOS = [
    ("parallel_env", "mpe2 simple_spread"),
    ("batch_env, 256", "JaxMARL simple_spread, 256"),
    ("batch_env, 256", "JaxMARL simple_spread, 256, lax.scan"),
    ("batch_env, 256, window", "JaxMARL simple_spread, 256"),
    ("batch_env, 256, moving-peaks", "JaxMARL simple_spread, 256"),
    ("batch_env, 256, radio", "batch_env, 256"),
    ("batch_env, 4096", "batch_env, 256"),
    ("make_vec_env, 64", "mpe2 through SuperSuit, 64"),
    ("gymnasium.make_vec, 256", "batch_env, 256"),
    ("batch_env, 2048, two threads", "batch_env, 2048"),
    ("evaluate safesearch on paper", "mpe2 simple_spread"),
    ("evaluate frontier on peaks", "mpe2 simple_spread"),
    ("steps alone, 512², 3 agents", "steps alone, 50², 3 agents"),
    ("steps alone, 128², 64 agents", "steps alone, 128², 3 agents"),
]


def measure(name: str) -> tuple[float, int, float] | None:
    """Agent-steps a second, observation bytes, and the process's peak MB; None if it is not installed."""
    if "threads" not in name and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # some peers print as they load
    try:
        work = CASES[name]()
    except ImportError:
        return None
    work.step()  # compiles
    calls, began = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < SECONDS:
        for _ in range(work.episode):
            work.step()
        calls += work.episode
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return calls * work.agent_steps / elapsed, work.observation_bytes, peak


def main(words: list[str]) -> None:
    names = [name for name in CASES if not words or any(word in name for word in words)]
    best: dict[str, tuple[float, int, float]] = {}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for name, result in zip(names * ROUNDS, pool.map(measure, names * ROUNDS), strict=True):
            if result:
                best[name] = max(result, best.get(name, result))
    print("| Case | Agent-steps/s | Observation bytes | Peak MB |\n|---|--:|--:|--:|")
    for name, (rate, size, peak) in best.items():
        print(f"| {name} | {float(f'{rate:.3g}'):,.{1 if rate < 100 else 0}f} | {size or ''} | {peak:,.0f} |")
    print("\n| Case | Against | Ratio |\n|---|---|--:|")
    for name, other in RATIOS:
        if name in best and other in best:
            print(f"| {name} | {other} | {best[name][0] / best[other][0]:.3g} |")
    if missing := [name for name in names if name not in best]:
        print("\nNot installed:", "; ".join(missing))


if __name__ == "__main__":
    main(sys.argv[1:])
