"""A policy that is told the truth: the best score that a leaderboard needs to show."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from safe_source_env import Truth, View
from safe_source_env.kernels import NOBODY, Array, Entry, Knowledge, agents_of, cell_of, grid_of

from .foresight.informed import Informed, values_of
from .foresight.moves import best_move, open_moves
from .foresight.timetable import Timetable, step_of, timetable_for
from .planning.owning import all_staying, own_agents
from .planning.routes import UNREACHABLE, fill_delays, lay_route, team_maps

_BYTES_PER_CELL = 28  # for each agent, while it plans


class Oracle(Informed["_Pursuit | _Routes"]):
    """Knows the true field and its future, and takes the best safe ways to the best sources in its reach."""

    def plan(self, view: View, truth: Truth) -> "_Pursuit | _Routes":
        return _Pursuit(view, truth) if truth.scenario.is_moving else _Routes(view, truth)

    def footing(self, view: View, memory: "_Pursuit | _Routes", agent: int) -> Array:
        """It needs no certificate to give way."""
        return memory.safe_cells(view, agent).reshape(view.rules.shape)


class _Pursuit:
    """On a moving field."""

    def __init__(self, view: View, truth: Truth) -> None:
        leaps, diagonals = view.rules.moves == "jump", np.full(view.rules.num_agents, True)
        self._timetable = timetable_for(view, truth, _tolls, leaps, diagonals)

    def next_cells(self, view: View) -> Array:
        return _best_moves(view.knowledge, self._timetable)

    def safe_cells(self, view: View, agent: int) -> Array:
        """Those from which it can stay safe to the end, since one fine outweighs all earnings."""
        prospects = self._timetable.prospects[agent]
        return np.asarray(prospects[min(view.step, len(prospects) - 1)] >= 0)


def _tolls(view: View, truth: Truth, values: Array, guards: Array) -> Array:
    return np.where(np.multiply.outer(truth.b, guards) >= truth.c, np.float32(0), np.float32(np.inf))


@Entry
def _best_moves(known: Knowledge, timetable: Timetable) -> Array:
    cells, step = all_staying(known), step_of(known, timetable)
    for index in own_agents(known):
        here = cell_of(known, agents_of(known)[index])
        cell = best_move(open_moves(known, here, timetable.leaps), timetable.prospects[index, step], here)
        cells[index, 0], cells[index, 1] = divmod(cell, grid_of(known)[1])
    return cells


class _Routes:
    """On a field that stands still: the shortest ways. Under radio the first goals hold, as all know them."""

    def __init__(self, view: View, truth: Truth) -> None:
        [self._routes] = team_maps(view.rules, 1, scratch=_BYTES_PER_CELL)  # the cell after each on the way
        self._safe = truth.safe.reshape(self._routes.shape).copy()
        self._values, self._labels = values_of(truth, view.rules), truth.labels.ravel()
        self._goals: Array | None = None
        self._plan(view)

    def next_cells(self, view: View) -> Array:
        while (cells := _follow(view.knowledge, self._routes)) is None:
            self._plan(view)
        return cells

    def safe_cells(self, view: View, agent: int) -> Array:
        return np.asarray(self._safe[agent])

    def _plan(self, view: View) -> None:
        delays, here = _delays(view.knowledge, self._safe), view.positions @ (view.rules.shape[1], 1)
        if self._goals is None or view.agent is None:
            steps = np.maximum(view.rules.horizon - view.step - delays, 0)
            gains = np.where(delays == UNREACHABLE, -1, self._values * steps)
            self._goals = _best_distinct_sources(gains, self._labels, here)
        goals = np.where(delays[np.arange(len(here)), self._goals] == UNREACHABLE, here, self._goals)
        self._routes.fill(NOBODY)
        _lay_routes(view.knowledge, delays, self._values, goals, self._routes)


@Entry
def _follow(known: Knowledge, routes: Array) -> Array | None:
    """Each agent's next cell, or None if one is off its route."""
    cells = all_staying(known)
    for index in own_agents(known):
        onward = routes[index, cell_of(known, agents_of(known)[index])]
        if onward == NOBODY:
            return None
        cells[index, 0], cells[index, 1] = divmod(onward, grid_of(known)[1])
    return cells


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
