"""The floor of every leaderboard."""

import numpy as np

from safe_source_env import View
from safe_source_env.support.arrays import Array


class RandomMoves:
    """Each agent takes any action at random, masked or not."""

    def reset(self, view: View, rng: np.random.Generator) -> None:
        self._rng = rng

    def act(self, view: View) -> Array:
        draws = self._rng.random((view.rules.num_agents, 2))
        if view.rules.moves == "jump":
            return (draws * view.rules.shape).astype(np.int64)
        cells: Array = view.positions + (3 * draws).astype(np.int64) - 1
        return cells
