"""Turn readings at (x, y) into a north-up grid: placed if they lie on one, interpolated if scattered."""

import numpy as np
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial import Delaunay, QhullError

from ...support.checks import MAX_SIDE
from .options import Floats, Integers, Options
from .shrinking import KEEP_ADVICE, merger, owners, target_shape

ROUNDING = 0.1  # how far, in cells, a rounded coordinate may lie from its grid line
CELLS_PER_POINT = 4
GAP_FACTOR = 4  # a triangle this many times longer than the median one spans unsurveyed ground


def grid_points(x: Floats, y: Floats, values: Floats, options: Options) -> Floats:
    """The field of readings `values`, with x growing eastwards and y northwards."""
    if np.ptp(x) == 0 or np.ptp(y) == 0:
        raise ValueError("its points lie on one line and cover no area")
    south, east = y.max() - y, x - x.min()
    rows, columns = _grid_lines(south), _grid_lines(east)
    if rows is not None and columns is not None and _mostly_adjacent(rows, columns):
        return _place(rows, columns, values, options)
    return _interpolate(np.column_stack([south, east]), values, options)


def _grid_lines(offsets: Floats) -> Integers | None:
    """Each offset's index on evenly spaced lines, some of which may be unused, or None if there are none."""
    gaps = np.diff(np.unique(offsets))
    gaps = gaps[gaps > 1e-7 * offsets.max()]  # smaller ones are floating-point noise
    step = gaps[gaps < 1.5 * gaps.min()].mean()
    position = offsets / offsets.max() * np.rint(gaps / step).sum()
    lines: Integers = np.rint(position).astype(np.int64)
    return lines if np.abs(position - lines).max() <= ROUNDING else None


def _mostly_adjacent(rows: Integers, columns: Integers) -> bool:
    """Tell a grid with gaps from scattered points whose coordinates were rounded, say to whole metres."""
    stride = columns.max() + 2
    cells = np.unique(rows * stride + columns)
    adjacent = [np.isin(cells + step, cells) for step in (-1, 1, -stride, stride)]
    return bool(np.any(adjacent, axis=0).mean() >= 0.75)


def _place(rows: Integers, columns: Integers, values: Floats, options: Options) -> Floats:
    stored = int(rows.max()) + 1, int(columns.max()) + 1
    shape = target_shape(stored, options)
    _, first, place = np.unique(rows * stored[1] + columns, return_index=True, return_inverse=True)
    if options.keep is None and not np.array_equal(values, values[first][place], equal_nan=True):
        raise ValueError(f"it has different readings for the same x and y; {KEEP_ADVICE}")
    cells = owners(rows, stored[0], shape[0]) * shape[1] + owners(columns, stored[1], shape[1])
    merge, loser = merger(options.keep)
    field = np.full(shape, loser)
    with np.errstate(invalid="ignore"):
        merge.at(field.reshape(-1), cells, values)
    needed = [np.bincount(owners(np.arange(old), old, new)) for old, new in zip(stored, shape, strict=True)]
    present = np.bincount(cells[first], minlength=field.size).reshape(shape)
    field[present < np.outer(*needed)] = np.nan
    return field


def _interpolate(places: Floats, values: Floats, options: Options) -> Floats:
    extent = places.max(axis=0)
    shape = np.array(options.shape or _square_cells(extent, len(values)), dtype=np.int64)
    if options.keep is None and shape.prod() < len(values):
        raise ValueError(f"{len(values):,} points must share {shape.prod():,} cells; {KEEP_ADVICE}")
    try:
        mesh = Delaunay(places)
    except QhullError as error:
        raise ValueError("its points lie on one line and cover no area") from error
    centres = np.indices(tuple(shape)).reshape(2, -1).T * extent / np.maximum(shape - 1, 1)
    field: Floats = LinearNDInterpolator(mesh, values)(centres)
    corners = places[mesh.simplices]
    longest_side = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
    field[longest_side[mesh.find_simplex(centres)] > GAP_FACTOR * np.median(longest_side)] = np.nan

    # Interpolation blunts a spike that lies between cell centres, so a cell with readings takes one of them.
    rows, columns = np.rint(places / extent * (shape - 1)).astype(np.int64).T
    if options.keep is None:
        danger = np.abs(values - np.nanmedian(values))
    else:
        danger = values if options.keep == "max" else -values
    worst_first = np.argsort(danger, kind="stable")[::-1]  # NaN sorts last, so it wins
    cells, first = np.unique((rows * shape[1] + columns)[worst_first], return_index=True)
    field[cells] = values[worst_first[first]]
    return field.reshape(shape)


def _square_cells(extent: Floats, points: int) -> tuple[int, int]:
    side = max(np.sqrt(extent.prod() / (CELLS_PER_POINT * points)), extent.max() / (MAX_SIDE - 1))
    rows, columns = np.maximum(np.rint(extent / side), 1) + 1
    return int(rows), int(columns)
