"""Which safe cells are connected to a goal, in hops of a given reach (Assumption 3)."""

import math

import numpy as np

from ..support.arrays import Array, record
from .compiling import inline, kernel
from .lanes import LANES, between, first_of, load
from .scoring import is_safe
from .sources import root_of

RUN = record(("row", "i4"), ("start", "i4"), ("stop", "i4"))


@kernel
def runs_above(grid: Array, b: float, limit: float) -> Array:
    """The horizontal runs of cells with b * grid >= limit, in reading order."""
    height, width = grid.shape
    runs, count = np.empty(height * (width // 2 + 1), RUN), 0
    for row in range(height):
        start = _next_cell(grid[row], 0, b, limit, True)
        while start < width:
            stop = _next_cell(grid[row], start, b, limit, False)
            runs[count].row, runs[count].start, runs[count].stop = row, start, stop
            start, count = _next_cell(grid[row], stop, b, limit, True), count + 1
    return runs[:count]


@inline
def _next_cell(line: Array, start: int, b: float, limit: float, above: bool) -> int:
    """The first place from `start` on that is above the limit, or that is not; or else the end."""
    for first in range(start, len(line), LANES):
        safe = is_safe(load(line, first, between(0, len(line) - first), math.nan), b, limit)
        lane = first_of(safe if above else safe ^ between(0, LANES))
        if lane < LANES:
            return first + lane
    return len(line)


@kernel
def connected_to(runs: Array, goals: Array, height: int, reach: int) -> Array:
    """Those of `runs` from which hops along them lead to a goal. Goals are runs of one cell.

    A hop goes at most `reach` rows and columns. The result overwrites `runs`.
    """
    first_of_row, groups = np.empty(height + 1, np.int64), np.arange(len(runs))
    count = first_of_row[0] = 0
    for row in range(height):
        while count < len(runs) and runs[count].row == row:
            count += 1
        first_of_row[row + 1] = count
        for above in range(max(row - reach, 0), row + 1):
            _join_rows(runs, groups, first_of_row, row, above, reach)

    has_goal, index = np.zeros(len(runs), np.bool_), 0
    for goal in goals:
        while index < len(runs) and (runs[index].row, runs[index].stop) <= (goal.row, goal.start):
            index += 1
        if index < len(runs) and runs[index].row == goal.row and runs[index].start <= goal.start:
            has_goal[root_of(groups, index)] = True
    kept = 0
    for index in range(len(runs)):
        if has_goal[root_of(groups, index)]:
            runs[kept], kept = runs[index], kept + 1
    return runs[:kept]


@inline
def _join_rows(runs: Array, groups: Array, first_of_row: Array, row: int, above: int, reach: int) -> None:
    candidate, end = first_of_row[above], first_of_row[above + 1]
    for index in range(first_of_row[row], first_of_row[row + 1]):
        while candidate < end and runs[candidate].stop + reach <= runs[index].start:
            candidate += 1
        for other in range(candidate, end):
            if runs[other].start >= runs[index].stop + reach:
                break
            groups[root_of(groups, index)] = root_of(groups, other)
