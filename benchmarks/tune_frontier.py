"""Search for the frontier policy's one set of constants, on tuning seeds, and print what is found.

python benchmarks/tune_frontier.py static
python benchmarks/tune_frontier.py moving
python benchmarks/tune_frontier.py radio
"""

import dataclasses
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from scipy.linalg import hadamard
from tune import ROUNDS, Settings, grid, halve

import safe_source_env as sse
from safe_source_baselines.frontier import Frontier
from safe_source_baselines.frontier.constants import Constants
from safe_source_env.evaluation.episodes import run_episodes
from safe_source_env.task.catalog import get_scenario
from safe_source_env.task.seeds import episode_seeds

STATIC = (
    "paper",
    "peaks",
    "peaks-jump",
    "passes",
    "ceiling",
    "hazard",
    "mixed-team",
    "swarm",
    "seabed",
    "terrain",
)
MOVING = ("moving-peaks", "moving-ceiling", "tide")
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
MOVING_CANDIDATES = grid(
    carry_radius=(0.3, 0.5),
    change_share=(0.25, 0.4),
    moving_prominence_factor=(1.6, 2.4),
    reserve_drifts=(3, 4),
)
# Under radio, the two values of each constant that are compared.
RADIO_LEVELS = {
    "ceded_radius": (4, 9),
    "errand_share": (0.4, 0.9),
    "ceded_steps": (150, 600),
    "post_share": (0.05, 0.5),
    "learning_weight": (0.1, 1.5),
    "telling_weight": (0.02, 0.5),
    "news_steps": (100, 300),
    "lone_promise": (0.4, 1.2),
    "lone_hope": (0.75, 1),
    "moving_lone_hope": (0.45, 0.7),
    "lone_wait": (2, 8),
}
BLOCK = 16  # pairs, over which each two constants' levels are uncorrelated

app = typer.Typer(add_completion=False)


def regrets(constants: dict[str, float], seed: int) -> np.ndarray:
    policy = Frontier(**constants)
    runs = (sse.evaluate(policy, name, EPISODES.get(name, 4), seed, split="tune") for name in STATIC)
    return np.array([run.episodes.normalized_regret.mean() for run in runs])


@app.command()
def static(
    generations: Annotated[int, typer.Option()] = 20,
    rate: float = 3.0,
    seed: Annotated[int, typer.Option()] = 0,
) -> None:
    """An evolution strategy in the logarithms of `Constants`, from their defaults, on the static scenarios.

    Each pair of opposite changes meets the same fresh levels, and the centre moves toward the better.
    """
    defaults, rng = dataclasses.asdict(Constants()), np.random.default_rng(seed)
    centre, spread = (
        np.log(list(defaults.values())),
        SPREAD * np.array([NARROW.get(name, 1) for name in defaults]),
    )
    weights = np.array([1 + (name in ("peaks", "peaks-jump")) for name in STATIC])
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


@app.command()
def moving() -> None:
    """Successive halving with a rival's budget on each moving scenario, but one winner for them all.

    An episode with a stranded agent counts against the δ budget, as one with a violation does.
    """
    tasks = {name: get_scenario(name) for name in MOVING}

    def play(settings: Settings, episodes: range) -> pd.DataFrame:
        policy, seeds = Frontier(**settings), episode_seeds(0, episodes, "tune")
        rows = pd.concat({name: run_episodes(policy, task, seeds).episodes for name, task in tasks.items()})
        return rows.assign(regret=rows.normalized_regret, violations=rows.violations + rows.stranded)

    settings, rows = halve(MOVING_CANDIDATES, play, ROUNDS, min(task.delta for task in tasks.values()))
    print(settings)
    print(rows.assign(at_risk=rows.violations > 0).groupby(level=0)[["regret", "at_risk"]].mean().round(4))


@app.command()
def radio(scenario: str = "radio", blocks: int = 6, episodes: int = 1) -> None:
    """What the higher value of each constant of RADIO_LEVELS adds to the normalised regret of the lower.

    All change at once, by the rows of a Hadamard matrix. A row and its opposite meet the same fresh levels.
    """
    signs = np.tile(hadamard(BLOCK)[:, 1 : len(RADIO_LEVELS) + 1], (blocks, 1))

    def regret(highs: np.ndarray, seed: int) -> float:
        constants = {
            name: levels[int(high)] for (name, levels), high in zip(RADIO_LEVELS.items(), highs, strict=True)
        }
        run = sse.evaluate(Frontier(**constants), scenario, episodes, seed, split="tune")
        return float(run.episodes.normalized_regret.mean())

    gaps = np.array([regret(row > 0, seed) - regret(row < 0, seed) for seed, row in enumerate(signs)])
    effects = signs.T @ gaps / len(gaps)
    error = np.linalg.norm(gaps - signs @ effects) / np.sqrt((len(gaps) - len(effects)) * len(gaps))
    print(pd.Series(effects, list(RADIO_LEVELS)).round(4).to_string(), f"\nstandard error {error:.4f}")


if __name__ == "__main__":
    app()
