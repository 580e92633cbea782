"""A hill climber."""

import math

import numpy as np

from safe_source_env import View
from safe_source_env.core.belief import is_certified, is_open
from safe_source_env.core.compiling import Entry
from safe_source_env.core.moves import STAY, WALK_ACTIONS, walk_to
from safe_source_env.core.randomness import below
from safe_source_env.core.state import FIELD, MEAN, Knowledge
from safe_source_env.support.arrays import Array

from .planning.routes import new_stream


class Climber:
    """Each agent steps to the certified neighbour with the highest mean, or stays."""

    def reset(self, view: View, rng: np.random.Generator) -> None:
        self._stream = new_stream(rng)

    def act(self, view: View) -> Array:
        return _climb(view.knowledge, self._stream)


@Entry
def _climb(known: Knowledge, stream: Array) -> Array:
    means, cells = known.cells[FIELD, MEAN], np.empty((len(known.agents), 2), np.int64)
    for index, agent in enumerate(known.agents):
        best, ties = -math.inf, 0
        for action in range(WALK_ACTIONS):
            row, col = walk_to(agent, action)
            allowed = is_open(known, row, col) and is_certified(known, agent, row * means.shape[1] + col)
            if (allowed or action == STAY) and means[row, col] >= best:
                best, ties = means[row, col], ties + 1 if means[row, col] == best else 1
                if below(stream, ties) == 0:
                    cells[index, 0], cells[index, 1] = row, col
    return cells
