"""A policy that explores only where a better source could still be, and stops when that no longer pays."""

import dataclasses
from typing import NamedTuple

import numpy as np

from safe_source_env import View
from safe_source_env.core.belief import cell_of, grid_of
from safe_source_env.core.compiling import Entry, kernel
from safe_source_env.core.state import NOBODY, Knowledge
from safe_source_env.support import checks
from safe_source_env.support.arrays import Array, record

from ..planning.routes import new_stream, require_same_task, team_maps
from .constants import Constants
from .errands import Prospects, find_sources, promise_of, send_explorers, share_out, stakes_of
from .forecast import make_forecast
from .stepping import step_home, step_out
from .travel import entry_costs, fill_ways

_BUSY_STEPS = 2  # between plans while any walker is on its way; jumpers see more, and plan at every step
_SETTLED_STEPS = 12  # and at least this many once all are home
_SEARCHED_CELLS = 3000  # by each agent at least; a large team shares out twice the grid
_TRIP = record(("end", "i8"), ("expected", "i8"), ("planned", "i8"))


class _Mind(NamedTuple):
    constants: Array  # (1,)
    trips: Array  # (agents,) _TRIP: where its way ends, where it was last sent, and the step of the plan
    goals: Array  # (agents,) the unseen cell that it is making for, or NOBODY
    ways: Array  # (agents, H * W) the cost of the way to each cell
    parents: Array  # (agents, H * W) the cell before it on that way
    stream: Array


class Frontier:
    """Explores where a better source could still be, while that pays. It moves on certified cells alone.

    Keyword arguments replace fields of `Constants`.
    """

    def __init__(self, **constants: float) -> None:
        checks.refuse_unknown_settings(Constants, constants)
        self.constants = dataclasses.replace(
            Constants(), **{name: checks.positive(name, value) for name, value in constants.items()}
        )
        checks.probability("comfort", self.constants.comfort)  # every step must cost something

    def reset(self, view: View, rng: np.random.Generator) -> None:
        count = view.rules.num_agents
        trips, maps = np.zeros(count, _TRIP), team_maps(view.rules, 2)
        trips["expected"] = NOBODY
        self._mind = _Mind(
            self.constants.as_record(), trips, np.full(count, NOBODY), maps[0], maps[1], new_stream(rng)
        )

    def act(self, view: View) -> Array:
        return _decide(view.knowledge, self._mind)


@Entry
def _decide(known: Knowledge, mind: _Mind) -> Array:
    require_same_task(known, mind.ways)
    team = known.team[0]
    wait = max(_SETTLED_STEPS, team.step // 10)
    for index, trip in enumerate(mind.trips):
        here = cell_of(known, known.agents[index])
        if here != trip.expected:
            wait = 0
        elif mind.ways[index, trip.end] > 0:
            wait = min(wait, 1 if team.jumps else _BUSY_STEPS)
    if team.step - mind.trips[0].planned >= wait:
        _plan(known, mind)
    cells = np.empty((len(mind.trips), 2), np.int64)
    for index, trip in enumerate(mind.trips):
        agent, parents = known.agents[index], mind.parents[index]
        if mind.goals[index] == NOBODY:
            trip.expected = step_home(known, agent, trip.end, parents)
        else:
            trip.expected = step_out(known, agent, trip.end, parents, mind.constants[0].purpose)
        cells[index, 0], cells[index, 1] = divmod(trip.expected, grid_of(known)[1])
    return cells


@kernel
def _plan(known: Knowledge, mind: _Mind) -> None:
    constants, (count, size) = mind.constants[0], mind.ways.shape
    forecast, budget = make_forecast(known, constants), max(_SEARCHED_CELLS, 2 * size // count)
    for index, agent in enumerate(known.agents):
        costs = entry_costs(known, agent, forecast, constants)
        fill_ways(known, agent, costs, budget, mind.ways[index], mind.parents[index])
    labels = find_sources(known, forecast, constants)
    homes = share_out(known, forecast, labels, mind.ways, constants.detour, mind.stream)
    promise = promise_of(known, forecast, labels, mind.ways, homes, constants)
    prospects = Prospects(promise, mind.ways, homes, stakes_of(forecast, homes), forecast.length)
    send_explorers(known, prospects, mind.goals, constants)
    for index, trip in enumerate(mind.trips):
        end = homes[index] if mind.goals[index] == NOBODY else mind.goals[index]
        trip.end, trip.planned = (
            cell_of(known, known.agents[index]) if end == NOBODY else end,
            known.team[0].step,
        )
