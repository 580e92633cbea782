"""Search for the constants of frontier's plan for point sensors, on tuning seeds.

python benchmarks/tune_points.py [--rounds N] [--pairs N] [--seed N]
"""

import dataclasses
from typing import Annotated

import numpy as np
import typer

import safe_source_env as sse
from safe_source_baselines.frontier import Frontier
from safe_source_baselines.frontier.constants import MovingConstants
from safe_source_baselines.frontier.points import PointConstants
from safe_source_env.task.catalog import get_scenario

POINT = {"sensor_radius": 0, "slope": 20, "noise_variance": 4}
TASKS = (
    *[get_scenario("radiation")] * 6,
    get_scenario("peaks", b=1, c=-30, **POINT),
    get_scenario("ceiling", **POINT),
    get_scenario("radiation", b=1, c=4, scale=1000),
)
SPREAD = 0.6
# The share of SPREAD by which the most sensitive constants are changed.
NARROW = {
    "prior_level": 0.35,
    "top_deviations": 0.4,
    "reach_factor": 0.4,
    "earning_discount": 0.3,
    "edge_height": 0.4,
    "far_side_distance": 0.5,
    "far_side_share": 0.3,
    "errand_loyalty": 0.5,
}
LARGEST_GAP = 0.12  # in regret, so that one lucky find does not decide


def main(
    rounds: Annotated[int, typer.Option(min=1)] = 3,
    pairs: Annotated[int, typer.Option(min=2)] = 300,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Screen all constants at once. A pair is two episodes on one level, with opposite random changes.

    After a round, each constant moves toward its better side: by its whole change at three standard errors.
    """
    shared, rng = dataclasses.asdict(MovingConstants()), np.random.default_rng(seed)
    own = {name: value for name, value in dataclasses.asdict(PointConstants()).items() if name not in shared}
    centre, spread = np.log(list(own.values())), SPREAD * np.array([NARROW.get(name, 1) for name in own])
    for _ in range(rounds):
        changes, regrets = rng.choice([-1, 1], (pairs, len(own))), np.empty((pairs, 2))
        for pair, level in enumerate(rng.integers(2**32, size=pairs).tolist()):
            for side, sign in enumerate((-1, 1)):
                values = np.exp(centre + sign * spread * changes[pair]).tolist()
                policy = Frontier(**dict(zip(own, values, strict=True)))
                run = sse.evaluate(policy, TASKS[pair % len(TASKS)], 1, level, split="tune")
                regrets[pair, side] = run.episodes.normalized_regret.item()
        gains = np.clip(regrets[:, 0] - regrets[:, 1], -LARGEST_GAP, LARGEST_GAP)
        errors = gains @ changes / (gains.std() * np.sqrt(pairs))
        centre += spread * np.clip(errors * np.abs(errors) / 9, -1, 1)
        print(f"mean regret {regrets.mean():.3f}")
        for name, value, error in zip(own, np.exp(centre), errors, strict=True):
            print(f"  {name} = {value:.3g} ({error:+.1f} standard errors)", flush=True)


if __name__ == "__main__":
    typer.run(main)
