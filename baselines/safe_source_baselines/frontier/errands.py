"""Who holds which source, and who goes looking for a better one."""

import math
from typing import NamedTuple

import numpy as np

from safe_source_env.core.assignment import no_options, offer
from safe_source_env.core.belief import cell_of, grid_of, span
from safe_source_env.core.compiling import inline, kernel
from safe_source_env.core.sources import label_cells, label_sources
from safe_source_env.core.state import FIELD, NOBODY, Knowledge
from safe_source_env.support.arrays import Array, Record

from ..planning.exploring import window_sums
from ..planning.matching import assigned_cells
from ..planning.routes import UNREACHABLE, steps_between
from .forecast import Forecast
from .travel import TICKS

_FORESEEN = 0.7  # of the far deviation: forecasts surer than this help to tell which slopes are one source
_NEAR_CEILING = 0.08  # an agent this close to its ceiling cannot gain
_LEAST_STAKE = 0.2  # added to each agent's, so that an idle agent does not take errands far from it
_Z = np.linspace(-6, 6, 241)
_EXCESS = np.exp(-(_Z**2) / 2) / math.sqrt(2 * math.pi) + _Z * np.array(
    [math.erfc(-z / 2**0.5) / 2 for z in _Z]
)


@kernel
def find_sources(known: Knowledge, forecast: Forecast, constants: Record) -> Array:
    """Flat labels of the seen ground and the ground just beyond it."""
    team, labels, levels = known.team[0], np.empty(grid_of(known), np.int32), forecast.levels.copy()
    for cell, spread in enumerate(forecast.spreads):
        levels[cell] = levels[cell] if spread < _FORESEEN * forecast.deviation else math.nan
    if team.by_source:
        label_sources(
            levels.reshape(labels.shape), constants.caution * team.min_prominence / team.scale[FIELD], labels
        )
    else:
        label_cells(levels.reshape(labels.shape), labels)
    return labels.reshape(-1)


@kernel
def share_out(
    known: Knowledge, forecast: Forecast, labels: Array, ways: Array, detour: float, stream: Array
) -> Array:
    """Each agent's home: the seen cell, in a source of its own, where it would earn most; or NOBODY."""
    left, options = _steps_left(known), no_options(len(ways))
    gains, cells = np.empty(labels.max() + 1), np.empty(labels.max() + 1, np.int64)
    seen = np.flatnonzero((forecast.spreads == 0) & (labels >= 0))
    for index, way in enumerate(ways):
        gains[:] = 0.0
        for cell in seen:
            gain = max(forecast.levels[cell], 1e-6) * max(
                left - detour * way[cell] / TICKS, 1 / (2 + way[cell])
            )
            if way[cell] != UNREACHABLE and gain > gains[labels[cell]]:
                gains[labels[cell]], cells[labels[cell]] = gain, cell
        for label, gain in enumerate(gains):
            offer(options[index], gain, label, cells[label])
    return assigned_cells(options, stream)


@inline
def _steps_left(known: Knowledge) -> int:
    return int(max(known.team[0].horizon - known.team[0].step, 1))


@kernel
def stakes_of(forecast: Forecast, homes: Array) -> Array:
    stakes = np.zeros(len(homes))
    for index, home in enumerate(homes):
        stakes[index] = 0.0 if home == NOBODY else max(forecast.levels[home], 0.0)
    return stakes


@kernel
def promise_of(
    known: Knowledge, forecast: Forecast, labels: Array, ways: Array, homes: Array, constants: Record
) -> Array:
    """For each unseen cell, the expected gain in level from a source there, pooled with its neighbours."""
    bars, caps = _bars_and_caps(known, forecast, ways, homes, constants.remoteness)
    held, promise = np.zeros(labels.max() + 1, np.bool_), np.zeros(len(labels))
    for home in homes:
        if home != NOBODY:
            held[labels[home]] = known.team[0].by_source
    for cell, spread in enumerate(forecast.spreads):
        edge, level, cap = forecast.edges[cell], forecast.levels[cell], caps[cell]
        bar = max(bars[cell], constants.ambition * cap)
        if edge != NOBODY and held[labels[edge]] and level < forecast.levels[edge]:
            # The flank of a source that is held is no new source, however high it is.
            bar = max(bar, forecast.levels[edge]) + constants.flank * max(forecast.deviation - spread, 0.0)
        if spread > 0 and bar < cap:
            promise[cell] = spread * (_excess((level - bar) / spread) - _excess((level - cap) / spread))
    radius = max(round(constants.focus * forecast.length), 1)
    pooled = window_sums(known, promise, radius)
    for cell in range(len(pooled)):
        pooled[cell] = pooled[cell] / (2 * radius + 1) ** 2 if promise[cell] > 0 else 0.0
    return pooled


@kernel
def _bars_and_caps(
    known: Knowledge, forecast: Forecast, ways: Array, homes: Array, remoteness: float
) -> tuple[Array, Array]:
    """For each cell, the least level that would bring some agent there, and the most that it could use."""
    team, per_tick = known.team[0], remoteness / (TICKS * _steps_left(known))
    bars, caps = np.full(ways.shape[1], math.inf), np.zeros(ways.shape[1])
    for index, stake in enumerate(stakes_of(forecast, homes)):
        b, way, cap = known.agents[index].b, ways[index], forecast.highest
        if b < 0 and len(known.cells) == 1:
            ceiling = (team.c / b - team.background) / team.scale[FIELD]
            cap = min(cap, ceiling) if stake < ceiling - _NEAR_CEILING else 0.0
        for cell in range(len(bars) if stake < cap else 0):
            bar = stake + per_tick * way[cell]
            if (way[cell] != UNREACHABLE) & (bar < bars[cell]):
                bars[cell], caps[cell] = bar, cap
    return bars, caps


@inline
def _excess(z: float) -> float:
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
    stakes: Array  # (agents,) the level of each home
    length: float


@kernel
def send_explorers(known: Knowledge, prospects: Prospects, goals: Array, constants: Record) -> None:
    """Replace each agent's last goal with its best errand, or NOBODY if none pays. The best go first."""
    cells, merits, cheapest = np.flatnonzero(prospects.promise > 0), np.empty(len(goals)), math.inf
    for index, last in enumerate(goals):
        merit = _best_errand(known, prospects, cells, index, last, cheapest, constants)[1]
        merits[index] = merit / (prospects.stakes[index] + _LEAST_STAKE)
    for _ in range(len(goals)):
        index, goal = int(merits.argmax()), NOBODY
        if merits[index] > 0:
            goal = _best_errand(known, prospects, cells, index, goals[index], cheapest, constants)[0]
        goals[index], merits[index] = goal, -1.0
        if goal != NOBODY:
            cheapest = min(cheapest, prospects.stakes[index])
            _claim(known, prospects.promise, goal, constants.claim * prospects.length)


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
    width, left, here = grid_of(known)[1], _steps_left(known), cell_of(known, known.agents[index])
    way, home, stake = prospects.ways[index], prospects.homes[index], prospects.stakes[index]
    walks_back = home != NOBODY and not known.team[0].jumps
    best, best_merit = NOBODY, 0.0
    for cell in cells:
        steps, hope = way[cell] / TICKS, prospects.promise[cell] * constants.loyalty
        if way[cell] == UNREACHABLE or constants.appetite * hope * left <= stake * steps:
            continue
        if last == NOBODY or steps_between(cell, last, width) > prospects.length:
            hope = prospects.promise[cell]
        back = steps_between(cell, home, width) - steps_between(here, home, width) if walks_back else 0
        cost = stake * max(steps + constants.homing * back, 1.0)
        if (
            constants.appetite * hope * (left - 2 * steps) > cost
            and constants.urgency * hope > (stake - cheapest) * steps
        ):
            merit = hope / (steps + constants.patience) ** constants.haste
            if merit > best_merit:
                best, best_merit = cell, merit
    return best, best_merit


@inline
def _claim(known: Knowledge, promise: Array, goal: int, radius: float) -> None:
    height, width = grid_of(known)
    for row in span(goal // width, int(radius), height):
        for col in span(goal % width, int(radius), width):
            gap = (row - goal // width) ** 2 + (col - goal % width) ** 2
            promise[row * width + col] *= min(gap / (radius * radius), 1.0)
