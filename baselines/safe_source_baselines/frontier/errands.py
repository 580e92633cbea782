"""Who holds which source, and who goes looking for a better one."""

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
    cell_of,
    grid_of,
    inline,
    kernel,
    label_cells,
    label_sources,
    no_options,
    offer,
    safety_layer,
    span,
    team_of,
)

from ..planning.exploring import window_sums
from ..planning.matching import assigned_cells, label_count
from ..planning.routes import UNREACHABLE, steps_between
from .forecast import Forecast
from .travel import TICKS, steady_width

_FORESEEN = 0.7  # of the far deviation: forecasts surer than this help to tell which slopes are one source
_NEAR_CEILING = 0.08  # an agent this close to its ceiling cannot gain
_LEAST_STAKE = 0.2  # added to each agent's, so that an idle agent does not take errands far from it
_Z = np.linspace(-6, 6, 241)
_EXCESS = np.exp(-(_Z**2) / 2) / math.sqrt(2 * math.pi) + _Z * np.array(
    [math.erfc(-z / 2**0.5) / 2 for z in _Z]
)


@kernel
def find_sources(known: Knowledge, forecast: Forecast, prominence_factor: float) -> Array:
    """A map of the source labels of the seen ground and the ground just beyond it."""
    team, labels, heights = team_of(known), np.empty(grid_of(known), np.int32), np.empty(grid_of(known))
    rows, cols = grid_of(known)
    for row in range(rows):
        for col in range(cols):
            foreseen = forecast.spreads[row * cols + col] < _FORESEEN * forecast.deviation
            heights[row, col] = forecast.heights[row * cols + col] if foreseen else math.nan
    if team.by_source:
        label_sources(heights, prominence_factor * team.min_prominence / team.scale[FIELD], labels)
    else:
        label_cells(heights, labels)
    return labels.reshape(rows * cols)


@kernel
def share_out(
    known: Knowledge, forecast: Forecast, labels: Array, ways: Array, way_weight: float, stream: Array
) -> Array:
    """Each agent's home: the seen cell, in a source of its own, where it would earn most; or NOBODY."""
    left, options, sources = forecast.steps, no_options(len(ways)), label_count(labels)
    for index, way in enumerate(ways):
        gains, cells = np.zeros(sources), np.empty(sources, np.int64)
        for cell in range(len(way)):
            if forecast.spreads[cell] != 0 or labels[cell] < 0 or way[cell] == UNREACHABLE:
                continue
            steps_there = max(left - way_weight * way[cell] / TICKS, 1 / (2 + way[cell]))
            gain = max(forecast.heights[cell], 1e-6) * steps_there
            if gain > gains[labels[cell]]:
                gains[labels[cell]], cells[labels[cell]] = gain, cell
        for label, gain in enumerate(gains):
            offer(options[index], gain, label, cells[label])
    return assigned_cells(options, stream)


@kernel
def _stakes_of(forecast: Forecast, homes: Array) -> Array:
    """What each agent gives up while it is away: the height of its home."""
    stakes = np.zeros(len(homes))
    for index, home in enumerate(homes):
        stakes[index] = 0.0 if home == NOBODY else max(forecast.heights[home], 0.0)
    return stakes


@kernel
def _promise_of(
    known: Knowledge, forecast: Forecast, labels: Array, ways: Array, homes: Array, constants: Record
) -> Array:
    """For each unseen cell, the expected gain in height from a source there, pooled with its neighbours."""
    bars, caps = _bars_and_caps(known, forecast, ways, homes, constants.source_way_weight)
    held, promise = np.zeros(label_count(labels), np.bool_), np.zeros(len(labels))
    for home in homes:
        if home != NOBODY:
            held[labels[home]] = team_of(known).by_source
    for cell, spread in enumerate(forecast.spreads):
        edge, height, cap = forecast.edges[cell], forecast.heights[cell], caps[cell]
        bar = max(bars[cell], forecast.target_share * cap)
        if edge != NOBODY and held[labels[edge]] and height < forecast.heights[edge]:
            # The flank of a source that is held is no new source, however high it is.
            bar = max(bar, forecast.heights[edge]) + constants.flank_margin * max(
                forecast.deviation - spread, 0.0
            )
        if spread > 0 and bar < cap:
            promise[cell] = spread * (excess((height - bar) / spread) - excess((height - cap) / spread))
    radius = max(round(constants.pooling_radius * forecast.length), 1)
    pooled = window_sums(known, promise, radius)
    for cell in range(len(pooled)):
        pooled[cell] = pooled[cell] / (2 * radius + 1) ** 2 if promise[cell] > 0 else 0.0
    return pooled


@kernel
def _bars_and_caps(
    known: Knowledge, forecast: Forecast, ways: Array, homes: Array, way_weight: float
) -> tuple[Array, Array]:
    """For each cell, the least height that would bring some agent there, and the most that it could use."""
    team, per_tick = team_of(known), way_weight / (TICKS * forecast.steps)
    bars, caps = np.full(ways.shape[1], math.inf), np.zeros(ways.shape[1])
    for index, stake in enumerate(_stakes_of(forecast, homes)):
        agent, way, cap = agents_of(known)[index], ways[index], forecast.highest
        if agent.b < 0 and safety_layer(known) == FIELD:
            ceiling = (team.c / agent.b - team.background - steady_width(known, agent)) / team.scale[FIELD]
            cap = min(cap, ceiling) if stake < ceiling - _NEAR_CEILING else 0.0
        for cell in range(len(bars) if stake < cap else 0):
            bar = stake + per_tick * way[cell]
            if (way[cell] != UNREACHABLE) & (bar < bars[cell]):
                bars[cell], caps[cell] = bar, cap
    return bars, caps


@inline
def excess(z: float) -> float:
    """E max(z + X, 0) for a standard normal X."""
    if z >= _Z[-1]:
        return z
    place = max(z - _Z[0], 0.0) / (_Z[1] - _Z[0])
    low = min(int(place), len(_Z) - 2)
    return float(_EXCESS[low] + (place - low) * (_EXCESS[low + 1] - _EXCESS[low]))


class Prospects(NamedTuple):
    """What an errand is judged by."""

    promise: Array  # flat
    ways: Array  # (agents, H * W)
    homes: Array  # (agents,)
    stakes: Array  # (agents,) the height of each home
    length: float
    steps: int  # for how long a find pays


@kernel
def prospects_of(
    known: Knowledge, forecast: Forecast, labels: Array, ways: Array, homes: Array, constants: Record
) -> Prospects:
    promise = _promise_of(known, forecast, labels, ways, homes, constants)
    return Prospects(promise, ways, homes, _stakes_of(forecast, homes), forecast.length, forecast.steps)


@kernel
def send_explorers(known: Knowledge, prospects: Prospects, goals: Array, constants: Record) -> None:
    """Replace each agent's last goal with its best errand, or NOBODY if none pays. The best go first."""
    cells, merits, cheapest = _positive_cells(prospects.promise), np.empty(len(goals)), math.inf
    for index, last in enumerate(goals):
        merit = _best_errand(known, prospects, cells, index, last, cheapest, constants)[1]
        merits[index] = merit / (prospects.stakes[index] + _LEAST_STAKE)
    for _ in range(len(goals)):
        index, goal = _highest(merits), NOBODY
        if merits[index] > 0:
            goal = _best_errand(known, prospects, cells, index, goals[index], cheapest, constants)[0]
        goals[index], merits[index] = goal, -1.0
        if goal != NOBODY:
            cheapest = min(cheapest, prospects.stakes[index])
            claim(known, prospects.promise, goal, constants.claim_radius * prospects.length)


@kernel
def _positive_cells(values: Array) -> Array:
    """np.flatnonzero(values > 0), which is slow to compile."""
    cells, count = np.empty(len(values), np.int64), 0
    for cell in range(len(values)):
        cells[count], count = cell, count + (values[cell] > 0)
    return cells[:count]


@inline
def _highest(values: Array) -> int:
    """np.argmax, which is slow to compile."""
    best = 0
    for index in range(len(values)):
        if values[index] > values[best]:
            best = index
    return best


@kernel
def _best_errand(
    known: Knowledge,
    prospects: Prospects,
    cells: Array,
    index: int,
    last: int,
    cheapest: float,
    constants: Record,
) -> tuple[int, float]:
    """Of the errands that pay, that with the most promise for its length; and that merit.

    One pays if its promise, over the steps left, outweighs what the agent gives up. If a teammate with the
    stake `cheapest` is out already, going too must also be worth the difference.
    """
    cols, left, here = grid_of(known)[1], prospects.steps, cell_of(known, agents_of(known)[index])
    way, home, stake = prospects.ways[index], prospects.homes[index], prospects.stakes[index]
    walks_back = home != NOBODY and not team_of(known).jumps
    best, best_merit = NOBODY, 0.0
    for cell in cells:
        steps, hope = way[cell] / TICKS, prospects.promise[cell] * constants.last_goal_bonus
        if way[cell] == UNREACHABLE or constants.promise_weight * hope * left <= stake * steps:
            continue
        if last == NOBODY or steps_between(cell, last, cols) > prospects.length:
            hope = prospects.promise[cell]
        back = steps_between(cell, home, cols) - steps_between(here, home, cols) if walks_back else 0
        cost = stake * max(steps + constants.return_way_weight * back, 1.0)
        if (
            constants.promise_weight * hope * (left - 2 * steps) > cost
            and constants.second_explorer_steps * hope > (stake - cheapest) * steps
        ):
            merit = hope / (steps + constants.errand_overhead_steps) ** constants.errand_cost_power
            if merit > best_merit:
                best, best_merit = cell, merit
    return best, best_merit


@inline
def claim(known: Knowledge, promise: Array, goal: int, radius: float) -> None:
    cede(known, promise, goal, radius, 0.0)


@inline
def cede(known: Knowledge, promise: Array, centre: int, radius: float, kept: float) -> float:
    """Keep this share of the promise at `centre`, and more further out. Returns the most that a cell lost."""
    (rows, cols), most = grid_of(known), 0.0
    for row in span(centre // cols, int(radius), rows):
        for col in span(centre % cols, int(radius), cols):
            gap, before = (row - centre // cols) ** 2 + (col - centre % cols) ** 2, promise[row * cols + col]
            promise[row * cols + col] *= kept + (1 - kept) * min(gap / (radius * radius), 1.0)
            most = max(most, before - promise[row * cols + col])
    return most
