"""Where an agent starts: low, with a margin, and connected to its source (Assumption 3)."""

import math

import numpy as np

from ..support.arrays import Array, Record
from .compiling import inline, kernel
from .connectivity import RUN, connected_to, runs_above
from .lanes import LANES, Lanes, between, count_of, first_of, load, where
from .randomness import below
from .scoring import NEAR_BEST, is_safe
from .state import FIELD, NOBODY, Knowledge, World

START_MARGIN = 0.05  # of g's scale
PATH_MARGIN = 0.02  # of g's scale
START_BAND = 0.2  # of scale, above the lowest cell that could be a start


@kernel
def draw_start(
    known: Knowledge, world: World, index: int, generated: bool, stream: Array
) -> tuple[int, bool]:
    """A flat cell, or NOBODY; and whether the way from it to the agent's source is wide enough."""
    team, agent, layer = known.team[0], known.agents[index], len(world.fields) - 1
    guard, b, c = world.fields[layer], agent.b, team.c
    unit, reach = abs(b) * team.scale[layer], agent.radius if team.jumps else 1
    spare, goals = world.players[index].best_cell == NOBODY, _goals(team, world, world.players[index])
    runs = runs_above(guard, b, c)
    if not spare:
        runs = connected_to(runs, goals, len(guard), reach)
    limit = c + START_MARGIN * unit
    if not len(runs_above(guard, b, c + 2 * START_MARGIN * unit)):
        limit = (c + _highest(guard, b)) / 2
    start = _draw_low_cell(team, world.fields, runs, b, limit, stream)
    if start == NOBODY and not generated:  # a fixed field's source may lie on an island with less margin
        start = _draw_low_cell(team, world.fields, runs, b, c, stream)
    if start == NOBODY or spare or not generated:
        return start, True
    row, col = divmod(start, guard.shape[1])
    for run in connected_to(runs_above(guard, b, c + PATH_MARGIN * unit), goals, len(guard), reach):
        if run.row == row and run.start <= col < run.stop:
            return start, True
    return start, False


@kernel
def _goals(team: Record, world: World, player: Record) -> Array:
    """The cells of the agent's source that are near its best there, as runs of one cell."""
    shortfall = NEAR_BEST * team.scale[FIELD]
    least = team.background + player.best_value - shortfall if player.best_value > shortfall else -math.inf
    goals, count = np.empty(world.labels.size, RUN), 0
    for run in runs_above(world.fields[FIELD], 1.0, least):
        for col in range(run.start, run.stop):
            if world.labels[run.row, col] == player.best_label:
                goals[count].row, goals[count].start, goals[count].stop = run.row, col, col + 1
                count += 1
    return goals[:count]


@inline
def _highest(guard: Array, b: float) -> float:
    highest = -math.inf
    for g in guard.flat:
        highest = b * g if b * g > highest else highest
    return highest


@kernel
def _draw_low_cell(team: Record, fields: Array, runs: Array, b: float, limit: float, stream: Array) -> int:
    """Of the cells in `runs` with b * g >= limit, draw one within START_BAND of the lowest."""
    lows = where(between(0, 0), 0.0, math.inf)
    for run in runs:
        for col in range(run.start, run.stop, LANES):
            values = _candidates(team, fields, run, col, b, limit)
            lows = where(values < lows, values, lows)
    lowest = math.inf
    for lane in range(LANES):
        lowest = min(lowest, lows[lane])
    highest, count = lowest + START_BAND * team.scale[FIELD], 0
    for run in runs:
        for col in range(run.start, run.stop, LANES):
            count += count_of(highest >= _candidates(team, fields, run, col, b, limit))
    if count == 0:
        return NOBODY

    skipped = below(stream, count)
    for run in runs:
        for col in range(run.start, run.stop, LANES):
            low = highest >= _candidates(team, fields, run, col, b, limit)
            if skipped < count_of(low):
                for _ in range(skipped):
                    low = low & between(first_of(low) + 1, LANES)
                return int(run.row * fields.shape[2] + col + first_of(low))
            skipped -= count_of(low)
    return NOBODY


@inline
def _candidates(team: Record, fields: Array, run: Record, col: int, b: float, limit: float) -> Lanes:
    """The values along a run from `col`; NaN beyond its end, and where b * g < limit."""
    start, mask = run.row * fields.shape[2] + col, between(0, run.stop - col)
    values = load(fields[FIELD], start, mask, 0.0) - team.background
    qualifies = is_safe(load(fields[len(fields) - 1], start, mask, math.nan), b, limit)
    return where(qualifies, where(values > 0.0, values, 0.0), math.nan)
