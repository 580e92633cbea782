"""Whether nameless columns of numbers could be points and not a grid. If so the caller is asked."""

import numpy as np

from ...support.arrays import Array
from .survey import Floats

MAX_POINT_COLUMNS = 16
NARROW = 6  # a long table of so few columns is more often a log than a map
SAMPLE_ROWS = 1000


def unclear_layout(width: int) -> ValueError:
    return ValueError(
        f'its {width} columns could be a grid or x, y, value rows; pass layout="grid" or layout="points"'
    )


def could_be_points(table: Array) -> bool:
    """Whether it is long and narrow, or has two neighbouring columns that look like coordinates."""
    length, width = table.shape
    if length < 4 or not 3 <= width <= MAX_POINT_COLUMNS or table.dtype.kind not in "iuf":
        return False
    if width == 3 or (width <= NARROW and length >= 4 * width):
        return True
    columns = np.array(table[:SAMPLE_ROWS], dtype=np.float64).T
    columns[np.isinf(columns)] = np.nan
    return any(
        _walk_a_lattice(*columns[at : at + 2]) or _stand_apart(*columns[at : at + 3])
        for at in range(min(3, width - 2))  # a number or a time may come first
    )


def _walk_a_lattice(first: Floats, second: Floats) -> bool:
    """Whether the pairs visit most places of a lattice, each once and line by line."""
    lines = len(set(first)), len(set(second))
    once_each = len(set(zip(first, second, strict=True))) == len(first)
    in_order = any((steps >= 0).all() or (steps <= 0).all() for steps in np.diff([first, second]))
    return min(lines) > 1 and lines[0] * lines[1] <= 1.5 * len(first) and once_each and in_order


def _stand_apart(first: Floats, second: Floats, third: Floats) -> bool:
    """Whether two columns vary little beside the leap between them, and no steep slope explains that."""
    spans = np.ptp([first, second], axis=1)
    leap, next_leap = second[0] - first[0], third[0] - second[0]
    return bool(spans.min() > 0 and 10 * spans.max() < abs(leap) and not 0.5 < next_leap / leap < 2)
