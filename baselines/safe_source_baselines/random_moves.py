"""Random actions: the worst score that a leaderboard needs to show."""

import numpy as np

from safe_source_env import View
from safe_source_env.kernels import Array

from .planning.episodic import Episodic


class RandomMoves(Episodic[np.random.Generator]):
    """Each agent takes any action at random, masked or not."""

    def start(self, view: View, rng: np.random.Generator) -> np.random.Generator:
        return rng

    def choose(self, view: View, memory: np.random.Generator) -> Array:
        draws = memory.random((view.rules.num_agents, 2))
        if view.rules.moves == "jump":
            return (draws * view.rules.shape).astype(np.int64)
        cells: Array = view.positions + (3 * draws).astype(np.int64) - 1
        return cells
