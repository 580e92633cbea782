"""Whether a field keeps to what the rules declare of it: its slope, and rates that can be counted."""

import math

import numpy as np

from ...support.arrays import Array
from ..belief.cells import safety_layer, span
from ..belief.spreading import SLACK, adjoins
from ..jit.compiling import Entry, kernel
from ..jit.scalars import item
from ..sensors.counts import MOST_RATE
from ..state import Knowledge, World

BROKEN = (
    "a generated field breaks what the rules declare: it is steeper than slope or log_slope allows, "
    "or has a rate that cannot be counted"
)
_ROUNDING = 2.0**-51


@Entry
def breaks_rules(known: Knowledge, world: World) -> int:
    team, logarithmic = known.team, known.team.ratio[0] > 1
    for cell in range(world.fields.size * team.counts):
        if item(world.fields, cell) < 0 or item(world.fields, cell) > MOST_RATE:
            return 1
    if not team.spreads:
        return 0
    slope, _, _ = steepest(world.fields[safety_layer(known)], known.walls, logarithmic)
    return int(slope * (1 + SLACK / 2) > (math.log(team.ratio[0]) if logarithmic else team.rise[0]))


@kernel
def steepest(field: Array, walls: Array, logarithmic: bool) -> tuple[float, int, int]:
    """The largest slope between neighbours, of a field or of its logarithm, and a cell where it is found."""
    (height, width), values, found = field.shape, np.empty(field.shape), (0.0, 0, 0)
    for row in range(height):
        for col in range(width):
            if logarithmic and field[row, col] <= 0 and not walls[row, col]:
                return math.inf, row, col
            value = values[row, col] = math.log(field[row, col]) if logarithmic else field[row, col]
            for near_row in range(max(row - 1, 0), row + 1):
                for near_col in span(col, 1, width if near_row < row else col):
                    down, across = near_row - row, near_col - col
                    change = abs(values[near_row, near_col] - value) - _ROUNDING * abs(value)
                    slope = change / math.sqrt(down * down + across * across)
                    if slope > found[0] and not walls[near_row, near_col] and not walls[row, col]:
                        found = (slope, row, col) if adjoins(walls, row, col, down, across) else found
    return found
