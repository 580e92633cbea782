"""Who holds which source, and who goes to read a cell that may be better."""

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
    grid_of,
    half_width,
    inline,
    is_certified,
    is_wall,
    kernel,
    label_cells,
    label_sources,
    safety_layer,
    team_of,
)

from ...planning.matching import label_count
from ...planning.routes import UNREACHABLE, steps_between
from ..errands import claim, excess, share_out
from ..forecast import Forecast
from ..travel import TICKS, steady_width
from ..trips import Memory
from .outlook import Outlook, level_of, value_of
from .proofs import Journeys, footing_of

_HOPELESS = 3.5  # deviations; a cell forecast this far below the bar has no promise
_BISECTIONS = 10
_LEAST_LOSS = 0.01  # of the stake, for each step of an errand, so that an agent settles among equal cells


class Holdings(NamedTuple):
    homes: Array  # (agents,) cells, or NOBODY
    labels: Array  # flat: each cell's source
    holders: Array  # (sources,) agents, or NOBODY


@inline
def height_of(field: Outlook, level: float) -> float:
    """A value above the background, as a share of the highest to hope for."""
    return max(value_of(field.warp, level) - field.warp.origin, 0.0) / (
        field.warp.knee * math.sinh(field.top)
    )


@inline
def paying_steps(known: Knowledge, constants: Record) -> int:
    """For how long a find is expected to pay."""
    team = team_of(known)
    lasting = constants.lasting_staleness * team.scale[FIELD] / team.drift[FIELD] * team.frame_steps
    return int(max(min(team.horizon - team.step, lasting), 1))


@kernel
def hold_sources(known: Knowledge, memory: Memory, field: Outlook) -> Holdings:
    """Give each agent a seen cell in a source of its own."""
    constants, size = memory.constants[0], len(field.levels)
    labels, heights, unseen = _sources_of(known, field, constants), np.zeros(size), np.ones(size)
    for cell, weight in enumerate(field.weights):
        if weight > 0:
            assured = field.levels[cell] - constants.home_doubt * field.spreads[cell]
            heights[cell], unseen[cell] = height_of(field, assured), 0.0
    edges, steps = np.empty(0, np.int64), paying_steps(known, constants)
    seen = Forecast(heights, unseen, edges, field.length, field.deviation, 1.0, 0.0, steps)
    ways = np.empty(memory.ways.shape, np.int32)
    for index, trip in enumerate(memory.trips):
        held = NOBODY if trip.home == NOBODY else labels[trip.home]
        for cell, way in enumerate(memory.ways[index]):
            turns = (way != UNREACHABLE) & (labels[cell] != held)
            ways[index, cell] = way + turns * int(constants.turning_steps * TICKS)
    homes = share_out(known, seen, labels, ways, constants.home_way_weight, memory.stream)
    holders = np.full(label_count(labels), NOBODY)
    for index, home in enumerate(homes):
        if home != NOBODY:
            holders[labels[home]] = index
    return Holdings(homes, labels, holders)


@kernel
def _sources_of(known: Knowledge, field: Outlook, constants: Record) -> Array:
    """A map of source labels. Unseen ground has them too, since a ceiling hides the middle of a source."""
    team, (rows, cols) = team_of(known), grid_of(known)
    labels, levels = np.empty((rows, cols), np.int32), np.empty((rows, cols))
    for row in range(rows):
        for col in range(cols):
            cell = row * cols + col
            level = field.levels[cell] + (constants.source_hope - 1) * field.spreads[cell]
            levels[row, col] = math.nan if is_wall(known, cell) else level
    if team.by_source:
        dip = field.top - level_of(field.warp, value_of(field.warp, field.top) - team.min_prominence)
        label_sources(
            levels, max(constants.prominence_factor * dip, constants.source_dip * field.deviation), labels
        )
    else:
        label_cells(levels, labels)
    return labels.reshape(rows * cols)


@kernel
def send_explorers(
    known: Knowledge, memory: Memory, field: Outlook, journeys: Journeys, holdings: Holdings
) -> None:
    """Replace each agent's goal with its best errand, or NOBODY if none pays. The lowest choose first."""
    unclaimed, bars = np.ones(len(field.levels)), np.zeros(len(holdings.homes))
    for index, home in enumerate(holdings.homes):
        bars[index] = 0.0 if home == NOBODY else field.levels[home]
    for _ in range(len(bars)):
        index = _lowest(bars)
        goal = _best_errand(known, memory, index, bars[index], field, journeys, holdings, unclaimed)
        memory.goals[index], bars[index] = goal, math.inf
        if goal != NOBODY:
            claim(known, unclaimed, goal, memory.constants[0].errand_spacing * field.length)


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
    journeys: Journeys,
    holdings: Holdings,
    unclaimed: Array,
) -> int:
    """The errand that would still pay at the highest home, if that is above `stake` (Weitzman's rule)."""
    agent, constants, cols = agents_of(known)[index], memory.constants[0], grid_of(known)[1]
    left, last = paying_steps(known, constants), memory.goals[index]
    best, bar, ceilings = NOBODY, stake, _ceilings_of(known, agent, field, constants)
    income = height_of(field, bar)
    for cell, way in enumerate(memory.ways[index]):
        level, spread, floor = field.levels[cell], field.spreads[cell], 0.0
        if level + _HOPELESS * spread < bar or way == UNREACHABLE or field.fresh[cell]:
            continue
        holder = holdings.holders[holdings.labels[cell]]
        if holder not in (NOBODY, index):  # the flank of a source that is held is no new source
            floor = level + constants.rival_margin * max(field.deviation - spread, 0.0)
        cap, before = ceilings[2], memory.parents[index, cell]
        if before != NOBODY and not is_certified(known, agent, cell):
            diagonal = int(cell // cols != before // cols and cell % cols != before % cols)
            footing = field.levels[before] - constants.proof_optimism * field.spreads[before]
            rise = level - field.levels[before] + constants.last_rise * min(field.slope, spread)
            cap = min(cap, max(ceilings[diagonal], footing) + max(rise, 0.0))
        steps = journeys.steps[index, cell]
        worth = constants.errand_worth * unclaimed[cell] * (left - 2 * steps)
        if last != NOBODY and steps_between(cell, last, cols) <= constants.loyal_cells:
            worth *= constants.errand_loyalty
        earnings = constants.earning_share * journeys.earnings[index, cell] * (holder == index)
        errand = _Errand(level, spread, floor, cap, worth, steps + constants.errand_setup_steps, earnings)
        if _pays(field, errand, bar, income):
            best, bar = cell, _break_even(field, errand, bar)
            income = height_of(field, bar)
    return best


@inline
def _ceilings_of(
    known: Knowledge, agent: Record, field: Outlook, constants: Record
) -> tuple[float, float, float]:
    """The highest levels from which the agent soon proves a straight step and a diagonal one, and can use."""
    team, highest = team_of(known), field.top + constants.top_margin * field.deviation
    if agent.b > 0 or safety_layer(known) != FIELD:
        return math.inf, math.inf, highest
    width = half_width(known, FIELD, constants.patient_steps * agent.weight[FIELD]) + steady_width(
        known, agent
    )
    width *= math.sqrt(footing_of(known, agent, 0) / team.scale[FIELD]) if team.counts else 1.0
    return (
        level_of(field.warp, footing_of(known, agent, 0) - width),
        level_of(field.warp, footing_of(known, agent, 1) - width),
        min(level_of(field.warp, team.c / agent.b), highest),
    )


@kernel
def _pays(field: Outlook, errand: _Errand, bar: float, income: float) -> bool:
    """Would it pay an agent whose home has the level `bar`, and so the height `income`?"""
    level, spread, cap, least = errand.level, errand.spread, errand.cap, max(bar, errand.floor)
    if cap <= least or errand.worth <= 0:
        return False
    usual = min(max(level, least) + spread, cap)
    gain = spread * (excess((level - least) / spread) - excess((level - cap) / spread))
    gain *= (height_of(field, usual) - income) / (usual - bar)
    loss = max(income * errand.steps - errand.earnings, _LEAST_LOSS * income * errand.steps)
    return errand.worth * gain > loss


@inline
def _break_even(field: Outlook, errand: _Errand, low: float) -> float:
    """The highest bar at which it pays, by bisection from one at which it does."""
    high = min(errand.cap, errand.level + _HOPELESS * errand.spread)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (
            (middle, high) if _pays(field, errand, middle, height_of(field, middle)) else (low, middle)
        )
    return low
