"""Does each moving scenario test what it says? python benchmarks/moving_checks.py [--episodes N] [--split S]

It sets `frontier` beside a team that stops for good, and beside a planner that takes the field for static.
"""

import dataclasses
from typing import Annotated

import numpy as np
import typer

import safe_source_env as sse
from safe_source_baselines import Frontier
from safe_source_env.kernels import Array

SCENARIOS = ("moving-peaks", "moving-ceiling", "tide")
LAST_MOVE = 200


class Stopping(Frontier):
    """Stands still from step LAST_MOVE, whatever comes."""

    def act(self, view: sse.View) -> Array:
        return super().act(view) if view.step < LAST_MOVE else view.positions


class TakesItForStatic:
    """`frontier` on a belief that gets the same readings, but whose rules have no drift."""

    def reset(self, view: sse.View, rng: np.random.Generator) -> None:
        rules = dataclasses.replace(view.rules, drift=0.0, hazard_drift=0.0)
        self._belief, self._planner = sse.Belief(rules, view.positions), Frontier()
        self._planner.reset(self._belief.view(), rng)

    def act(self, view: sse.View) -> Array:
        self._belief.update(view.positions, view.readings, view.hazard.readings if view.hazard else None)
        return self._planner.act(self._belief.view())


def main(
    episodes: Annotated[int, typer.Option(min=1)] = 100,
    split: Annotated[str, typer.Option(help="The levels: test, tune or train.")] = "test",
) -> None:
    """Print a Markdown table. The last three columns are shares of the episodes."""
    print("| Scenario | Regret | Stopping, times that | Violating | Stranded | Static planner violating |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in SCENARIOS:
        ours, stopping, static = (
            sse.evaluate(policy, name, episodes, split=split).episodes
            for policy in (Frontier(), Stopping(), TakesItForStatic())
        )
        shares = (
            f"{(counts > 0).mean():.0%}" for counts in (ours.violations, ours.stranded, static.violations)
        )
        regret, ratio = ours.normalized_regret.mean(), stopping.regret.mean() / ours.regret.mean()
        print(f"| `{name}` | {regret:.3f} | {ratio:.2f} | {' | '.join(shares)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
