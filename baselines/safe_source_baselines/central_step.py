"""The paper's central step (13), alone."""

import numpy as np

from safe_source_env import View
from safe_source_env.core.belief import cell_of, grid_of
from safe_source_env.core.compiling import Entry, kernel
from safe_source_env.core.state import NOBODY, Knowledge
from safe_source_env.support.arrays import Array
from safe_source_env.team.estimates import estimate_sources, smoothed_mean

from .planning.exploring import best_reachable
from .planning.matching import match_cells, match_sources
from .planning.routes import UNREACHABLE, fill_delays, lay_route, new_stream

_BYTES_PER_CELL = 8  # for each agent, while it plans


class CentralStep:
    """Agents take the distinct certified cells of the highest upper bounds (13), and never explore.

    Where the objective counts sources, the cells lie on distinct peaks of the smoothed mean. Walkers plan
    anew at each step. A subclass changes what a cell is `worth`, or which cells are `allowed`.
    """

    def reset(self, view: View, rng: np.random.Generator) -> None:
        view.rules.require_team_maps(_BYTES_PER_CELL)
        self._stream = new_stream(rng)

    def worth(self, view: View) -> Array:
        """(H, W): what stands in for the field in the objective."""
        return view.upper

    def allowed(self, view: View) -> Array:
        """(agents, H, W): the cells that each agent takes to be safe. Never a wall."""
        return view.certified

    def act(self, view: View) -> Array:
        worth, allowed = self.worth(view).flatten(), self.allowed(view).flatten()
        return _search(view.knowledge, worth, allowed.reshape(-1, len(worth)), self._stream)


@Entry
def _search(known: Knowledge, worth: Array, allowed: Array, stream: Array) -> Array:
    delays = np.empty(allowed.shape, np.int32)
    for index, agent in enumerate(known.agents):
        fill_delays(known, agent, allowed[index], delays[index])
        if not allowed[index, cell_of(known, agent)]:
            delays[index, cell_of(known, agent)] = UNREACHABLE
    if known.team[0].by_source:
        goals = match_sources(known, worth, _possible_sources(known), delays, stream)
    else:
        goals = match_cells(known, worth, delays, stream)

    cells, route = np.empty((len(goals), 2), np.int64), np.empty(len(worth), np.int32)
    for index, agent in enumerate(known.agents):
        goal = best_reachable(worth, delays[index], stream) if goals[index] == NOBODY else goals[index]
        cell = cell_of(known, agent)
        if goal != NOBODY:
            lay_route(known, agent, delays[index], worth, goal, route)
            cell = route[cell]
        cells[index, 0], cells[index, 1] = divmod(cell, grid_of(known)[1])
    return cells


@kernel
def _possible_sources(known: Knowledge) -> Array:
    """The estimated source of each cell. One that is unseen may be a source of its own."""
    labels = estimate_sources(known, smoothed_mean(known))
    unused = labels.max() + 1
    for cell in range(len(labels)):
        if labels[cell] < 0:
            labels[cell], unused = unused, unused + 1
    return labels
