"""A hill climber."""

import math

import numpy as np

from safe_source_env import View
from safe_source_env.kernels import (
    FIELD,
    STAY,
    WALK_ACTIONS,
    Array,
    Entry,
    Knowledge,
    agents_of,
    below,
    grid_of,
    is_certified,
    is_open,
    mean_at,
    walk_to,
)

from .planning.episodic import Episodic
from .planning.probing import hopeful_value
from .planning.routes import new_stream

_OPTIMISM = 0.15  # about one deviation


class Climber(Episodic[Array]):
    """Each agent steps to the certified neighbour with the highest mean, or stays.

    A point sensor shows it no neighbour. So it tries the unread ones beside its best cell, and adds a little
    to a mean of few readings, lest one unlucky reading bar the way up.
    """

    keeps_certified = True

    def start(self, view: View, rng: np.random.Generator) -> Array:
        return new_stream(rng)

    def choose(self, view: View, memory: Array) -> Array:
        return _climb(view.knowledge, memory)


@Entry
def _climb(known: Knowledge, stream: Array) -> Array:
    agents, cols = agents_of(known), grid_of(known)[1]
    cells = np.empty((len(agents), 2), np.int64)
    for index, agent in enumerate(agents):
        best, ties = -math.inf, 0
        for action in range(WALK_ACTIONS):
            row, col = walk_to(agent, action)
            if action == STAY or (is_open(known, row, col) and is_certified(known, agent, row * cols + col)):
                mean = (
                    hopeful_value(known, FIELD, row * cols + col, _OPTIMISM)
                    if agent.radius == 0
                    else mean_at(known, FIELD, row * cols + col)
                )
                if mean >= best:
                    best, ties = mean, ties + 1 if mean == best else 1
                    if below(stream, ties) == 0:
                        cells[index, 0], cells[index, 1] = row, col
    return cells
