"""The estimator (6), (7), its bounds (9) and the certified cells (18).

A *strip* is LANES neighbouring cells of a row, named by its first's flat index and a mask of those meant.
"""

import math

from ..support.arrays import Array, Record
from .compiling import inline
from .lanes import LANES, Lanes, as_floats, between, load, reinterpret, sqrt, store, where
from .state import AT_LEAST, AT_MOST, MEAN, PEAK_LEVEL, UNREAD, WEIGHT, Knowledge

MIXTURE_WEIGHT = 0.3  # λ, in readings of the noisiest sensor
_LOG2_SLACK = 0.0861  # the most by which a float's bits, read as a number, fall short of its logarithm


@inline
def half_width(team: Record, layer: int, weight: Lanes) -> Lanes:
    """β * std, for a positive weight. β is the normal-mixture confidence sequence, unless it is fixed.

    The logarithm is rounded up, so β is never too small, and on 50 x 50 cells at most 0.14% too large.
    """
    variance = 1.0 / weight
    if team.beta >= 0:
        return (team.beta * team.noise[layer]) * sqrt(variance)
    log2 = as_floats(reinterpret(1.0 + weight * (1 / MIXTURE_WEIGHT))) * 2.0**-52 + (_LOG2_SLACK - 1023)
    evidence = log2 * math.log(2) + team.union_bound
    return team.noise[layer] * sqrt((1.0 + MIXTURE_WEIGHT * variance) * variance * evidence)


@inline
def strip(known: Knowledge, layer: int, plane: int, start: int, mask: Lanes) -> Lanes:
    """One plane of the belief along a strip. Cells outside the mask read as walls."""
    return load(known.cells[layer, plane], start, mask, 0.0 if plane <= WEIGHT else math.nan)


@inline
def absorb(known: Knowledge, layer: int, start: int, readings: Lanes, weight: float) -> Lanes:
    """Add readings of a strip, NaN where there is none. Returns a mask of the newly seen cells.

    A running mean, unlike a sum, keeps its digits on a field with a large offset.
    """
    mask = readings == readings
    before, mean = strip(known, layer, WEIGHT, start, mask), strip(known, layer, MEAN, start, mask)
    total = before + weight
    mean = where(before > 0.0, mean + (readings - mean) * (weight / total), readings)
    store(known.cells[layer, MEAN], start, mask, mean)
    store(known.cells[layer, WEIGHT], start, mask, total)
    return mask & (before == 0.0)


@inline
def tighten(known: Knowledge, layer: int, start: int, mask: Lanes) -> None:
    """Keep the best bounds so far of cells that have been read, once all of a step's readings are in (18)."""
    mean = strip(known, layer, MEAN, start, mask)
    reach = half_width(known.team[0], layer, strip(known, layer, WEIGHT, start, mask))
    at_least, at_most = strip(known, layer, AT_LEAST, start, mask), strip(known, layer, AT_MOST, start, mask)
    store(known.cells[layer, AT_LEAST], start, mask, where(mean - reach > at_least, mean - reach, at_least))
    store(known.cells[layer, AT_MOST], start, mask, where(mean + reach < at_most, mean + reach, at_most))


@inline
def proved_safe(known: Knowledge, agent: Record, start: int, mask: Lanes) -> Lanes:
    """Where along a strip a bound has ever shown b * g >= c. Never at a wall."""
    bound = load(known.cells[len(known.cells) - 1, _proving_plane(agent.b)], start, mask, math.nan)
    return agent.b * bound >= known.team[0].c


@inline
def may_be_safe(known: Knowledge, agent: Record, start: int, mask: Lanes) -> Lanes:
    """Where along a strip no bound has ever shown b * g < c. Never at a wall."""
    bound = load(known.cells[len(known.cells) - 1, _proving_plane(-agent.b)], start, mask, math.nan)
    return agent.b * bound >= known.team[0].c


@inline
def _proving_plane(b: float) -> int:
    return AT_LEAST if b > 0 else AT_MOST


@inline
def is_open(known: Knowledge, row: int, col: int) -> bool:
    """Is this on the grid, and no wall?"""
    height, width = grid_of(known)
    on_grid = 0 <= row < height and 0 <= col < width
    return on_grid and not (known.team[0].has_walls and math.isnan(known.cells[0, AT_LEAST, row, col]))


@inline
def is_certified(known: Knowledge, agent: Record, cell: int) -> bool:
    """Is this flat cell in the agent's safe region (18)?"""
    return bool(proved_safe(known, agent, cell, between(0, 1))[0] | (cell == start_of(known, agent)))


@inline
def fill_certified(known: Knowledge, agent: Record, out: Array) -> None:
    """Mark the agent's safe region (18) in a flat array of H * W bytes."""
    for start in range(0, len(out), LANES):
        mask = between(0, len(out) - start)
        store(out, start, mask, proved_safe(known, agent, start, mask))
    out[start_of(known, agent)] = True


@inline
def fill_bound(known: Knowledge, layer: int, side: float, out: Array) -> None:
    """Write the current upper (`side` 1) or lower (-1) bound (9) of each cell into an array of H * W."""
    for start in range(0, out.size, LANES):
        mask = between(0, out.size - start)
        weight = strip(known, layer, WEIGHT, start, mask)
        bound = strip(known, layer, MEAN, start, mask) + side * half_width(known.team[0], layer, weight)
        store(out, start, mask, where(weight > 0.0, bound, side * math.inf))


@inline
def grid_of(known: Knowledge) -> tuple[int, int]:
    return known.cells.shape[2], known.cells.shape[3]


@inline
def cell_of(known: Knowledge, agent: Record) -> int:
    return int(agent.row * known.cells.shape[3] + agent.col)


@inline
def start_of(known: Knowledge, agent: Record) -> int:
    return int(agent.start_row * known.cells.shape[3] + agent.start_col)


@inline
def span(centre: int, radius: int, size: int) -> range:
    """The rows or columns within `radius` of `centre` that lie on the grid."""
    return range(max(centre - radius, 0), min(centre + radius + 1, size))


@inline
def window_row(known: Knowledge, row: int, left: int, count: int) -> tuple[int, Lanes]:
    """The strip of `count` cells from (row, left), masked to those on the grid."""
    height, width = grid_of(known)
    return row * width + left, between(-left, min(count, width - left) if 0 <= row < height else -left)


@inline
def enlist(known: Knowledge) -> None:
    """Put the agents on their starts, and weigh each sensor against the noisiest."""
    team = known.team[0]
    team.step = UNREAD
    for layer in range(len(known.cells)):
        largest = 0.0
        for agent in known.agents:
            largest = max(largest, agent.variance[layer])
        team.noise[layer] = math.sqrt(largest)
        for agent in known.agents:
            agent.noise[layer] = math.sqrt(agent.variance[layer])
            agent.weight[layer] = largest / agent.variance[layer]
    for index, agent in enumerate(known.agents):
        agent.row, agent.col, agent.by_row = agent.start_row, agent.start_col, index
    for place in range(known.peaks.shape[1]):
        known.peaks[PEAK_LEVEL, place] = 0.0
