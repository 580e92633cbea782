"""A coarse map of how much is unseen, and of how much value was seen, in each part of the grid."""

import numpy as np

from ...support.arrays import Array
from ..jit.compiling import inline
from ..jit.lanes import LANES, clip, load, multiply_add, store
from ..state import FIELD, Knowledge

BLOCK = 4  # cells between the centres of two regions
REGION_BORDER = 4  # regions beyond each edge, so that an agent can look out without a check
UNSEEN, MASS = 0, 1  # a region's unseen cells, and the sum of the first readings of the others over scale
PER_CELL = 7 / 1024  # a region is 3 x 3 blocks, so a full one reads 0.98; float32 adds such numbers exactly
_MASS_STEPS = 256
# What a newly seen cell, and each step of its mass, adds to three regions in a row.
_CHANGES = np.array([[-PER_CELL, 0] * 3 + [0, 0], [0, PER_CELL / _MASS_STEPS] * 3 + [0, 0]], np.float32)


def regions_of(unseen: Array, heights: Array | float = 0.0) -> Array:
    """From maps of the cells still to be seen, and of the others' values over scale."""
    rows, cols = (-(-size // BLOCK) + 2 * REGION_BORDER for size in unseen.shape)
    lead = (REGION_BORDER + 1) * BLOCK
    cells = np.zeros(((rows + 2) * BLOCK, (cols + 2) * BLOCK, 2), np.float32)
    grid = cells[lead : lead + unseen.shape[0], lead : lead + unseen.shape[1]]
    grid[..., UNSEEN], grid[..., MASS] = unseen, heights
    blocks = sum(cells[down::BLOCK, across::BLOCK] for down, across in np.ndindex(BLOCK, BLOCK))
    sums: Array = np.lib.stride_tricks.sliding_window_view(blocks, (3, 3), axis=(0, 1)).sum(axis=(3, 4))
    return np.float32(PER_CELL) * sums.reshape(rows, 2 * cols)


@inline
def count_as_seen(known: Knowledge, row: int, col: int, reading: float) -> None:
    height = (reading - known.team.background) * known.team.per_scale[FIELD]
    change = multiply_add(load(_CHANGES, LANES), int(_MASS_STEPS * clip(height, 0.0, 1.0)), load(_CHANGES, 0))
    for down in range(3):
        start = region_of(known, row, col, down - 1, -1)
        store(known.regions, start, load(known.regions, start) + change)


@inline
def region_of(known: Knowledge, row: int, col: int, down: int, across: int) -> int:
    """The flat index of a region, some blocks away from that round a cell."""
    top, left = row // BLOCK + REGION_BORDER, col // BLOCK + REGION_BORDER
    return (top + down) * known.regions.shape[1] + 2 * (left + across)
