"""What the team remembers between plans: where each agent is going, and by which way."""

from typing import NamedTuple

import numpy as np

from safe_source_env import View
from safe_source_env.kernels import (
    NOBODY,
    Array,
    Knowledge,
    agents_of,
    cell_of,
    grid_of,
    inline,
    kernel,
    record,
    team_of,
)

from ..planning.owning import in_touch
from ..planning.routes import new_stream, team_maps
from .constants import Constants
from .contact import longest_absence, note_plan, note_word, silent_share, unheard_teammates
from .stepping import step_home, step_out
from .travel import fill_ways

_BUSY_STEPS = 2  # between plans while any walker is on its way; jumpers see more, and plan at every step
_SEARCHED_CELLS = 3000  # by each agent at least; a large team shares out twice the grid
_BRIEF_ABSENCE = 6  # steps; after no more than this, teammates still know each other's goals
_TRIP = record(("home", "i8"), ("end", "i8"), ("expected", "i8"), ("planned", "i8"))


class Memory(NamedTuple):
    constants: Array  # (1,)
    trips: Array  # (agents,) _TRIP: its home, where its way ends, where it was last sent, and the plan's step
    goals: Array  # (agents,) the unseen or stale cell that it is making for, or NOBODY
    ways: Array  # (agents, H * W) the cost of the way to each cell
    parents: Array  # (agents, H * W) the cell before it on that way
    stream: Array
    seed: Array  # the stream as it began, which is the same for every copy of the policy
    teammates: Array  # (agents,) what is known of each, should it fall silent; see contact.py
    start: int  # under radio, the cell on which the owner of this copy began


def new_memory(view: View, constants: Constants, rng: np.random.Generator) -> Memory:
    rules = view.rules
    trips, maps = np.zeros(rules.num_agents, _TRIP), team_maps(rules, 2)
    trips["home"] = trips["expected"] = NOBODY
    goals, seed = np.full(rules.num_agents, NOBODY), new_stream(rng)
    starts = view.positions @ (rules.shape[1], 1)
    teammates, start = unheard_teammates(starts), NOBODY if view.agent is None else int(starts[view.agent])
    return Memory(constants.as_record(), trips, goals, maps[0], maps[1], seed.copy(), seed, teammates, start)


@kernel
def lone_constants(known: Knowledge, memory: Memory, wait_factor: float) -> Array:
    """The constants, with `lone_promise` and this factor applied as far as teammates are silent.

    A record does not keep its array alive, so hand this to the kernel that reads it.
    """
    constants, share = memory.constants.copy(), silent_share(known)
    constants[0].promise_weight *= constants[0].lone_promise ** share
    constants[0].wait_weight *= wait_factor**share
    return constants


@inline
def plan_is_due(known: Knowledge, memory: Memory, settled_steps: int) -> bool:
    """A plan lasts `settled_steps` once all are home, and ends at once at news, or if an agent strays."""
    team, wait = team_of(known), settled_steps
    if listen(known, memory):
        return True
    for index, trip in enumerate(memory.trips):
        if not in_touch(known, index):
            continue
        if cell_of(known, agents_of(known)[index]) != trip.expected:
            wait = 0
        elif memory.ways[index, trip.end] > 0:
            wait = min(wait, 1 if team.jumps else _BUSY_STEPS)
    return bool(team.step - memory.trips[0].planned >= wait)


@inline
def listen(known: Knowledge, memory: Memory) -> bool:
    """Is there news of a teammate? Copies that meet drop what only they remember, so that they plan alike."""
    if team_of(known).owner == NOBODY:
        return False
    memory.stream[0] = memory.seed[0] + np.uint64(team_of(known).step)
    absence = longest_absence(known, memory.teammates)
    if absence > _BRIEF_ABSENCE:
        for index in range(len(memory.goals)):
            memory.goals[index] = NOBODY
    return note_word(known, memory.teammates) or absence > 0


@inline
def search_budget(memory: Memory) -> int:
    """To how many cells each agent finds its way."""
    count, size = memory.ways.shape
    return int(max(_SEARCHED_CELLS, 2 * size // count))


@kernel
def lay_ways(known: Knowledge, memory: Memory, index: int, costs: Array) -> None:
    budget = search_budget(memory)
    fill_ways(known, agents_of(known)[index], costs, budget, memory.ways[index], memory.parents[index])


@inline
def begin_trips(known: Knowledge, memory: Memory, homes: Array) -> None:
    for index, trip in enumerate(memory.trips):
        end = homes[index] if memory.goals[index] == NOBODY else memory.goals[index]
        here = cell_of(known, agents_of(known)[index])
        trip.end = here if end == NOBODY else end
        trip.home, trip.planned = homes[index], team_of(known).step
        if in_touch(known, index):
            note_plan(known, memory.teammates[index], here, homes[index], memory.goals[index])


@inline
def next_cell(known: Knowledge, memory: Memory, index: int) -> int:
    agent, end, parents = agents_of(known)[index], memory.trips[index].end, memory.parents[index]
    if not in_touch(known, index):
        return cell_of(known, agent)
    if memory.goals[index] == NOBODY:
        return step_home(known, agent, end, parents)
    return step_out(known, agent, end, parents, memory.constants[0].sidestep_cost)


@kernel
def expected_cells(known: Knowledge, memory: Memory) -> Array:
    """Where each agent is sent, shaped (agents, 2)."""
    cells = np.empty((len(memory.trips), 2), np.int64)
    for index, trip in enumerate(memory.trips):
        cells[index, 0], cells[index, 1] = divmod(trip.expected, grid_of(known)[1])
    return cells
