"""An agent's next cell where certificates expire.

A point sensor renews its own cell best. So it can be left on a safe cell from which it can prove no
other, while danger comes. Its havens need the margin to prove their neighbours too, and it leaves early.
"""

import math

import numpy as np

from safe_source_env.kernels import (
    NOBODY,
    Knowledge,
    agents_of,
    cell_of,
    kernel,
    margins_of,
    safety_layer,
    team_of,
)

from ...foresight.proof import bar_of
from ...planning.escape import deadlines_of, nearest_way_out
from ...planning.routes import UNREACHABLE
from ..trips import Memory, next_cell
from .outlook import make_outlook, value_of
from .proofs import JOURNEY, lay_ways


@kernel
def wary_step(known: Knowledge, memory: Memory, index: int, wanted: int) -> int:
    """`wanted`, as far as it leaves a way out. An agent that has none gives up its trip and seeks shelter."""
    team, agent = team_of(known), agents_of(known)[index]
    step_loss = abs(bar_of(known, agent, 0) - team.c / agent.b) / team.drift[safety_layer(known)]
    deadlines = deadlines_of(known, agent, memory.constants[0].reserve_drifts + step_loss)
    cell = nearest_way_out(known, agent, wanted, margins_of(known, agent), deadlines)
    if deadlines[cell] >= 0:
        return cell
    memory.goals[index], memory.trips[index].end = NOBODY, _shelter(known, memory, index)
    return next_cell(known, memory, index)


@kernel
def _shelter(known: Knowledge, memory: Memory, index: int) -> int:
    """Lay the agent's ways anew, and find near ground that is forecast to be far on the safe side."""
    team, agent, constants = team_of(known), agents_of(known)[index], memory.constants[0]
    safety, drift = make_outlook(known, safety_layer(known), constants), team.drift[safety_layer(known)]
    journeys = np.empty(len(safety.levels), JOURNEY)
    lay_ways(known, memory, index, np.zeros(len(journeys)), safety, journeys)
    best, most, per_drift = cell_of(known, agent), -math.inf, math.copysign(1 / drift, agent.b)
    for cell, way in enumerate(memory.ways[index]):
        if way != UNREACHABLE:
            drifts = (value_of(safety.warp, safety.levels[cell]) - bar_of(known, agent, 0)) * per_drift
            worth = min(drifts, constants.shelter_drifts) - journeys[cell].steps / team.frame_steps
            if worth > most:
                best, most = cell, worth
    return best
