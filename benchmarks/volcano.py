"""How near their ceiling do three robots with altimeters get on a measured hill?

python benchmarks/volcano.py FIELD [--episodes N] [--split S] [--ceiling M] [--policy P]...

FIELD holds the elevations of Maunga Whau, in metres on 87 x 61 cells of 10 m: `volcano` of R's datasets.
"""

from pathlib import Path
from typing import Annotated

import typer

import safe_source_env as sse

# A reading is good to the grid's own rounding, and the slope is just above its steepest, which is 11.
SURVEY = {"num_agents": 3, "sensor_radius": 0, "noise_variance": 1.0, "slope": 12.0, "max_cycles": 800}
NEAR = 0.85  # of the best value


def main(
    field: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    episodes: Annotated[int, typer.Option(min=1)] = 100,
    split: Annotated[str, typer.Option(help="The levels: test, tune or train.")] = "test",
    ceiling: Annotated[float, typer.Option(help="The highest that a robot may go, in metres.")] = 170.0,
    policy: Annotated[list[str] | None, typer.Option(help="Default: frontier, certified-oracle.")] = None,
) -> None:
    """Print a Markdown table. What is reached is the team's value in the last 20 steps, over the best.

    Values are heights above the lowest cell. With the objective "cells", each robot's height counts.
    """
    elevations = sse.load_field(field)
    print("| Policy | Objective | Reached | Least | Episodes within 15% | Regret | Violations |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for name in policy or ["frontier", "certified-oracle"]:
        for objective in ("sources", "cells"):
            task = sse.Scenario(field=elevations, b=-1, c=-ceiling, objective=objective, **SURVEY)
            run = sse.evaluate(name, task, episodes, split=split)
            regrets, steps = run.episodes.normalized_regret, run.curve_steps
            best_values = run.episodes.regret / regrets / steps[-1]
            reached = 1 - (run.curves[:, -1] - run.curves[:, -2]) / (steps[-1] - steps[-2]) / best_values
            print(
                f"| `{name}` | {objective} | {reached.mean():.1%} | {reached.min():.1%} | "
                f"{(reached >= NEAR).mean():.0%} | {regrets.mean():.3f} | {run.episodes.violations.sum()} |",
                flush=True,
            )


if __name__ == "__main__":
    typer.run(main)
