"""When the team plans, and what a plan is made of."""

import numpy as np

from safe_source_env import Rules
from safe_source_env.kernels import (
    FIELD,
    NOBODY,
    Array,
    Entry,
    Knowledge,
    agents_of,
    cell_of,
    inline,
    kernel,
    safety_layer,
    team_of,
)

from ...planning.owning import in_touch
from ...planning.probing import has_point_sensor
from ..trips import Memory, begin_trips, expected_cells, listen, next_cell
from .errands import send_explorers
from .homes import hold_sources
from .outlook import height_of, make_outlook
from .proofs import JOURNEY, lay_ways
from .wariness import wary_step

_LOW_CEILING = 0.1  # of scale
_ARRIVED_STEPS = 2  # the fewest between plans when a walker has read its goal
_BUSY_STEPS = 4  # between plans while an agent is on its way, or anything drifts
_SETTLED_STEPS = 12  # the fewest between plans once all are home


def suits(rules: Rules) -> bool:
    """Windows do better with the usual plan, unless their ceiling is too low for that to explore."""
    is_low = (rules.b < 0) & (rules.c / rules.b - rules.background < _LOW_CEILING * rules.scale)
    return has_point_sensor(rules) or bool(is_low.all() and not rules.has_hazard)


@Entry
def decide(known: Knowledge, memory: Memory) -> Array:
    if _plan_is_due(known, memory):
        _plan(known, memory)
    expires = team_of(known).drift[safety_layer(known)] > 0
    for index, trip in enumerate(memory.trips):
        wanted = next_cell(known, memory, index)
        trip.expected = (
            wary_step(known, memory, index, wanted) if expires and in_touch(known, index) else wanted
        )
    return expected_cells(known, memory)


@inline
def _plan_is_due(known: Knowledge, memory: Memory) -> bool:
    """At once at news, or if an agent has strayed."""
    team = team_of(known)
    if listen(known, memory):
        return True
    drifts = team.drift[FIELD] + team.drift[safety_layer(known)] > 0
    wait = _BUSY_STEPS if drifts else max(_SETTLED_STEPS, team.step // 10)
    for index, trip in enumerate(memory.trips):
        here = cell_of(known, agents_of(known)[index])
        if not in_touch(known, index):
            continue
        if here != trip.expected:
            wait = 0
            if team.owner not in (NOBODY, index):
                _forget_homes(memory)
        elif here == memory.goals[index]:
            wait = min(wait, 1 if team.jumps else _ARRIVED_STEPS)
        elif here != trip.end:
            wait = min(wait, _BUSY_STEPS)
    return bool(team.step - memory.trips[0].planned >= wait)


@inline
def _forget_homes(memory: Memory) -> None:
    """A teammate's copy plans otherwise. If each kept to its last homes, two might share one for good."""
    for trip in memory.trips:
        trip.home = NOBODY


@kernel
def _plan(known: Knowledge, memory: Memory) -> None:
    constants, guard = memory.constants[0], safety_layer(known)
    field = make_outlook(known, FIELD, constants)
    safety = field if guard == FIELD else make_outlook(known, guard, constants)
    heights = np.empty(len(field.levels))
    for cell, level in enumerate(field.levels):
        heights[cell] = height_of(field, level)
    journeys = np.empty(memory.ways.shape, JOURNEY)
    for index in range(len(journeys)):
        if in_touch(known, index):
            lay_ways(known, memory, index, heights, safety, journeys[index])
    holdings = hold_sources(known, memory, field)
    send_explorers(known, memory, field, journeys, holdings)
    begin_trips(known, memory, holdings.homes)
