"""Source labels: which peak each cell belongs to."""

import math

import numpy as np

from ..support.arrays import Array
from .compiling import inline, kernel


@inline
def root_of(parents: Array, item: int) -> int:
    """Follow `parents` to an item that is its own, and shorten the way for next time."""
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel
def label_cells(field: Array, labels: Array) -> None:
    """The paper's objective: each cell is its own source."""
    height, width = field.shape
    for row in range(height):
        for col in range(width):
            labels[row, col] = -1 if math.isnan(field[row, col]) else row * width + col


@kernel
def label_sources(field: Array, min_prominence: float, labels: Array) -> None:
    """Label each cell with the peak that it climbs to, counting from 0; NaN cells get -1.

    A peak that stands less than `min_prominence` above a saddle joins the source across that saddle.
    """
    height, width = field.shape
    stride = width + 2
    # A border of -inf, which stands for walls too, spares every check on a neighbour.
    heights = np.full((height + 2) * stride, -math.inf)
    for row in range(height):
        for col in range(width):
            value = field[row, col]
            heights[(row + 1) * stride + col + 1] = -math.inf if math.isnan(value) else value
    uphill = _steepest_ways(heights, stride)
    summits = _join_plateaus(heights, stride, uphill)
    for cell in range(len(uphill)):
        uphill[cell] = root_of(uphill, cell)
    if len(summits) > 1:
        _join_low_peaks(heights, stride, uphill, summits, min_prominence)

    numbers, count = np.full(len(uphill), -1, np.int32), 0
    for summit in summits:
        if uphill[summit] == summit:
            numbers[summit], count = count, count + 1
    for summit in summits:
        numbers[summit] = numbers[root_of(uphill, summit)]
    for row in range(height):
        for col in range(width):
            labels[row, col] = numbers[uphill[(row + 1) * stride + col + 1]]


@kernel
def _steepest_ways(heights: Array, stride: int) -> Array:
    """Each cell's highest neighbour, or itself if none is higher."""
    uphill = np.empty(len(heights), np.uint32)
    for cell in range(len(uphill)):
        uphill[cell] = cell
    count = len(heights) - 2 * stride - 2
    north, level, south, ways = heights, heights[stride:], heights[2 * stride :], uphill[stride + 1 :]
    for cell in range(count):  # no branch and no negative index, so that it vectorises
        best, offset = level[cell + 1], 0
        for side in range(3):
            best, offset = _higher(best, offset, north[cell + side], side - 1 - stride)
        best, offset = _higher(best, offset, level[cell], -1)
        best, offset = _higher(best, offset, level[cell + 2], 1)
        for side in range(3):
            best, offset = _higher(best, offset, south[cell + side], side - 1 + stride)
        ways[cell] = cell + stride + 1 + (offset if level[cell + 1] > -math.inf else 0)
    return uphill


@inline
def _higher(best: float, offset: int, other: float, other_offset: int) -> tuple[float, int]:
    return (other if other > best else best), (other_offset if other > best else offset)


@inline
def _earlier_neighbour(cell: int, stride: int, which: int) -> int:
    """One of the four neighbours that come before `cell`, so that each pair is met once."""
    return cell - 1 if which == 3 else cell - stride - 1 + which


@kernel
def _join_plateaus(heights: Array, stride: int, uphill: Array) -> Array:
    """Join neighbouring cells that have nothing higher beside them. Returns all such cells."""
    summits, count = np.empty(len(heights), np.int64), 0
    is_summit = np.zeros(len(heights), np.bool_)
    for cell in range(len(heights)):
        if uphill[cell] == cell and heights[cell] > -math.inf:
            summits[count], is_summit[cell], count = cell, True, count + 1
    for cell in summits[:count]:
        for which in range(4):
            other = _earlier_neighbour(cell, stride, which)
            if is_summit[other]:
                uphill[root_of(uphill, cell)] = root_of(uphill, other)
    return summits[:count]


@kernel
def _join_low_peaks(
    heights: Array, stride: int, summit_of: Array, summits: Array, min_prominence: float
) -> None:
    """Take the saddles from highest to lowest, and join each low summit to the source across."""
    pairs, depths, count = np.empty((4 * len(heights), 2), np.int64), np.empty(4 * len(heights)), 0
    lowest = math.inf
    for summit in summits:
        lowest = min(lowest, heights[summit])
    for cell in range(stride + 1, len(heights) - stride - 1):
        if lowest - heights[np.uint64(cell)] > min_prominence:
            continue
        for which in range(4):
            other = _earlier_neighbour(cell, stride, which)
            if summit_of[np.uint64(other)] != summit_of[np.uint64(cell)]:
                saddle = min(heights[cell], heights[other])
                # Summits only rise as groups join, so a saddle that is too deep now stays so.
                if _is_shallow(heights, summit_of[cell], summit_of[other], saddle, min_prominence):
                    pairs[count, 0], pairs[count, 1], depths[count] = (
                        summit_of[cell],
                        summit_of[other],
                        -saddle,
                    )
                    count += 1
    for pair in np.argsort(depths[:count], kind="mergesort"):
        one, two = root_of(summit_of, pairs[pair, 0]), root_of(summit_of, pairs[pair, 1])
        if _is_shallow(heights, one, two, -depths[pair], min_prominence):
            low, high = (one, two) if heights[one] < heights[two] else (two, one)
            summit_of[low] = high


@inline
def _is_shallow(heights: Array, one: int, two: int, saddle: float, min_prominence: float) -> bool:
    rise = min(heights[one], heights[two]) - saddle
    return bool(rise < min_prominence or rise == 0)
