"""The ceiling of every leaderboard."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from safe_source_env import Truth, View
from safe_source_env.core.compiling import Entry
from safe_source_env.core.state import Knowledge
from safe_source_env.support.arrays import Array

from .planning.routes import UNREACHABLE, fill_delays, lay_route

_BYTES_PER_CELL = 32  # for each agent, while it plans


class Oracle:
    """Knows the true field, and takes the shortest safe ways to the best sources that it can reach.

    It is the one policy that sees the truth: in your own loop, call `reveal(env.truth())` before `reset`.
    """

    def __init__(self) -> None:
        self._truth: Truth | None = None

    def reveal(self, truth: Truth) -> None:
        self._truth = truth

    def reset(self, view: View, rng: np.random.Generator) -> None:
        truth, self._truth = self._truth, None
        if truth is None:
            raise RuntimeError("the oracle needs reveal(env.truth()) before each reset")
        view.rules.require_team_maps(_BYTES_PER_CELL)
        safe = truth.safe.reshape(view.rules.num_agents, -1).copy()
        values = np.fmax(truth.field - view.rules.background, 0).ravel()
        delays = _delays(view.knowledge, safe)
        gains = np.where(delays == UNREACHABLE, -1, values * np.maximum(view.rules.horizon - delays, 0))
        goals = _best_distinct_sources(gains, truth.labels.ravel(), self._here(view))
        self._routes = _routes(view.knowledge, delays, values, goals)

    def act(self, view: View) -> Array:
        cells = self._routes[np.arange(len(self._routes)), self._here(view)]
        return np.transpose(np.divmod(cells, view.rules.shape[1]))

    @staticmethod
    def _here(view: View) -> Array:
        here: Array = view.positions @ (view.rules.shape[1], 1)
        return here


def _best_distinct_sources(gains: Array, labels: Array, here: Array) -> Array:
    """Each agent's goal. `gains` is what each would earn on each cell in the rest of the episode."""
    by_source = np.zeros((len(gains), labels.max() + 2))  # walls fall in the last column
    for agent, row in enumerate(gains):
        np.maximum.at(by_source[agent], labels, row)
    goals = here.copy()
    for agent, source in np.transpose(linear_sum_assignment(by_source, maximize=True)):
        if by_source[agent, source] > 0:
            goals[agent] = np.argmax(np.where(labels == source, gains[agent], -1))
    return goals


@Entry
def _delays(known: Knowledge, safe: Array) -> Array:
    delays = np.empty(safe.shape, np.int32)
    for index, agent in enumerate(known.agents):
        fill_delays(known, agent, safe[index], delays[index])
    return delays


@Entry
def _routes(known: Knowledge, delays: Array, values: Array, goals: Array) -> Array:
    routes = np.zeros(delays.shape, np.int32)
    for index, agent in enumerate(known.agents):
        lay_route(known, agent, delays[index], values, goals[index], routes[index])
    return routes
