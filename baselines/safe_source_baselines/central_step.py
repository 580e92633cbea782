"""The paper's search step (13) with no exploring."""

from typing import NamedTuple

import numpy as np

from safe_source_env import View
from safe_source_env.kernels import (
    FIELD,
    NOBODY,
    Array,
    Entry,
    Knowledge,
    agents_of,
    cell_of,
    grid_of,
    kernel,
    team_of,
)
from safe_source_env.team.estimates import estimate_sources, evidence_of

from .planning.episodic import Episodic
from .planning.exploring import best_reachable
from .planning.matching import label_count, match_cells, match_sources
from .planning.probing import Probing, has_point_sensor, hopeful_values, landscape_of
from .planning.routes import UNREACHABLE, fill_delays, lay_route, new_stream

_BYTES_PER_CELL = 8  # for each agent, while it plans


class _Memory(NamedTuple):
    stream: Array
    tie_breaks: Array  # (H, W) from 0 to 1, for a subclass whose cells are often worth the same
    probing: Probing | None


class CentralStep(Episodic[_Memory]):
    """Agents take the distinct certified cells of the highest upper bounds, and never explore.

    Where the objective counts sources, the cells lie on distinct peaks of the smoothed mean. Walkers plan
    anew at each step. A subclass changes what a cell is `worth`, or which cells are `allowed`.

    With a point sensor, an unread cell beside a read one counts as read once, like its best neighbour.
    """

    keeps_certified = True

    def start(self, view: View, rng: np.random.Generator) -> _Memory:
        view.rules.require_team_maps(_BYTES_PER_CELL)
        return _Memory(
            new_stream(rng),
            rng.random(view.rules.shape),
            Probing(1.0) if has_point_sensor(view.rules) else None,
        )

    def worth(self, view: View) -> Array:
        """(H, W): what stands in for the field in the objective."""
        return (
            np.minimum(view.upper, hopeful_values(view, 1.0)) if has_point_sensor(view.rules) else view.upper
        )

    def allowed(self, view: View) -> Array:
        """(agents, H, W): the cells that each agent takes to be safe. Never a wall."""
        return view.certified

    def choose(self, view: View, memory: _Memory) -> Array:
        worth, allowed = np.array(self.worth(view), float), np.array(self.allowed(view), bool, order="C")
        agents, shape = view.rules.num_agents, view.rules.shape
        if worth.shape != shape or allowed.shape != (agents, *shape):
            raise ValueError(
                f"worth and allowed must have shapes {shape} and {(agents, *shape)}, "
                f"not {worth.shape} and {allowed.shape}"
            )
        return _search(
            view.knowledge, worth.ravel(), allowed.reshape(agents, -1), memory.probing, memory.stream
        )


@Entry
def _search(known: Knowledge, worth: Array, allowed: Array, probing: Probing | None, stream: Array) -> Array:
    delays = np.empty(allowed.shape, np.int32)
    for index, agent in enumerate(agents_of(known)):
        fill_delays(known, agent, allowed[index], delays[index])
        if not allowed[index, cell_of(known, agent)]:
            delays[index, cell_of(known, agent)] = UNREACHABLE
    if team_of(known).by_source:
        goals = match_sources(known, worth, _possible_sources(known, probing), delays, stream)
    else:
        goals = match_cells(known, worth, delays, stream)

    cells, route = np.empty((len(goals), 2), np.int64), np.empty(len(worth), np.int32)
    for index, agent in enumerate(agents_of(known)):
        goal = best_reachable(worth, delays[index], stream) if goals[index] == NOBODY else goals[index]
        cell = cell_of(known, agent)
        if goal != NOBODY:
            lay_route(known, agent, delays[index], worth, goal, route)
            cell = route[cell]
        cells[index, 0], cells[index, 1] = divmod(cell, grid_of(known)[1])
    return cells


@kernel
def _possible_sources(known: Knowledge, probing: Probing | None) -> Array:
    """The estimated source of each cell. One that is unseen may be a source of its own."""
    labels = estimate_sources(known, landscape_of(known, evidence_of(known, FIELD), probing))
    unused = label_count(labels)
    for cell in range(len(labels)):
        if labels[cell] < 0:
            labels[cell], unused = unused, unused + 1
    return labels
