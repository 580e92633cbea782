"""A coarse map of how much is unseen, and of how much value was seen, in each part of the grid."""

import numpy as np

from ..support.arrays import Array
from .compiling import inline
from .state import FIELD, Knowledge

BLOCK = 4  # cells between the centres of two regions
REGION_BORDER = 4  # regions beyond each edge, so that an agent can look out without a check
UNSEEN, MASS = 0, 1  # a region's unseen cells, and the sum of the first readings of the others over scale
PER_CELL = 7 / 1024  # a region is 3 x 3 blocks, so a full one reads 0.98; float32 adds such numbers exactly
_MASS_STEPS = 256


def blank_regions(walls: Array) -> Array:
    """The regions before any reading."""
    rows, cols = (-(-size // BLOCK) + 2 * REGION_BORDER for size in walls.shape)
    lead = (REGION_BORDER + 1) * BLOCK
    unseen = np.zeros(((rows + 2) * BLOCK, (cols + 2) * BLOCK), np.int16)
    unseen[lead : lead + walls.shape[0], lead : lead + walls.shape[1]] = ~walls
    blocks = unseen.reshape(rows + 2, BLOCK, cols + 2, BLOCK).sum(axis=(1, 3))
    regions = np.zeros((rows, cols, 2), np.float32)
    regions[..., UNSEEN] = PER_CELL * np.lib.stride_tricks.sliding_window_view(blocks, (3, 3)).sum(
        axis=(2, 3)
    )
    return regions.reshape(rows, 2 * cols)


@inline
def clip(value: float, low: float, high: float) -> float:
    value = value if value > low else low
    return value if value < high else high


@inline
def count_as_seen(known: Knowledge, row: int, col: int, reading: float) -> None:
    team = known.team[0]
    steps = int(_MASS_STEPS * clip((reading - team.background) / team.scale[FIELD], 0.0, 1.0))
    mass = np.float32(steps * (PER_CELL / _MASS_STEPS))
    top, left = block_of(row) + REGION_BORDER - 1, block_of(col) + REGION_BORDER - 1
    for down in range(3):
        for across in range(3):
            known.regions[top + down, 2 * (left + across) + UNSEEN] -= np.float32(PER_CELL)
            known.regions[top + down, 2 * (left + across) + MASS] += mass


@inline
def block_of(index: int) -> int:
    """Of a row or column. The mask shows the compiler that no index made from it is negative."""
    return (index & 0xFFFF) // BLOCK
