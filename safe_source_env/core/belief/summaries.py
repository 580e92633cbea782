"""Summaries of the belief that are kept up to date, so that observing costs the same on any grid.

They guide a search and never certify a cell.
"""

import math

from ...support.arrays import Array, Record
from ..jit.compiling import inline
from ..jit.lanes import multiply_add
from ..jit.scalars import item
from ..state import ALWAYS, FIELD, NOBODY, UNREAD, Knowledge
from .cells import MEAN, WEIGHT, place_of, row_length, strip
from .peaks import note_peaks


@inline
def enlist(known: Knowledge) -> None:
    """Put the agents on their starts, state their limits, and weigh each sensor against the noisiest."""
    team = known.team
    team.step, team.most_readings, team.covered_readings = UNREAD, 0.0, 0.0
    for layer in range(len(known.cells)):
        largest = 0.0
        for agent in known.agents:
            largest = max(largest, agent.variance[layer])
        team.noise[layer] = math.sqrt(largest)
        for agent in known.agents:
            agent.noise[layer] = math.sqrt(agent.variance[layer])
            agent.weight[layer] = largest / agent.variance[layer]
    for index in range(len(known.agents)):
        agent = known.agents[index]
        agent.row, agent.col, agent.by_row = agent.start_row, agent.start_col, index
        agent.sign, agent.limit = math.copysign(1.0, agent.b), team.c / abs(agent.b)
        agent.refuge_down, agent.refuge_across, agent.stranded = 0, 0, False
        agent.heard = ALWAYS if team.owner == NOBODY else UNREAD
    for glider in known.gliders:
        glider.offset[0] = glider.offset[1] = 0


@inline
def summarise(known: Knowledge) -> None:
    """Note where the team stands, once a step's readings are in."""
    for agent in known.agents:
        agent.height = _height_round(known, agent)
    note_peaks(known)
    _sort_by_row(known.agents)


@inline
def _height_round(known: Knowledge, agent: Record) -> float:
    """The weighted mean of the 3 x 3 cells round an agent, as a value over `scale`."""
    place = place_of(known, FIELD, agent.row - 1, agent.col - 1)
    weights = strip(known, WEIGHT, place)
    totals = weights * strip(known, MEAN, place)
    for _ in range(2):
        place += row_length(known)
        more = strip(known, WEIGHT, place)
        weights, totals = weights + more, multiply_add(more, strip(known, MEAN, place), totals)
    total, weight = totals[0] + totals[1] + totals[2], weights[0] + weights[1] + weights[2]
    return (
        float((total / weight - known.team.background) * known.team.per_scale[FIELD]) if weight > 0 else 0.0
    )


@inline
def _sort_by_row(agents: Array) -> None:
    """An insertion sort, since walkers are nearly in order already."""
    for first in range(1, len(agents)):
        moved, rank = item(agents, first).by_row, first
        while rank > 0 and item(agents, item(agents, rank - 1).by_row).row > item(agents, moved).row:
            item(agents, rank).by_row = item(agents, rank - 1).by_row
            rank -= 1
        item(agents, rank).by_row = moved
