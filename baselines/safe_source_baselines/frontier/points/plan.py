"""When the team plans, and what a plan is made of."""

import numpy as np

from safe_source_env import Rules
from safe_source_env.kernels import (
    FIELD,
    Array,
    Entry,
    Knowledge,
    agents_of,
    cell_of,
    safety_layer,
    team_of,
)

from ..trips import Memory, begin_trips, expected_cells, next_cell
from ..wariness import wary_step
from .errands import Holdings, height_of, hold_sources, send_explorers
from .outlook import Outlook, make_outlook
from .proofs import Journeys, lay_ways

_BUSY_STEPS = 4  # between plans while an agent is on its way, or anything drifts
_SETTLED_STEPS = 12  # the fewest between plans once all are home


def suits(rules: Rules) -> bool:
    return bool(rules.radii.min() == 0 or rules.sensor == "counts" or rules.log_slope is not None)


def decide(known: Knowledge, memory: Memory) -> Array:
    if _plan_is_due(known, memory):
        field, safety, heights = _look(known, memory)
        journeys = _ways(known, memory, heights, safety)
        holdings = _hold(known, memory, field)
        _send(known, memory, field, journeys, holdings)
    return _move(known, memory)


@Entry
def _plan_is_due(known: Knowledge, memory: Memory) -> bool:
    """At once if an agent has strayed or finished an errand, since its next one hangs on what it read."""
    team = team_of(known)
    wait = (
        _BUSY_STEPS
        if team.drift[FIELD] + team.drift[safety_layer(known)] > 0
        else max(_SETTLED_STEPS, team.step // 10)
    )
    for index, trip in enumerate(memory.trips):
        here = cell_of(known, agents_of(known)[index])
        if here != trip.expected:
            wait = 0
        elif here == memory.goals[index]:
            wait = min(wait, 2)
        elif here != trip.end:
            wait = min(wait, _BUSY_STEPS)
    return bool(team.step - memory.trips[0].planned >= wait)


@Entry
def _look(known: Knowledge, memory: Memory) -> tuple[Outlook, Outlook, Array]:
    constants, guard = memory.constants[0], safety_layer(known)
    field = make_outlook(known, FIELD, constants)
    safety = field if guard == FIELD else make_outlook(known, guard, constants)
    heights = np.empty(len(field.levels))
    for cell, level in enumerate(field.levels):
        heights[cell] = height_of(field, level)
    return field, safety, heights


_ways, _hold = Entry(lay_ways), Entry(hold_sources)


@Entry
def _send(known: Knowledge, memory: Memory, field: Outlook, journeys: Journeys, holdings: Holdings) -> None:
    send_explorers(known, memory, field, journeys, holdings)
    begin_trips(known, memory, holdings.homes)


@Entry
def _move(known: Knowledge, memory: Memory) -> Array:
    expires = team_of(known).drift[safety_layer(known)] > 0
    for index, trip in enumerate(memory.trips):
        wanted = next_cell(known, memory, index)
        trip.expected = wary_step(known, memory, index, wanted) if expires else wanted
    return expected_cells(known, memory)
