"""Where an agent starts: low, with a margin, and connected to its source (Assumption 3)."""

import math

import numpy as np

from ...support.arrays import Array, Record, record
from ..belief.cells import grid_of, safety_layer
from ..belief.spreading import highest_beside, lowest_beside
from ..jit.compiling import inline, kernel
from ..jit.lanes import LANES, Lanes, between, bits_of, load, repeat, where
from ..jit.scalars import count_bits, item, lowest_bit
from ..randomness import below
from ..scoring import NEAR_BEST, is_safe
from ..state import FIELD, NOBODY, Knowledge, World
from .connectivity import RUN, connected_to, runs_above

START_MARGIN = 0.05  # of g's scale
PATH_MARGIN = 0.02  # of g's scale
START_BAND = 0.2  # of scale, above the lowest cell that could be a start
_STRIP = record(("start", "i4"), ("cells", "i4"))  # a flat cell, and a bit for each of LANES


@kernel
def draw_start(
    known: Knowledge, world: World, index: int, generated: bool, path_matters: bool, stream: Array
) -> tuple[int, bool]:
    """A flat cell, or NOBODY; and whether the way from it to the agent's source is wide enough."""
    team, agent, best, layer = known.team, known.agents[index], world.best[index], safety_layer(known)
    guard, b, c = world.fields[layer], agent.b, team.c
    unit, reach = abs(b) * team.scale[layer], agent.radius if team.jumps else 1
    spare, goals = best.cell == NOBODY, _goals(team, world, best)
    runs = runs_above(guard, b, c)
    if not spare:
        runs = connected_to(runs, goals, reach)
    least, taken = _least_to_leave(team, agent), _taken_cells(known, index)
    limit = least + START_MARGIN * unit
    if spare or not is_safe(item(guard, best.cell), b, least + 2 * START_MARGIN * unit):
        highest = _highest(guard, b)
        limit = limit if highest >= least + 2 * START_MARGIN * unit else max((least + highest) / 2, c)
    start = _draw_low_cell(team, world.fields, runs, taken, b, limit, stream)
    if start == NOBODY and not generated:  # a fixed field's source may lie on an island with less margin
        start = _draw_low_cell(team, world.fields, runs, taken, b, c, stream)
    if start == NOBODY or spare or not (generated and path_matters):
        return start, True
    row, col = divmod(start, grid_of(known)[1])
    wide = False
    for run in connected_to(runs_above(guard, b, c + PATH_MARGIN * unit), goals, reach):
        wide |= (run.row == row) & (run.start <= col) & (col < run.stop)
    return start, wide


@inline
def _least_to_leave(team: Record, agent: Record) -> float:
    """The b * g from which a sensor can in time prove a neighbour safe. A point sensor loses a slope."""
    if agent.radius > 0:
        return team.c
    limit = team.c / agent.b
    return agent.b * (highest_beside(team, limit, 0) if agent.b > 0 else lowest_beside(team, limit, 0))


@kernel
def _taken_cells(known: Knowledge, index: int) -> Array:
    """A flat map with 1 at the starts of earlier agents; empty if agents may share a cell."""
    taken = np.zeros((known.walls.size + LANES) * known.team.blocks, np.float32)
    for agent in known.agents[: index * known.team.blocks]:
        taken[agent.start_row * grid_of(known)[1] + agent.start_col] = 1
    return taken


@kernel
def _goals(team: Record, world: World, best: Record) -> Array:
    """The cells of the agent's source that are near its best there, as runs of one cell."""
    shortfall = NEAR_BEST * team.scale[FIELD]
    least = team.background + best.value - shortfall if best.value > shortfall else -math.inf
    goals, count = np.empty(world.labels.size + 1, RUN), 0
    for run in runs_above(world.fields[FIELD], 1.0, least):
        for col in range(run.start, run.stop):
            goal = goals[np.uint64(count)]
            goal.row, goal.start, goal.stop = run.row, col, col + 1
            count += item(world.labels, run.row * world.labels.shape[1] + col) == best.label
    return goals[:count]


@inline
def _highest(guard: Array, b: float) -> float:
    highs = repeat(-math.inf, guard)
    for start in range(0, guard.size, LANES):
        values = b * load(guard, start)
        highs = where(between(0, guard.size - start) & (values > highs), values, highs)
    return -_least(0.0 - highs)


@inline
def _least(values: Lanes) -> float:
    least = math.inf
    for lane in range(LANES):
        least = values[lane] if values[lane] < least else least
    return least


@kernel
def _draw_low_cell(
    team: Record, fields: Array, runs: Array, taken: Array, b: float, limit: float, stream: Array
) -> int:
    """Of the free cells in `runs` with b * g >= limit, draw one within START_BAND of the lowest."""
    strips, used = np.empty(fields[FIELD].size // LANES + len(runs), _STRIP), 0
    guard, width, lows = fields[len(fields) - 1], fields.shape[2], repeat(math.inf, fields)
    for run in runs:
        for col in range(run.start, run.stop, LANES):
            start, strip = run.row * width + col, strips[np.uint64(used)]
            qualifies = is_safe(load(guard, start), b, limit) & between(0, run.stop - col)
            if len(taken):
                qualifies = qualifies & (load(taken, start) == 0.0)
            values = _values(team, fields, start)
            lows = where(qualifies & (values < lows), values, lows)
            strip.start, strip.cells, used = start, bits_of(qualifies), used + 1
    highest, count = _least(lows) + START_BAND * team.scale[FIELD], 0
    for strip in strips[:used]:
        strip.cells &= bits_of(highest >= _values(team, fields, strip.start))
        count += count_bits(strip.cells)
    if count == 0:
        return NOBODY

    skipped = below(stream, count)
    for strip in strips[:used]:
        if skipped < count_bits(strip.cells):
            for _ in range(skipped):
                strip.cells &= strip.cells - 1
            return int(strip.start + lowest_bit(strip.cells))
        skipped -= count_bits(strip.cells)
    return NOBODY


@inline
def _values(team: Record, fields: Array, start: int) -> Lanes:
    values = load(fields, start) - team.background
    return where(values > 0.0, values, 0.0)
