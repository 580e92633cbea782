"""Fit a stored grid into a field, piece by piece, so that no hazard and no gap disappears."""

from collections.abc import Callable

import numpy as np

from ...support.checks import MAX_SIDE
from .options import Options
from .survey import Floats, Integers

PIECE_CELLS = 2**21
MAX_BLOCK_ROWS = 1024
KEEP_ADVICE = 'pass keep="min" if low values are the dangerous ones, or keep="max" if high values are'


def target_shape(stored: tuple[int, int], options: Options) -> tuple[int, int]:
    """The shape of the field that a grid of shape `stored` becomes."""
    size = f"{stored[0]:,} x {stored[1]:,}"
    if min(stored) == 0:
        raise ValueError(f"its {size} grid has no cells")
    if options.shape is None:
        if max(stored) > MAX_SIDE:
            raise ValueError(
                f"its {size} grid is over the limit of {MAX_SIDE:,} cells a side; "
                "pass shape= and keep= to shrink it"
            )
        return stored
    rows, columns = options.shape
    if rows > stored[0] or columns > stored[1]:
        raise ValueError(f"shape={(rows, columns)} is larger than its {size} grid, which can only shrink")
    if (rows, columns) != stored and options.keep is None:
        raise ValueError(f"shrinking its {size} grid merges cells; {KEEP_ADVICE}")
    return rows, columns


def merger(keep: str | None) -> tuple[np.ufunc, float]:
    """The function that merges two cells, NaN winning, and the value that loses to every other."""
    return (np.minimum, np.inf) if keep == "min" else (np.maximum, -np.inf)


def owners(indices: Integers, stored: int, target: int) -> Integers:
    """Along one axis, the field's cell that holds the centre of each stored cell."""
    return (2 * indices + 1) * target // (2 * stored)


def fit_grid(
    read: Callable[[slice, slice], Floats],
    stored: tuple[int, int],
    options: Options,
    *,
    block_rows: int = 1,
    south_first: bool = False,
    east_first: bool = False,
) -> Floats:
    """Build the north-up field from `read(rows, columns)`, holding about `PIECE_CELLS` cells at a time.

    Pieces are a multiple of `block_rows` high, so that a tiled file is not decoded over and over.
    """
    shape = target_shape(stored, options)
    merge, loser = merger(options.keep)
    field = np.full(shape, loser)
    block_rows = min(block_rows, MAX_BLOCK_ROWS)
    height = block_rows * max(1, PIECE_CELLS // (block_rows * stored[1]))
    width = max(1, PIECE_CELLS // height)

    def runs(span: slice, axis: int, reverse: bool) -> tuple[Integers, Integers]:
        """The field's cells that a span falls in, and where in the span each begins."""
        indices = np.arange(span.start, span.stop)
        cells = owners(stored[axis] - 1 - indices if reverse else indices, stored[axis], shape[axis])
        starts = np.flatnonzero(np.diff(cells, prepend=-1))
        return cells[starts], starts

    for top in range(0, stored[0], height):
        rows = slice(top, min(top + height, stored[0]))
        field_rows, row_starts = runs(rows, 0, south_first)
        for left in range(0, stored[1], width):
            columns = slice(left, min(left + width, stored[1]))
            field_columns, column_starts = runs(columns, 1, east_first)
            piece = merge.reduceat(merge.reduceat(read(rows, columns), column_starts, axis=1), row_starts)
            cells = np.ix_(field_rows, field_columns)
            field[cells] = merge(field[cells], piece)
    return field
