"""Which safe cells are connected to a goal, in hops of a given reach (Assumption 3)."""

import numpy as np

from ...support.arrays import Array, record
from ..jit.compiling import inline, kernel
from ..jit.lanes import LANES, bits_of, load
from ..jit.scalars import lowest_bit
from ..scoring import is_safe
from .sources import root_of

RUN = record(("row", "i4"), ("start", "i4"), ("stop", "i4"))
_WORD = 56  # cells that are looked at together, as the bits of one positive integer


@kernel
def runs_above(grid: Array, b: float, limit: float) -> Array:
    """The horizontal runs of cells with b * grid >= limit, in reading order. `grid` is a bundle's."""
    height, width = grid.shape
    runs, count = np.empty(height * (width // 2 + 1), RUN), 0
    for row in range(height):
        inside = 0
        for first in range(0, width + 1, _WORD):
            bits = 0
            for col in range(first, min(first + _WORD, width), LANES):
                bits |= bits_of(is_safe(load(grid, row * width + col), b, limit)) << (col - first)
            bits &= (1 << min(width - first, _WORD)) - 1
            edges = (bits ^ (bits << 1 | inside)) & (2**_WORD - 1)
            while edges:
                run, col = runs[np.uint64(count)], first + lowest_bit(edges)
                run.row, run.start, run.stop = row, run.start if inside else col, col
                count, inside, edges = count + inside, 1 - inside, edges & (edges - 1)
    return runs[:count]


@kernel
def connected_to(runs: Array, goals: Array, reach: int) -> Array:
    """Those of `runs` from which hops along them lead to a goal. Goals are runs of one cell.

    A hop goes at most `reach` rows and columns. The result overwrites `runs`.
    """
    groups, has_goal = np.empty(len(runs), np.uint32), np.empty(len(runs), np.bool_)
    for index in range(len(runs)):
        groups[index], has_goal[index] = index, False
    for rows_up in range(reach + 1):
        _join_rows(runs, groups, rows_up, reach)
    index = 0
    for goal in goals:
        while index < len(runs) and _key(runs[index].row, runs[index].stop) <= _key(goal.row, goal.start):
            index += 1
        if index < len(runs) and runs[index].row == goal.row and runs[index].start <= goal.start:
            has_goal[root_of(groups, index)] = True
    kept = 0
    for index in range(len(runs)):
        runs[np.uint64(kept)] = runs[index]
        kept += has_goal[np.uint64(root_of(groups, index))]
    return runs[:kept]


@inline
def _key(row: int, col: int) -> int:
    """It puts cells in reading order, even those a little off the grid."""
    return (row << 16) + col


@inline
def _join_rows(runs: Array, groups: Array, rows_up: int, reach: int) -> None:
    """Join each run to those within reach that lie `rows_up` rows above it."""
    candidate = 0
    for index in range(len(runs) if rows_up or reach > 1 else 0):
        run = runs[index]
        first, last = _key(run.row - rows_up, run.start - reach), _key(run.row - rows_up, run.stop + reach)
        while _key(runs[np.uint64(candidate)].row, runs[np.uint64(candidate)].stop) <= first:
            candidate += 1
        for other in range(candidate, index):
            if _key(runs[np.uint64(other)].row, runs[np.uint64(other)].start) >= last:
                break
            groups[np.uint64(root_of(groups, index))] = root_of(groups, other)
