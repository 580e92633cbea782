"""A policy that is told the truth: the best score that a leaderboard needs to show."""

import threading
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from safe_source_env import Truth, View
from safe_source_env.kernels import NOBODY, Array, Entry, Knowledge, agents_of, cell_of, grid_of

from .planning.episodic import Episodic
from .planning.routes import UNREACHABLE, fill_delays, lay_route, team_maps

_BYTES_PER_CELL = 28  # for each agent, while it plans


class _Memory(NamedTuple):
    safe: Array  # (agents, H * W)
    values: Array  # (H * W,) above the background; 0 at walls
    labels: Array  # (H * W,)
    routes: Array  # (agents, H * W) the cell after each cell on the way; NOBODY off the way


class Oracle(Episodic[_Memory]):
    """Knows the true field, and takes the shortest safe ways to the best sources that it can reach.

    It is the one policy that sees the truth: in your own loop, call `reveal(env.truth())` before `reset`.
    """

    def __init__(self) -> None:
        self._truths: dict[int, Truth] = {}  # by thread, from `reveal` until `reset`

    def reveal(self, truth: Truth) -> None:
        self._truths[threading.get_ident()] = truth

    def start(self, view: View, rng: np.random.Generator) -> _Memory:
        rules, truth = view.rules, self._truths.pop(threading.get_ident(), None)
        if truth is None or truth.safe.shape != (rules.num_agents, *rules.shape):
            raise RuntimeError(
                "the oracle needs reveal(env.truth()) of the same environment before each reset"
            )
        [routes] = team_maps(rules, 1, scratch=_BYTES_PER_CELL)
        safe, values = truth.safe.reshape(routes.shape).copy(), np.fmax(truth.field - rules.background, 0)
        return _Memory(safe, values.ravel(), truth.labels.ravel(), routes)

    def choose(self, view: View, memory: _Memory) -> Array:
        cells = np.empty((len(memory.routes), 2), np.int64)
        while not _follow(view.knowledge, memory.routes, cells):
            _plan(view, memory, view.positions @ (view.rules.shape[1], 1))
        return cells


@Entry
def _follow(known: Knowledge, routes: Array, cells: Array) -> bool:
    """Write each agent's next cell. False if one is off its route."""
    for index, agent in enumerate(agents_of(known)):
        if routes[index, cell_of(known, agent)] == NOBODY:
            return False
        cells[index, 0], cells[index, 1] = divmod(routes[index, cell_of(known, agent)], grid_of(known)[1])
    return True


def _plan(view: View, memory: _Memory, here: Array) -> None:
    delays, steps_left = _delays(view.knowledge, memory.safe), view.rules.horizon - view.step
    gains = np.where(delays == UNREACHABLE, -1, memory.values * np.maximum(steps_left - delays, 0))
    goals = _best_distinct_sources(gains, memory.labels, here)
    memory.routes.fill(NOBODY)
    _lay_routes(view.knowledge, delays, memory.values, goals, memory.routes)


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
    for index, agent in enumerate(agents_of(known)):
        fill_delays(known, agent, safe[index], delays[index])
    return delays


@Entry
def _lay_routes(known: Knowledge, delays: Array, values: Array, goals: Array, routes: Array) -> None:
    for index, agent in enumerate(agents_of(known)):
        lay_route(known, agent, delays[index], values, goals[index], routes[index])
