"""The cheapest ways over ground that is certified, or that reading on the way may yet certify."""

import math

import numpy as np

from safe_source_env.kernels import (
    FIELD,
    NOBODY,
    Array,
    Knowledge,
    Record,
    cell_of,
    fill_certified,
    grid_of,
    half_width,
    inline,
    kernel,
    safety_layer,
    team_of,
)
from safe_source_env.team.estimates import Evidence

from ..planning.routes import UNREACHABLE
from .forecast import Forecast

TICKS = 8  # to a step, so that costs are integers
LONGEST_WAIT = 250  # steps; a cell that needs more readings is taken for unsafe
LONGEST_WAY = 2000  # steps
_USUAL_READINGS = 10.0  # an interval is taken to narrow as 1 / √readings, and to be right at this many


@inline
def first_width_of(known: Knowledge, layer: int) -> float:
    """About the half-width of a cell's interval after one reading."""
    return half_width(known, layer, _USUAL_READINGS) * math.sqrt(_USUAL_READINGS)


@inline
def steady_width(known: Knowledge, agent: Record) -> float:
    """The half-width at which a reading at every step only makes up for the safety layer's drift."""
    team, guard = team_of(known), safety_layer(known)
    drift = team.drift[guard] / team.frame_steps
    return float(1.5 * (drift * first_width_of(known, guard) ** 2 / agent.weight[guard]) ** (1 / 3))


@kernel
def entry_costs(
    known: Knowledge, agent: Record, safety: Evidence, forecast: Forecast, constants: Record
) -> Array:
    """The ticks lost by entering each cell: 0 if that is free, UNREACHABLE if it seems unsafe."""
    team, guard, size = team_of(known), safety_layer(known), len(forecast.heights)
    certified, costs = np.empty(size, np.bool_), np.empty(size, np.int32)
    fill_certified(known, agent, certified)
    side, limit = math.copysign(1.0, agent.b), team.c / agent.b
    first_width, least_margin = first_width_of(known, guard), steady_width(known, agent)
    # A window reaches `radius` cells ahead, so each step reads that many cells of the way at once.
    per_weight = constants.wait_weight / (agent.weight[guard] * agent.radius)
    stride, free = (1 / agent.radius, 0.0) if team.jumps else (1.0, 1.0)
    wait_growth = 1 / constants.wait_doubling_steps
    discount = constants.high_ground_discount / forecast.highest
    background, scale = team.background, team.scale[FIELD]
    for cell in range(size):
        height, weight = forecast.heights[cell], safety.weights[cell]
        if guard == FIELD:
            hope = constants.safety_optimism * forecast.spreads[cell]
            margin = side * (background + height * scale - limit) + hope * scale
        else:  # an unseen hazard is hoped to be harmless
            margin = side * (safety.means[cell] - limit) if weight > 0 else least_margin + first_width / 2
        wait = ((first_width / margin) ** 2 - weight) * per_weight
        wait *= 1 + max(wait, 0.0) * wait_growth
        steps = free if certified[cell] else max(stride, wait)
        ticks = steps * TICKS * (1 - discount * min(max(height, 0.0), forecast.highest))
        hopeful = (margin > least_margin) & (wait < LONGEST_WAIT) & (not math.isnan(height))
        costs[cell] = math.ceil(ticks) if certified[cell] | hopeful else UNREACHABLE
    return costs


@kernel
def fill_ways(
    known: Knowledge, agent: Record, costs: Array, budget: int, ways: Array, parents: Array
) -> None:
    """The ticks of the cheapest way to each of the `budget` nearest cells, and the cell before it.

    This is Dijkstra's search with a bucket for each tick. A cost belongs to the cell that is entered, so the
    first way that reaches a cell is its cheapest.
    """
    rows, cols = grid_of(known)
    firsts, nexts = np.full(LONGEST_WAY * TICKS, NOBODY, np.int32), np.empty(len(costs), np.int32)
    here, waiting = cell_of(known, agent), 0
    for cell in range(len(costs)):
        ways[cell] = UNREACHABLE
        if cell == here or costs[cell] == 0:
            ways[cell], parents[cell], nexts[cell], firsts[0] = 0, NOBODY, firsts[0], cell
            waiting, budget = waiting + 1, budget + 1
    for tick in range(len(firsts)):
        cell = firsts[tick]
        while cell != NOBODY:
            for row in near(cell // cols, rows):
                for col in near(cell % cols, cols):
                    other = np.uint32(row * cols + col)
                    arrival = tick + costs[other]
                    if (ways[other] == UNREACHABLE) & (costs[other] > 0) and arrival < len(firsts):
                        ways[other] = arrival
                        parents[other], nexts[other], firsts[arrival] = cell, firsts[arrival], other
                        waiting += 1
            cell, waiting, budget = nexts[cell], waiting - 1, budget - 1
        if waiting == 0 or budget <= 0:
            return


@inline
def near(centre: int, size: int) -> tuple[int, int, int]:
    """A row or column and those beside it. Repeating one at the edge is harmless, and faster than a range."""
    return centre, max(centre - 1, 0), min(centre + 1, size - 1)
