"""Who goes to read a cell that may be better."""

import math
from typing import NamedTuple

import numpy as np

from safe_source_env.kernels import (
    FIELD,
    NOBODY,
    Array,
    Knowledge,
    Record,
    agents_of,
    bounds_for,
    grid_of,
    inline,
    is_certified,
    kernel,
    safety_layer,
    team_of,
)

from ...foresight.proof import bar_of
from ...planning.routes import UNREACHABLE, steps_between
from ..errands import claim, excess
from ..travel import steady_width
from ..trips import Memory
from .homes import Holdings, paying_steps
from .outlook import Outlook, height_of, level_at, level_of

_HOPELESS = 3.5  # deviations; a cell forecast this far below the stake has no promise
_SAME_GOAL = 3  # cells from the last goal within which a goal counts as the same
_BISECTIONS = 10
_LEAST_LOSS = 0.01  # of the stake, for each step of an errand, so that an agent settles among equal cells


@kernel
def send_explorers(
    known: Knowledge, memory: Memory, field: Outlook, journeys: Array, holdings: Holdings
) -> None:
    """Replace each agent's goal with its best errand, or NOBODY if none pays. The lowest choose first."""
    unclaimed, stakes = np.ones(len(field.levels)), np.zeros(len(holdings.homes))
    for index, home in enumerate(holdings.homes):
        stakes[index] = 0.0 if home == NOBODY else field.levels[home] - _doubt_of(field, holdings, home)
    for _ in range(len(stakes)):
        index = _lowest(stakes)
        goal = _best_errand(known, memory, index, stakes[index], field, journeys, holdings, unclaimed)
        memory.goals[index], stakes[index] = goal, math.inf
        if goal != NOBODY:
            claim(known, unclaimed, goal, memory.constants[0].errand_spacing * field.length)


@inline
def _doubt_of(field: Outlook, holdings: Holdings, cell: int) -> float:
    """The levels that a cell counts for less, since its source may be held already."""
    return field.top - level_at(field, holdings.shares[cell]) if holdings.shares[cell] < 1 else 0.0


@inline
def _lowest(values: Array) -> int:
    """np.argmin, which is slow to compile."""
    best = 0
    for index in range(len(values)):
        if values[index] < values[best]:
            best = index
    return best


class _Errand(NamedTuple):
    level: float  # the forecast at its goal
    spread: float
    floor: float  # no level below this is a gain,
    cap: float  # nor any above this
    worth: float  # what a unit of height gained is worth, in height times steps
    steps: float
    earnings: float


@kernel
def _best_errand(
    known: Knowledge,
    memory: Memory,
    index: int,
    stake: float,
    field: Outlook,
    journeys: Array,
    holdings: Holdings,
    unclaimed: Array,
) -> int:
    """The errand that would still pay at the highest home, if that is above `stake` (Weitzman's rule)."""
    agent, constants, cols = agents_of(known)[index], memory.constants[0], grid_of(known)[1]
    left, last = paying_steps(known, constants), memory.goals[index]
    best, ceilings = NOBODY, _ceilings_of(known, agent, field, constants)
    income = height_of(field, stake)
    for cell, way in enumerate(memory.ways[index]):
        level, spread, floor = field.levels[cell], field.spreads[cell], 0.0
        if level + _HOPELESS * spread < stake or way == UNREACHABLE or field.fresh[cell]:
            continue
        holder = holdings.holders[holdings.labels[cell]]
        if holder not in (NOBODY, index):  # the flank of a source that is held is no new source
            floor = level + constants.rival_margin * max(field.deviation - spread, 0.0)
        cap, before = ceilings[2], memory.parents[index, cell]
        if before != NOBODY and not is_certified(known, agent, cell):
            diagonal = int(cell // cols != before // cols and cell % cols != before % cols)
            prover = field.levels[before] - constants.proof_optimism * field.spreads[before]
            rise = level - field.levels[before] + constants.last_rise * min(field.slope, spread)
            cap = min(cap, max(ceilings[diagonal], prover) + max(rise, 0.0))
        steps = journeys[index, cell].steps
        worth = constants.errand_worth * unclaimed[cell] * (left - 2 * steps)
        if last != NOBODY and steps_between(cell, last, cols) <= _SAME_GOAL:
            worth *= constants.errand_loyalty
        earnings = holdings.shares[cell] * journeys[index, cell].earnings * (holder == index)
        doubt, steps = _doubt_of(field, holdings, cell), steps + constants.errand_setup_steps
        errand = _Errand(level - doubt, spread, floor, cap - doubt, worth, steps, earnings)
        if _pays(field, errand, stake, income):
            best, stake = cell, _break_even(field, errand, stake)
            income = height_of(field, stake)
    return best


@inline
def _ceilings_of(
    known: Knowledge, agent: Record, field: Outlook, constants: Record
) -> tuple[float, float, float]:
    """The highest levels from which the agent soon proves a straight step and a diagonal one, and can use."""
    team, highest = team_of(known), field.top + constants.top_margin * field.deviation
    if agent.b > 0 or safety_layer(known) != FIELD:
        return math.inf, math.inf, highest
    bar, weight = bar_of(known, agent, 0), constants.patient_steps * agent.weight[FIELD]
    width = abs(bar) - bounds_for(known, FIELD, abs(bar), weight)[0] + steady_width(known, agent)
    return (
        level_of(field.warp, bar - width),
        level_of(field.warp, bar_of(known, agent, 1) - width),
        min(level_of(field.warp, team.c / agent.b), highest),
    )


@kernel
def _pays(field: Outlook, errand: _Errand, stake: float, income: float) -> bool:
    """Would it pay an agent whose home has the level `stake`, and so the height `income`?"""
    level, spread, cap, least = errand.level, errand.spread, errand.cap, max(stake, errand.floor)
    if cap <= least or errand.worth <= 0:
        return False
    usual = min(max(level, least) + spread, cap)
    gain = spread * (excess((level - least) / spread) - excess((level - cap) / spread))
    gain *= (height_of(field, usual) - income) / (usual - stake)
    loss = max(income * errand.steps - errand.earnings, _LEAST_LOSS * income * errand.steps)
    return errand.worth * gain > loss


@inline
def _break_even(field: Outlook, errand: _Errand, low: float) -> float:
    """The highest stake at which it pays, by bisection from one at which it does."""
    high = min(errand.cap, errand.level + _HOPELESS * errand.spread)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (
            (middle, high) if _pays(field, errand, middle, height_of(field, middle)) else (low, middle)
        )
    return low
