"""The cheapest ways, for a sensor that may have to prove each cell from the one before it."""

import math

import numpy as np

from safe_source_env.kernels import (
    NOBODY,
    Array,
    Knowledge,
    Record,
    agents_of,
    biases_of,
    bounds_for,
    cell_of,
    fill_certified,
    grid_of,
    inline,
    is_wall,
    kernel,
    record,
    safety_layer,
    team_of,
    undecided_of,
)

from ...foresight.proof import bar_of
from ...planning.routes import UNREACHABLE
from ..travel import LONGEST_WAIT, LONGEST_WAY, TICKS, near, steady_width
from ..trips import Memory, search_budget
from .outlook import Outlook, value_of

_USUAL_READINGS = 30.0  # an interval is taken to narrow as 1 / √readings, and to be right at this many
_LEAST_MORE = 0.2  # a proof that has not come yet needs at least this share of its readings again
_ARRIVAL = record(("cell", "i4"), ("next", "i4"))
# What a way takes, waits included, and the sum of the heights that the agent stands on meanwhile.
JOURNEY = record(("steps", "f4"), ("earnings", "f4"))


@kernel
def _waits_of(known: Knowledge, agent: Record, safety: Outlook, constants: Record) -> Array:
    """(H * W, 2): the steps for which each cell must be read to prove a straight step, and a diagonal one."""
    team, guard, side = team_of(known), safety_layer(known), math.copysign(1.0, agent.b)
    scale, waits = team.scale[guard], np.empty((len(safety.levels), 2))
    first_width = (scale - bounds_for(known, guard, scale, _USUAL_READINGS)[0]) * math.sqrt(_USUAL_READINGS)
    bars = bar_of(known, agent, 0), bar_of(known, agent, 1)
    least_margin, per_step = steady_width(known, agent), agent.weight[guard] * max(agent.radius, 1)
    for cell, bias in enumerate(biases_of(known, guard)):
        level = safety.levels[cell] + side * constants.proof_optimism * safety.spreads[cell]
        hoped, weight = value_of(safety.warp, level), safety.weights[cell]
        if bias > 0 and weight > 0:  # to that of fresh readings which would bound the cell as well
            weight = 1 / (1 / math.sqrt(weight) + bias / first_width) ** 2
        for diagonal, bar in enumerate(bars):
            margin = side * (hoped - bar) - team.drift[guard]
            noisiness = max(hoped, bar) / scale if team.counts else 1.0
            needed = max(noisiness * (first_width / margin) ** 2 - weight, _LEAST_MORE * weight)
            wait = max(needed / per_step - 1, 0.0)  # arriving brings a reading
            waits[cell, diagonal] = wait if margin > least_margin and wait < LONGEST_WAIT else math.inf
    return waits


@kernel
def lay_ways(
    known: Knowledge, memory: Memory, index: int, heights: Array, safety: Outlook, journeys: Array
) -> None:
    """Fill in an agent's ways, and a map of its JOURNEYs. A step over high `heights` costs less.

    This is Dijkstra's search with a bucket for each tick. A cost belongs to a step, so a way may be bettered.
    """
    agent, constants, (rows, cols) = agents_of(known)[index], memory.constants[0], grid_of(known)
    ways, parents, waits = (
        memory.ways[index],
        memory.parents[index],
        _waits_of(known, agent, safety, constants),
    )
    certified, undecided = np.empty(len(ways), np.bool_), undecided_of(known, agent)
    fill_certified(known, agent, certified)
    firsts, arrivals = np.full(LONGEST_WAY * TICKS, NOBODY, np.int32), np.empty(9 * len(ways), _ARRIVAL)
    least = np.empty(len(ways), np.int32)  # the ticks to beat
    here, queued, served, budget = cell_of(known, agent), 0, 0, search_budget(memory)
    for cell in range(len(ways)):
        ways[cell], least[cell] = UNREACHABLE, len(firsts) * (certified[cell] | undecided[cell])
        if cell == here or (team_of(known).jumps and certified[cell]):
            least[cell], parents[cell], budget = 0, NOBODY, budget + 1
            journeys[cell].steps = journeys[cell].earnings = 0.0
            queued = _queue(firsts, arrivals, queued, cell, 0)
    reads_ahead, weight, growth = agent.radius > 0, constants.proof_weight, 1 / constants.wait_doubling_steps
    for tick in range(len(firsts)):
        while firsts[tick] != NOBODY:
            arrival = arrivals[firsts[tick]]
            cell, firsts[tick], served = int(np.uint32(arrival.cell)), arrival.next, served + 1
            if least[cell] < tick:
                continue
            ways[cell], top, budget = tick, int(np.int64(cell // np.uint32(cols))), budget - 1
            left, pace = cell - top * cols, TICKS * (1 - constants.earning_discount * min(heights[cell], 1.0))
            soonest = tick + math.ceil(pace)
            for row in near(top, rows):
                for col in near(left, cols):
                    other, diagonal = np.uint32(row * cols + col), np.uint32((row != top) & (col != left))
                    if least[other] <= soonest:
                        continue
                    wait = 0.0 if certified[other] else waits[other if reads_ahead else cell, diagonal]
                    if diagonal and is_wall(known, top * cols + col) and is_wall(known, row * cols + left):
                        wait = wait if certified[other] or reads_ahead else math.inf  # no bound passes there
                    ticks = soonest + pace * weight * wait * (1 + wait * growth)
                    if ticks < least[other]:
                        least[other], parents[other], journey = int(ticks), cell, journeys[other]
                        journey.steps = journeys[cell].steps + 1 + wait
                        journey.earnings = journeys[cell].earnings + wait * heights[cell] + heights[other]
                        queued = _queue(firsts, arrivals, queued, int(other), least[other])
        if served == queued or budget <= 0:
            return


@inline
def _queue(firsts: Array, arrivals: Array, queued: int, cell: int, ticks: int) -> int:
    arrival = arrivals[queued]
    arrival.cell, arrival.next, firsts[ticks] = cell, firsts[ticks], queued
    return queued + 1
