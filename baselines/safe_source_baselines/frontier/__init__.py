"""A policy that explores only where a better source could still be, and stops when that no longer pays."""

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
    record,
    safety_layer,
    team_of,
)
from safe_source_env.support import checks
from safe_source_env.team.estimates import evidence_of

from ..planning.episodic import Episodic
from ..planning.routes import new_stream, team_maps
from .constants import Constants
from .errands import Prospects, find_sources, promise_of, send_explorers, share_out, stakes_of
from .forecast import make_forecast
from .stepping import step_home, step_out
from .travel import entry_costs, fill_ways

_BUSY_STEPS = 2  # between plans while any walker is on its way; jumpers see more, and plan at every step
_SETTLED_STEPS = 12  # and at least this many once all are home
_SEARCHED_CELLS = 3000  # by each agent at least; a large team shares out twice the grid
_TRIP = record(("end", "i8"), ("expected", "i8"), ("planned", "i8"))


class _Memory(NamedTuple):
    constants: Array  # (1,)
    trips: Array  # (agents,) _TRIP: where its way ends, where it was last sent, and the step of the plan
    goals: Array  # (agents,) the unseen cell that it is making for, or NOBODY
    ways: Array  # (agents, H * W) the cost of the way to each cell
    parents: Array  # (agents, H * W) the cell before it on that way
    stream: Array


class Frontier(Episodic[_Memory]):
    """Explores where a better source could still be, while that pays. It moves on certified cells alone.

    Keyword arguments replace fields of `Constants`.
    """

    def __init__(self, **constants: float) -> None:
        checks.refuse_unknown_settings(Constants, constants)
        self.constants = Constants(**constants)

    def start(self, view: View, rng: np.random.Generator) -> _Memory:
        count = view.rules.num_agents
        trips, maps = np.zeros(count, _TRIP), team_maps(view.rules, 2)
        trips["expected"] = NOBODY
        return _Memory(
            self.constants.as_record(), trips, np.full(count, NOBODY), maps[0], maps[1], new_stream(rng)
        )

    def choose(self, view: View, memory: _Memory) -> Array:
        return _decide(view.knowledge, memory)


@Entry
def _decide(known: Knowledge, memory: _Memory) -> Array:
    team = team_of(known)
    wait = max(_SETTLED_STEPS, team.step // 10)
    for index, trip in enumerate(memory.trips):
        here = cell_of(known, agents_of(known)[index])
        if here != trip.expected:
            wait = 0
        elif memory.ways[index, trip.end] > 0:
            wait = min(wait, 1 if team.jumps else _BUSY_STEPS)
    if team.step - memory.trips[0].planned >= wait:
        _plan(known, memory)
    cells = np.empty((len(memory.trips), 2), np.int64)
    for index, trip in enumerate(memory.trips):
        agent, parents = agents_of(known)[index], memory.parents[index]
        if memory.goals[index] == NOBODY:
            trip.expected = step_home(known, agent, trip.end, parents)
        else:
            trip.expected = step_out(known, agent, trip.end, parents, memory.constants[0].sidestep_cost)
        cells[index, 0], cells[index, 1] = divmod(trip.expected, grid_of(known)[1])
    return cells


@kernel
def _plan(known: Knowledge, memory: _Memory) -> None:
    constants, (count, size) = memory.constants[0], memory.ways.shape
    field = evidence_of(known, FIELD)
    safety = field if safety_layer(known) == FIELD else evidence_of(known, safety_layer(known))
    forecast, budget = make_forecast(known, field, constants), max(_SEARCHED_CELLS, 2 * size // count)
    for index, agent in enumerate(agents_of(known)):
        costs = entry_costs(known, agent, safety, forecast, constants)
        fill_ways(known, agent, costs, budget, memory.ways[index], memory.parents[index])
    labels = find_sources(known, forecast, constants)
    homes = share_out(known, forecast, labels, memory.ways, constants.home_way_weight, memory.stream)
    promise = promise_of(known, forecast, labels, memory.ways, homes, constants)
    prospects = Prospects(promise, memory.ways, homes, stakes_of(forecast, homes), forecast.length)
    send_explorers(known, prospects, memory.goals, constants)
    for index, trip in enumerate(memory.trips):
        end = homes[index] if memory.goals[index] == NOBODY else memory.goals[index]
        trip.end = cell_of(known, agents_of(known)[index]) if end == NOBODY else end
        trip.planned = team_of(known).step
