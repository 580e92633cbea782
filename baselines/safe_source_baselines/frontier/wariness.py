"""An agent's next cell where certificates expire."""

import math

from safe_source_env.kernels import (
    FIELD,
    NOBODY,
    Array,
    Knowledge,
    Record,
    agents_of,
    cell_of,
    grid_of,
    inline,
    kernel,
    margins_of,
    mean_at,
    safety_layer,
    span,
    team_of,
)
from safe_source_env.team.estimates import evidence_of

from ..planning.escape import deadlines_of, nearest_way_out
from ..planning.routes import UNREACHABLE, steps_between
from .travel import TICKS
from .trips import Memory, next_cell


@kernel
def wary_step(known: Knowledge, memory: Memory, index: int, wanted: int) -> int:
    """`wanted`, as far as it leaves a way out. An agent that has none gives up its trip and seeks shelter."""
    agent, trip, constants = agents_of(known)[index], memory.trips[index], memory.constants[0]
    drift, reserve = team_of(known).drift[safety_layer(known)], constants.reserve_drifts
    margins, deadlines = margins_of(known, agent), deadlines_of(known, agent, reserve)
    cell = nearest_way_out(known, agent, wanted, margins, deadlines)
    if deadlines[cell] < 0:
        memory.goals[index], trip.end = NOBODY, _shelter(known, agent, memory.ways[index], constants)
        onward = next_cell(known, memory, index)
        return onward if margins[onward] > margins[cell] - drift else cell
    near = steps_between(cell_of(known, agent), trip.end, grid_of(known)[1]) <= agent.radius
    if near and memory.goals[index] == NOBODY and margins[trip.end] < reserve * drift:
        return _highest_beside(known, agent, deadlines, cell)
    return cell


@inline
def _highest_beside(known: Knowledge, agent: Record, deadlines: Array, best: int) -> int:
    """At the edge of what can be proved, the best cell changes with every reading, faster than plans do."""
    rows, cols = grid_of(known)
    for row in span(agent.row, 1, rows):
        for col in span(agent.col, 1, cols):
            cell = row * cols + col
            if deadlines[cell] >= 0 and mean_at(known, FIELD, cell) > mean_at(known, FIELD, best):
                best = cell
    return best


@kernel
def _shelter(known: Knowledge, agent: Record, way: Array, constants: Record) -> int:
    """Where an agent with no proved way out should make for: near ground that was far on the safe side."""
    team, layer = team_of(known), safety_layer(known)
    best, most, safety = cell_of(known, agent), -math.inf, evidence_of(known, layer)
    for cell, mean in enumerate(safety.means):
        if way[cell] != UNREACHABLE and safety.weights[cell] > 0:
            drifts = (agent.b * mean - team.c) / abs(agent.b) / team.drift[layer]
            worth = min(drifts, constants.shelter_drifts) - way[cell] / TICKS / team.frame_steps
            if worth > most:
                best, most = cell, worth
    return best
