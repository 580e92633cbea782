"""Search for the frontier policy's one set of constants, on tuning seeds: python benchmarks/tune_frontier.py

An evolution strategy in the logarithms of the constants, from their defaults. Each pair of opposite changes
meets the same fresh levels, and the centre moves toward the better. It prints the constants as it goes.
"""

import dataclasses
from typing import Annotated

import numpy as np
import typer

import safe_source_env as sse
from safe_source_baselines.frontier import Frontier
from safe_source_baselines.frontier.constants import Constants

EPISODES = {"peaks": 10, "peaks-jump": 8, "swarm": 1, "paper": 2, "seabed": 2}  # for a candidate; others 4
SPREAD, PAIRS = 0.4, 6
# The share of SPREAD by which the most sensitive constants are changed.
NARROW = {
    "height_cap": 0.07,
    "cap_deviations": 0.3,
    "high_ground_discount": 0.3,
    "errand_cost_power": 0.6,
    "length_factor": 0.3,
    "prior_height": 0.5,
}


def regrets(constants: dict[str, float], seed: int) -> np.ndarray:
    policy, names = Frontier(**constants), [name.removesuffix("-v0") for name in sse.scenario_names()]
    runs = (sse.evaluate(policy, name, EPISODES.get(name, 4), seed, split="tune") for name in names)
    return np.array([run.episodes.normalized_regret.mean() for run in runs])


def main(
    generations: Annotated[int, typer.Option()] = 20,
    rate: float = 3.0,
    seed: Annotated[int, typer.Option()] = 0,
) -> None:
    defaults, rng = dataclasses.asdict(Constants()), np.random.default_rng(seed)
    centre, spread = (
        np.log(list(defaults.values())),
        SPREAD * np.array([NARROW.get(name, 1) for name in defaults]),
    )
    weights = np.array([1 + (name in ("peaks-v0", "peaks-jump-v0")) for name in sse.scenario_names()])
    history = []
    for _ in range(generations):
        changes, scores = rng.choice([-1, 1], (PAIRS, len(centre))), []
        for change, levels in zip(changes, rng.integers(2**32, size=PAIRS), strict=True):
            points = (np.exp(centre + side * spread * change).tolist() for side in (1, -1))
            scores.append([regrets(dict(zip(defaults, point, strict=True)), int(levels)) for point in points])
        history.append(np.mean(scores, axis=(0, 1)))
        gaps = (
            np.clip(np.diff(scores, axis=1)[:, 0] / np.mean(history, axis=0), -1, 1) @ weights / weights.sum()
        )
        centre += rate * spread * (gaps @ changes) / PAIRS
        print(
            history[-1].round(3),
            {name: float(f"{value:.3g}") for name, value in zip(defaults, np.exp(centre), strict=True)},
            flush=True,
        )


if __name__ == "__main__":
    typer.run(main)
