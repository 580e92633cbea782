"""Safe-LUCB, after Amani, Alizadeh and Thrampoulidis (2019)."""

import numpy as np

from safe_source_env import View
from safe_source_env.core.belief import cell_of, fill_certified, grid_of
from safe_source_env.core.compiling import Entry, kernel
from safe_source_env.core.randomness import uniform
from safe_source_env.core.state import NOBODY, Knowledge
from safe_source_env.support import checks
from safe_source_env.support.arrays import Array

from .planning.exploring import best_reachable, clear_window, undecided_widths, window_sums
from .planning.routes import UNREACHABLE, fill_delays, lay_route, new_stream, require_same_task, team_maps
from .safesearch_plus import SafeSearchPlus
from .tuning import Tuned

_LEAST_NEED = 1e-6  # in noise deviations; with nothing left to decide, the draw is by distance alone


class SafeLUCB(Tuned):
    """Safe-LUCB: a phase of pure exploration in the known safe cells, then optimism inside them.

    From "Linear stochastic bandits under safety constraints" (NeurIPS 2019), written from memory of it
    and from its summary in Ji, Zhu and Du (2024). On a lattice an arm is a cell, the confidence region is
    the team's per-cell bounds, and the known safe set is the certified one, so it grows in both phases.

    For the first `phase` steps agents go to random certified cells. With `focus` 0 the draw is uniform,
    as published; otherwise a cell's odds are its window's undecided width per step of the way, to the
    power `focus`. Then they take SafeSearch's search step (13), with its `near`, and keep no timetable.
    Unset parameters take their tuned values.
    """

    name = "safe-lucb"

    def __init__(self, phase: int | None = None, focus: float | None = None, near: int | None = None) -> None:
        self.phase = None if phase is None else checks.integer("phase", phase, 0)
        self.focus = None if focus is None else checks.within("focus", focus, 0)
        self.near = None if near is None else checks.integer("near", near, 0, checks.MAX_RADIUS)

    def reset(self, view: View, rng: np.random.Generator) -> None:
        rules, tuned = view.rules, self.parameters(view.rules)
        self._phase, self._focus, self._stream = tuned["phase"], float(tuned["focus"]), new_stream(rng)
        self._goals = np.full(rules.num_agents, NOBODY)
        [self._routes] = team_maps(rules, 1, scratch=8)  # the optimist's maps
        self._optimist = SafeSearchPlus(gamma=(), near=tuned["near"])
        self._optimist.reset(view, rng)

    def act(self, view: View) -> Array:
        if view.step < self._phase:
            return _explore(view.knowledge, self._focus, self._goals, self._routes, self._stream)
        return self._optimist.act(view)


@Entry
def _explore(known: Knowledge, focus: float, goals: Array, routes: Array, stream: Array) -> Array:
    require_same_task(known, routes)
    cells = np.empty((len(goals), 2), np.int64)
    certified, delays = np.empty(routes.shape[1], np.bool_), np.empty(routes.shape[1], np.int32)
    for index, agent in enumerate(known.agents):
        here, route = cell_of(known, agent), routes[index]
        if route[here] == here or route[here] == NOBODY:  # it has arrived, or strayed
            fill_certified(known, agent, certified)
            fill_delays(known, agent, certified, delays)
            need = _need(known, index, goals)
            goals[index], route[:] = _draw(need, delays, focus, stream), NOBODY
            lay_route(known, agent, delays, need, goals[index], route)
        cells[index, 0], cells[index, 1] = divmod(route[here], grid_of(known)[1])
    return cells


@kernel
def _need(known: Knowledge, index: int, goals: Array) -> Array:
    """The undecided width in each cell's window, in noise deviations, less what teammates will read."""
    widths = undecided_widths(known, known.agents[index])
    for other, goal in enumerate(goals):
        if other != index and goal != NOBODY:
            clear_window(known, widths, goal, known.agents[other].radius)
    need = window_sums(known, widths, known.agents[index].radius)
    for cell in range(len(need)):
        need[cell] = max(need[cell] / known.team[0].noise[len(known.cells) - 1], _LEAST_NEED)
    return need


@kernel
def _draw(need: Array, delays: Array, focus: float, stream: Array) -> int:
    """A reachable cell, drawn by adding Gumbel noise to the logarithm of its odds."""
    keys = np.zeros(len(need))
    for cell in range(len(need)):
        if delays[cell] != UNREACHABLE:
            luck = -np.log(-np.log(uniform(stream, 1e-300, 1.0)))
            keys[cell] = focus * np.log(need[cell] / (1 + delays[cell])) + luck
    return best_reachable(keys, delays, stream)
