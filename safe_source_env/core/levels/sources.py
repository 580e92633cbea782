"""Source labels: which peak each cell belongs to."""

import math
from typing import Any

import numpy as np

from ...support.arrays import Array, record
from ..jit.compiling import inline, kernel
from ..jit.lanes import LANES, Lanes, bits_of, lane_numbers, load, store, where
from ..jit.scalars import item, lowest_bit, signed

_SADDLE = record(("height", "f8"), ("order", "i8"), ("one", "u4"), ("two", "u4"))  # between two summits


@inline
def root_of(parents: Array, child: Any) -> Any:
    """Follow `parents` to an item that is its own, and shorten the way for next time."""
    place = np.uint64(child)
    while parents[place] != place:
        parents[place] = item(parents, parents[place])
        place = np.uint64(parents[place])
    return np.int64(place)


@kernel
def label_cells(field: Array, labels: Array) -> Array:
    """The paper's objective: each cell is its own source. Returns the labels, flat."""
    height, width = field.shape
    cells = np.empty(field.size, np.int32)
    for row in range(height):
        for col in range(width):
            labels[row, col] = -1 if math.isnan(field[row, col]) else row * width + col
            cells[row * width + col] = labels[row, col]
    return cells


@kernel
def label_sources(field: Array, min_prominence: float, labels: Array) -> Array:
    """Label each cell with the peak that it climbs to, counting from 0; NaN cells get -1.

    A peak that stands less than `min_prominence` above a saddle joins the source across that saddle.
    Returns each source's highest cell, flat; the first, if several are.
    """
    height, width = field.shape
    stride = width + 2
    heights = _bordered(field)
    uphill, summits = np.empty(len(heights), np.uint32), np.empty(field.size, np.uint32)
    summits = summits[: _climb(heights, stride, uphill, summits)]
    _join_plateaus(stride, uphill, summits)
    for cell in range(len(uphill)):  # this shortens the ways that lead north, and the next loop the rest
        uphill[cell] = item(uphill, uphill[cell])
    for cell in range(len(uphill) - 1, -1, -1):
        uphill[np.uint64(cell)] = root_of(uphill, item(uphill, item(uphill, cell)))
    if len(summits) > 1:
        _join_low_peaks(heights, stride, uphill, summits, min_prominence)

    numbers, count = np.empty(len(uphill), np.int32), 0
    for cell in range(len(numbers)):
        numbers[cell] = -1
    for summit in summits:
        if uphill[summit] == summit:
            numbers[summit], count = count, count + 1
    highest = np.empty(count, np.int32)
    for source in range(count):
        highest[source] = 0  # on the border
    for summit in summits:
        source = numbers[summit] = numbers[root_of(uphill, summit)]
        highest[source] = summit if heights[summit] > heights[highest[source]] else highest[source]
    for source in range(count):
        highest[source] = (highest[source] // stride - 1) * width + highest[source] % stride - 1
    for row in range(height):
        for col in range(width):
            labels[row, col] = item(numbers, item(uphill, (row + 1) * stride + col + 1))
    return highest


@kernel
def _bordered(field: Array) -> Array:
    """Flat, inside a border of -inf, which stands for walls too and spares every check on a neighbour."""
    height, width = field.shape
    heights = np.empty((height + 2) * (width + 2) + LANES)
    for cell in range(len(heights)):
        heights[cell] = -math.inf
    for row in range(height):
        line = heights[(row + 1) * (width + 2) + 1 :]
        for col in range(width):
            line[col] = field[row, col] if field[row, col] > -math.inf else -math.inf
    return heights


@inline
def _inner_strips(heights: Array, stride: int) -> range:
    return range(stride + 1, len(heights) - LANES - stride - 1, LANES)


@inline
def _climb(heights: Array, stride: int, uphill: Array, summits: Array) -> int:
    """Find each cell's highest neighbour, or itself if none is higher. Lists the latter; returns how many."""
    count = 0
    for cell in range(len(uphill)):
        uphill[cell] = cell
    for start in _inner_strips(heights, stride):
        cells, best = lane_numbers() + start, load(heights, start)
        ways, is_open = cells, best > -math.inf
        for down in range(-1, 2):
            for across in range(-1, 2):
                if down or across:
                    other = load(heights, start + down * stride + across)
                    ways = where(other > best, cells + np.uint32((down * stride + across) & 0xFFFFFFFF), ways)
                    best = where(other > best, other, best)
        store(uphill, start, where(is_open, ways, cells))
        count = _list_bits(bits_of(is_open & (ways == cells)), start, summits, count)
    return count


@inline
def _list_bits(bits: int, start: int, cells: Array, count: int) -> int:
    """Add the marked cells of a strip to the `count` that are listed."""
    while bits:
        cells[count], count, bits = start + lowest_bit(bits), count + 1, bits & (bits - 1)
    return count


@inline
def _earlier_neighbour(cell: int, stride: int, which: int) -> int:
    """One of the four neighbours that come before `cell`, so that each pair is met once."""
    return cell - 1 if which == 3 else cell - stride - 1 + which


@kernel
def _join_plateaus(stride: int, uphill: Array, summits: Array) -> None:
    """Join neighbouring cells that have nothing higher beside them."""
    is_summit = np.empty(len(uphill), np.bool_)
    for cell in range(len(is_summit)):
        is_summit[cell] = False
    for summit in summits:
        cell, is_summit[summit] = signed(summit), True
        for which in range(4):
            other = _earlier_neighbour(cell, stride, which)
            if is_summit[other]:
                uphill[root_of(uphill, cell)] = root_of(uphill, other)


@kernel
def _join_low_peaks(
    heights: Array, stride: int, summit_of: Array, summits: Array, min_prominence: float
) -> None:
    """Take the saddles from highest to lowest, and join each low summit to the source across."""
    lowest, count, cells = math.inf, 0, np.empty(len(heights), np.uint32)
    for summit in summits:
        lowest = heights[summit] if heights[summit] < lowest else lowest
    for start in _inner_strips(heights, stride):
        bits = bits_of(
            _on_divide(summit_of, start, stride) & (lowest - load(heights, start) <= min_prominence)
        )
        count = _list_bits(bits, start, cells, count)
    cells, saddles, count = cells[:count], np.empty(4 * count + 1, _SADDLE), 0
    for cell in cells:
        for which in range(4):
            other, saddle = _earlier_neighbour(signed(cell), stride, which), saddles[count]
            saddle.one, saddle.two, saddle.order = item(summit_of, cell), item(summit_of, other), count
            saddle.height = _lower(heights, cell, other)
            # Summits only rise as groups join, so a saddle that is too deep now stays so.
            count += _is_shallow(heights, saddle.one, saddle.two, saddle.height, min_prominence)
    for place in range(count // 2 - 1, -1, -1):
        _sink(saddles, place, count)
    for left in range(count - 1, -1, -1):
        one, two = root_of(summit_of, saddles[0].one), root_of(summit_of, saddles[0].two)
        if _is_shallow(heights, one, two, saddles[0].height, min_prominence):
            low, high = (one, two) if heights[one] < heights[two] else (two, one)
            summit_of[low] = high
        saddles[0] = saddles[left]
        _sink(saddles, 0, left)


@inline
def _on_divide(summit_of: Array, start: int, stride: int) -> Lanes:
    """Which cells of a strip have an earlier neighbour that climbs to another summit."""
    own = load(summit_of, start)
    same = own == load(summit_of, start - 1)
    for which in range(3):
        same = same & (own == load(summit_of, _earlier_neighbour(start, stride, which)))
    return ~same


@inline
def _lower(heights: Array, one: Any, two: Any) -> float:
    return float(item(heights, two) if item(heights, two) < item(heights, one) else item(heights, one))


@inline
def _is_shallow(heights: Array, one: int, two: int, saddle: float, min_prominence: float) -> bool:
    rise = _lower(heights, one, two) - saddle
    return bool((one != two) & ((rise < min_prominence) | (rise == 0)))


@inline
def _sink(saddles: Array, place: int, count: int) -> None:
    """Restore a heap of `count` saddles, with the highest and earliest on top. Those after it are spare."""
    saddles[count] = saddles[place]
    while 2 * place + 1 < count:
        child = 2 * place + 1
        child += child + 1 < count and _comes_before(saddles, child + 1, child)
        if not _comes_before(saddles, child, count):
            break
        saddles[place], place = saddles[child], child
    saddles[place] = saddles[count]


@inline
def _comes_before(saddles: Array, first: int, second: int) -> bool:
    one, two = saddles[np.uint64(first)], saddles[np.uint64(second)]
    return bool((one.height > two.height) | ((one.height == two.height) & (one.order < two.order)))
