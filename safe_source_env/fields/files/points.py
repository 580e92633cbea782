"""Turn readings at (x, y) into a north-up grid: placed if they lie on one, interpolated if scattered."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial import Delaunay, QhullError

from ...support.checks import MAX_SIDE
from .markers import Cleaner
from .options import Options
from .shrinking import KEEP_ADVICE, merger, owners, target_shape
from .strays import first_stray
from .survey import ROUNDING, Floats, Footprint, Integers, Survey

CELLS_PER_POINT = 4
GAP_FACTOR = 4  # a triangle this many times longer than the median one spans unsurveyed ground
ONE_LINE = "its points lie on one line and cover no area"


def read_points(
    x: Floats,
    y: Floats,
    stored: Floats,
    options: Options,
    *,
    place: Callable[[int], str],
    degrees: bool = False,
) -> Survey:
    """The field of the readings `stored`. `place` names a row, and `degrees` says that x is a longitude."""
    options.forbid("time", kind="points; filter them in a DataFrame and load that")
    if (unplaced := ~(np.isfinite(x) & np.isfinite(y))).any():
        raise ValueError(f"{place(int(unplaced.argmax()))} lacks its x or y")
    cleaner = Cleaner(options)
    values = cleaner.readings(stored)
    cleaner.refuse_undeclared_marker()
    if np.isnan(values).all():
        raise ValueError("its value column has no data")
    degrees = degrees and np.abs(y).max() <= 90
    if degrees:
        x = _unbroken(x)
    if (stray := first_stray(x, y, degrees=degrees)) is not None:
        raise ValueError(
            f"{place(stray)} lies far from the rest, at x={x[stray]:.10g}, y={y[stray]:.10g}, "
            "as when a receiver has no fix; delete such rows, or filter them in a DataFrame and load that"
        )
    if np.ptp(x) == 0 or np.ptp(y) == 0:
        raise ValueError(ONE_LINE)
    rows, columns = _grid_lines(y.max() - y), _grid_lines(x - x.min())
    if rows is not None and columns is not None and _mostly_adjacent(rows, columns):
        lattice = int(rows.max()) + 1, int(columns.max()) + 1
        return Survey(_place(rows, columns, lattice, values, options), Footprint.around(x, y, lattice))
    x_unit = np.cos(np.radians(y.mean())) if degrees else 1.0  # degrees of longitude are the shorter ones
    return _interpolate(x, y, x_unit, values, options)


def _unbroken(longitudes: Floats) -> Floats:
    """Longitudes that do not jump by 360 where a survey crosses the date line or Greenwich."""
    turns = longitudes, longitudes % 360, (longitudes + 180) % 360 - 180
    return next((turn for turn in turns if np.ptp(turn) < 180), longitudes)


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


def _place(
    rows: Integers, columns: Integers, stored: tuple[int, int], values: Floats, options: Options
) -> Floats:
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


def _interpolate(x: Floats, y: Floats, x_unit: float, values: Floats, options: Options) -> Survey:
    places = np.column_stack([y.max() - y, (x - x.min()) * x_unit])
    extent = places.max(axis=0)
    shape = options.shape or _square_cells(extent, len(values))
    if options.keep is None and (size := shape[0] * shape[1]) < len(values):
        raise ValueError(f"{len(values):,} points must share {size:,} cells; {KEEP_ADVICE}")
    try:
        mesh = Delaunay(places)
    except QhullError as error:
        raise ValueError(ONE_LINE) from error
    centres = np.indices(shape).reshape(2, -1).T * extent / np.maximum(np.subtract(shape, 1), 1)
    field: Floats = LinearNDInterpolator(mesh, values)(centres)
    corners = places[mesh.simplices]
    longest_side = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
    field[longest_side[mesh.find_simplex(centres)] > GAP_FACTOR * np.median(longest_side)] = np.nan

    # Interpolation blunts a spike that lies between cell centres, so a cell with readings takes one of them.
    footprint = Footprint.around(x, y, shape)
    rows, columns = footprint.divided(shape).cells(np.column_stack([x, y])).T
    if options.keep is None:
        danger = np.abs(values - np.nanmedian(values))
    else:
        danger = values if options.keep == "max" else -values
    worst_first = np.argsort(danger, kind="stable")[::-1]  # NaN sorts last, so it wins
    cells, first = np.unique((rows * shape[1] + columns)[worst_first], return_index=True)
    field[cells] = values[worst_first[first]]
    return Survey(field.reshape(shape), footprint)


def _square_cells(extent: Floats, points: int) -> tuple[int, int]:
    side = max(np.sqrt(extent.prod() / (CELLS_PER_POINT * points)), extent.max() / (MAX_SIDE - 1))
    rows, columns = np.maximum(np.rint(extent / side), 1) + 1
    return int(rows), int(columns)
