"""Where the belief about each cell is kept, and what it proves (18).

`known.cells` is shaped (layers, rows, planes, cols), so that a window's planes lie close in memory. A border
of walls round the grid lets any window be read without a check. A *place* is a cell's flat index there, and
a *strip* is LANES cells of a row, named by its first's place.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...support.arrays import Array, Record
from ..jit.compiling import inline
from ..jit.lanes import LANES, Lanes, bits_of, lane_numbers, load, store, where
from ..jit.scalars import item
from ..state import Knowledge

AT_LEAST = 0  # the highest lower bound so far; NaN at a wall, so that every comparison fails
AT_MOST = 1  # the lowest upper bound so far; NaN at a wall
MEAN = 2  # the precision-weighted mean of a cell's readings; an *estimate* is the planes from here on
WEIGHT = 3  # its precision, in readings of the noisiest sensor; 0 while unseen
PLANES = 4
LEAST_BORDER = 2  # observations look this far, whatever the sensors do


def with_border(grid: Array, radius: int) -> Array:
    """A float map inside NaN, wide enough for the strips of any window of this radius."""
    border = max(radius, LEAST_BORDER)
    return np.pad(grid, ((border, border), (border, border + LANES - 1)), constant_values=math.nan)


def blank_cells(walls: Array, radius: int, planes: int, real: Any) -> Array:
    """One layer before any reading."""
    unknown = with_border(np.where(walls, math.nan, math.inf), radius)
    cells = np.zeros((unknown.shape[0], planes, unknown.shape[1]), real)
    cells[:, AT_LEAST], cells[:, AT_MOST] = -unknown, unknown
    return cells


def plane_of(known: Knowledge, layer: int, plane: int) -> Array:
    """(H, W), on the belief's own memory."""
    (height, width), border = grid_of(known), border_of(known)
    return known.cells[layer, border : border + height, plane, border : border + width]


@inline
def grid_of(known: Knowledge) -> tuple[int, int]:
    return known.walls.shape[0], known.walls.shape[1]


@inline
def border_of(known: Knowledge) -> int:
    return (known.cells.shape[1] - known.walls.shape[0]) >> 1


@inline
def safety_layer(known: Knowledge) -> int:
    """The layer on which safety is judged: the hazard's if there is one, or else the field's."""
    return known.cells.shape[0] - 1


@inline
def row_length(known: Knowledge) -> int:
    """From a place to the one south of it."""
    return known.cells.shape[2] * known.cells.shape[3]


@inline
def place_of(known: Knowledge, layer: int, row: int, col: int) -> int:
    border = border_of(known)
    return (layer * known.cells.shape[1] + row + border) * row_length(known) + col + border


@inline
def value_at(known: Knowledge, plane: int, place: int) -> float:
    return np.float64(item(known.cells, place + plane * known.cells.shape[3]))


@inline
def strip(known: Knowledge, plane: int, place: int) -> Lanes:
    return load(known.cells, place + plane * known.cells.shape[3])


@inline
def put_strip(known: Knowledge, plane: int, place: int, values: Lanes) -> None:
    store(known.cells, place + plane * known.cells.shape[3], values)


@inline
def is_heard(agent: Record, step: int) -> bool:
    """Did the readings that an agent took at this step, the latest, reach the belief?"""
    return bool(agent.heard >= step)


@inline
def keep_best_bounds(known: Knowledge, place: int, lower: Lanes, upper: Lanes) -> None:
    """A bound of NaN changes nothing."""
    at_least, at_most = strip(known, AT_LEAST, place), strip(known, AT_MOST, place)
    put_strip(known, AT_LEAST, place, where(lower > at_least, lower, at_least))
    put_strip(known, AT_MOST, place, where(upper < at_most, upper, at_most))


class Limit(NamedTuple):
    """What an agent asks of a cell. As a value apart from the agent's record, it stays in registers."""

    sign: float
    limit: float
    proving: int  # the plane whose bound can prove a cell safe
    start: int  # the place of the cell that is taken on trust


@inline
def limit_of(known: Knowledge, agent: Record) -> Limit:
    start = place_of(known, safety_layer(known), agent.start_row, agent.start_col)
    return Limit(agent.sign, agent.limit, AT_LEAST if agent.sign > 0 else AT_MOST, start)


@inline
def end_trust(known: Knowledge, agent: Record) -> None:
    """From now on the agent's start needs a proof like any other cell."""
    agent.start_row = -1 - border_of(known)


@inline
def certified(known: Knowledge, limit: Limit, place: int) -> Lanes:
    """Along a strip of the safety layer: the agent's start, and where a bound has shown it to be safe."""
    proved = limit.sign * strip(known, limit.proving, place) >= limit.limit
    return proved | (lane_numbers() == limit.start - place)


@inline
def may_be_safe(known: Knowledge, limit: Limit, place: int) -> Lanes:
    """Along a strip of the safety layer: where no bound has shown it to be unsafe. Never at a wall."""
    return limit.sign * strip(known, AT_LEAST + AT_MOST - limit.proving, place) >= limit.limit


@inline
def certified_near(known: Knowledge, agent: Record, row: int, col: int) -> bool:
    """Is this cell certified? It may lie in the border."""
    place = place_of(known, safety_layer(known), row, col)
    return bool(bits_of(certified(known, limit_of(known, agent), place)) & 1)


@inline
def is_open(known: Knowledge, row: int, col: int) -> bool:
    """Is this on the grid, and no wall?"""
    height, width = grid_of(known)
    return 0 <= row < height and 0 <= col < width and not item(known.walls, row * width + col)


@inline
def cell_of(known: Knowledge, agent: Record) -> int:
    """The flat cell on which an agent stands."""
    return int(agent.row * known.walls.shape[1] + agent.col)


@inline
def span(centre: int, radius: int, size: int) -> range:
    """The rows or columns within `radius` of `centre` that lie on the grid."""
    return range(max(centre - radius, 0), min(centre + radius + 1, size))
