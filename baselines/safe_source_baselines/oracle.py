"""A policy that is told the truth: the best score that a leaderboard needs to show."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from safe_source_env import Truth, View
from safe_source_env.kernels import NOBODY, Array, Entry, Knowledge, agents_of, cell_of, grid_of

from .foresight.informed import Informed, Plan, values_of
from .foresight.moves import best_move, open_moves
from .foresight.timetable import Timetable, step_of, timetable_for
from .planning.routes import UNREACHABLE, fill_delays, lay_route, team_maps

_BYTES_PER_CELL = 28  # for each agent, while it plans


class Oracle(Informed):
    """Knows the true field and its future, and takes the best safe ways to the best sources in its reach."""

    def plan(self, view: View, truth: Truth) -> Plan:
        if truth.scenario.is_moving:
            return _Pursuit(view, truth)
        [routes] = team_maps(view.rules, 1, scratch=_BYTES_PER_CELL)
        safe = truth.safe.reshape(routes.shape).copy()
        return _Routes(safe, values_of(truth, view.rules), truth.labels.ravel(), routes)


class _Pursuit:
    """On a moving field."""

    def __init__(self, view: View, truth: Truth) -> None:
        def tolls(values: Array, guards: Array) -> Array:
            return np.where(np.multiply.outer(truth.b, guards) >= truth.c, np.float32(0), np.float32(np.inf))

        self._timetable = timetable_for(view, truth, tolls, leaps=view.rules.moves == "jump")

    def next_cells(self, view: View) -> Array:
        return _best_moves(view.knowledge, self._timetable)


@Entry
def _best_moves(known: Knowledge, timetable: Timetable) -> Array:
    agents, step = agents_of(known), step_of(known, timetable)
    cells = np.empty((len(agents), 2), np.int64)
    for index, agent in enumerate(agents):
        here = cell_of(known, agent)
        cell = best_move(open_moves(known, here, timetable.leaps), timetable.prospects[index, step], here)
        cells[index, 0], cells[index, 1] = divmod(cell, grid_of(known)[1])
    return cells


class _Routes(NamedTuple):
    """On a field that stands still: the shortest ways."""

    safe: Array  # (agents, H * W)
    values: Array  # (H * W,)
    labels: Array  # (H * W,)
    routes: Array  # (agents, H * W) the cell after each cell on the way; NOBODY off the way

    def next_cells(self, view: View) -> Array:
        cells = np.empty((len(self.routes), 2), np.int64)
        while not _follow(view.knowledge, self.routes, cells):
            _plan(view, self, view.positions @ (view.rules.shape[1], 1))
        return cells


@Entry
def _follow(known: Knowledge, routes: Array, cells: Array) -> bool:
    """Write each agent's next cell. False if one is off its route."""
    for index, agent in enumerate(agents_of(known)):
        if routes[index, cell_of(known, agent)] == NOBODY:
            return False
        cells[index, 0], cells[index, 1] = divmod(routes[index, cell_of(known, agent)], grid_of(known)[1])
    return True


def _plan(view: View, memory: _Routes, here: Array) -> None:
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
