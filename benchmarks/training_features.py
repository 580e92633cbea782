"""What the features for training cost, each beside what it is held to: python benchmarks/training_features.py

Each pair is timed in turn, on one thread, and the quickest of several rounds counts.
"""

import itertools
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import safe_source_env as sse
from safe_source_env.interfaces.batch import BatchEnv

Job = Callable[[], Any]

ROUNDS = 5
STEPS = 800  # an episode, so that its reset counts
UNITS = {"b": {"uniform": [2, 19]}, "c": 30, "noise_variance": 25, "scale": 100, "background": 0}


def microseconds(*jobs: Job) -> list[float]:
    def timed(job: Job) -> float:
        began = time.process_time()
        job()
        return 1e6 * (time.process_time() - began)

    return list(np.min([list(map(timed, jobs)) for _ in range(1 + ROUNDS)][1:], axis=0))


def started(scenario: Any, envs: int, **settings: Any) -> BatchEnv:
    batch = sse.batch_env(scenario, envs, threads=1, **settings)
    batch.reset(seed=0)
    return batch


def episode(batch: BatchEnv, and_states: bool = False) -> Job:
    batch.action_space.seed(0)
    moves = [batch.action_space.sample() for _ in range(50)]

    def play() -> None:
        for actions in itertools.islice(itertools.cycle(moves), STEPS):
            batch.step(actions)
            if and_states:
                batch.states()

    return play


def resets(batch: BatchEnv) -> Job:
    return lambda: [batch.reset() for _ in range(1024 // batch.num_envs)]


def states(envs: int) -> tuple[float, float]:
    """Asked for after each step, as a trainer does."""
    both, step = microseconds(episode(started("peaks", envs), True), episode(started("peaks", envs)))
    return (both - step) / STEPS, step / STEPS


def mixture(envs: int, *names: str) -> tuple[float, float]:
    mixed, *alone = microseconds(*(episode(started(each, envs)) for each in (list(names), *names)))
    return mixed / STEPS, max(alone) / STEPS


def gliding(envs: int) -> tuple[float, float]:
    glides, walks = microseconds(*(episode(started("peaks", envs, moves=each)) for each in ("glide", "walk")))
    return glides / STEPS, walks / STEPS


def level(envs: int, kind: str) -> tuple[float, float]:
    """The function hands over fields of `peaks` that were made before, so all of the time is ours."""
    own = started("peaks", 64)
    fields = [own.truth(env).field for env in range(64)]
    upcoming = itertools.cycle(fields)
    field = sse.Pool(fields) if kind == "pool" else lambda rng: next(upcoming)
    supplied, built_in = microseconds(
        resets(started("peaks", envs, field=field, **UNITS)), resets(started("peaks", envs))
    )
    return supplied / 1024, built_in / 1024


def table() -> pd.DataFrame:
    rows = {}
    for envs in (16, 256):
        rows["states() / a step", envs] = (*states(envs), 0.25)
        rows["peaks and hazard / the slower", envs] = (*mixture(envs, "peaks", "hazard"), 1 / 0.8)
        rows["peaks and ceiling / the slower", envs] = (*mixture(envs, "peaks", "ceiling"), 1 / 0.8)
        rows["a step of gliders / of walkers", envs] = (*gliding(envs), np.nan)
    for kind, envs in itertools.product(("function", "pool"), (1, 256)):
        rows[f"a level from a {kind} / of peaks", envs] = (*level(envs, kind), 2)
    frame = pd.DataFrame(rows, ["µs", "against µs", "ratio at most"]).T.rename_axis(["", "envs"]).sort_index()
    frame.insert(2, "ratio", frame["µs"] / frame["against µs"])
    return frame


if __name__ == "__main__":
    print(table().to_string(float_format="{:.2f}".format, na_rep=""))
