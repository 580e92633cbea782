"""A sum of Gaussian kernels (36), and passes between them."""

import dataclasses
import math
from typing import Any

import numpy as np

from ...core.belief.cells import span
from ...core.jit.compiling import Entry, inline, kernel
from ...core.jit.lanes import LANES, load, store
from ...core.jit.scalars import item, set_item
from ...core.randomness import below, uniform
from ...support import checks
from ...support.arrays import Array, Record, record
from .base import Generator

CELLS_PER_UNIT = 49 / 3  # the paper's 50 points run from -1.5 to 1.5
BELL = record(*((name, "f8") for name in ("row", "col", "top", "tall", "wide")))
_TRIES_PER_CENTRE = 100
_SCATTER_BUDGET = 7200  # fresh starts times count², which is about what one costs
_KERNEL_REACH = 12  # widths; a kernel is below 1e-31 of its height beyond


@Entry
def _paint(brush: Record, canvas: Array, stream: Array, fields: Array, layer: int, frame: int) -> bool:
    field, (_, height, width) = fields[layer], fields.shape
    centres, bells = np.empty((2, brush.count)), np.empty(brush.count, BELL)
    if not scatter(brush, height, width, stream, centres):
        return False
    for index, bell in enumerate(bells):
        bell.row, bell.col = centres[0, index], centres[1, index]
        draw_shape(brush, stream, bell)
    sum_bells(bells, field)
    if brush.pass_height > 0:
        _paint_passes(brush, centres, stream, np.empty(width), field)
    return True


@inline
def draw_shape(brush: Record, stream: Array, bell: Record) -> None:
    bell.top = uniform(stream, brush.heights[0], brush.heights[1])
    bell.tall = uniform(stream, brush.widths[0], brush.widths[1])
    bell.wide = uniform(stream, brush.widths[0], brush.widths[1])


@kernel
def sum_bells(bells: Array, field: Array) -> None:
    """A row at a time, so that it stays in the cache."""
    height, width = field.shape
    profiles = np.empty((len(bells), width))
    for index, bell in enumerate(bells):
        for col in span(int(bell.col), _reach(bell.wide), width):
            profiles[index, col] = _bell(col - bell.col, bell.wide)
    for row in range(height):
        line = field[row]
        for col in range(width):
            line[col] = 0.0
        for index, bell in enumerate(bells):
            if abs(row - int(bell.row)) <= _reach(bell.tall):
                factor, cols = (
                    bell.top * _bell(row - bell.row, bell.tall),
                    span(int(bell.col), _reach(bell.wide), width),
                )
                add_scaled(factor, profiles[index], line, cols.start, cols.stop)


@inline
def add_scaled(factor: float, profile: Array, line: Array, start: int, stop: int) -> None:
    while start + LANES <= stop:
        store(line, start, load(line, start) + factor * load(profile, start))
        start += LANES
    while start < stop:
        set_item(line, start, item(line, start) + factor * item(profile, start))
        start += 1


@inline
def _reach(width: float) -> int:
    return int(_KERNEL_REACH * width) + 1


@inline
def _bell(distance: float, width: float) -> float:
    return math.exp(-distance * distance / (2 * width * width))


@inline
def scatter(brush: Record, height: int, width: int, stream: Array, centres: Array) -> bool:
    """Draw centres, shaped (2, count), one by one and `spacing` apart, starting over when stuck."""
    for _ in range(max(_SCATTER_BUDGET // (brush.count * brush.count), 1)):
        placed = tries = 0
        while tries < _TRIES_PER_CENTRE:
            row, col = _inner_point(brush, height, stream), _inner_point(brush, width, stream)
            tries += 1
            if _nearest(centres, placed, row, col)[1] >= brush.spacing:
                centres[0, placed], centres[1, placed] = row, col
                placed, tries = placed + 1, 0
                if placed == brush.count:
                    return True
    return False


@inline
def _inner_point(brush: Record, size: int, stream: Array) -> float:
    border = min(brush.border, (size - 1) / 2)
    return uniform(stream, border, size - 1 - border)


@inline
def _nearest(centres: Array, count: int, row: float, col: float) -> tuple[int, float]:
    """Of the first `count` centres: the nearest, and its distance."""
    nearest, least = 0, math.inf
    for index in range(count):
        down, across = centres[0, index] - row, centres[1, index] - col
        gap = down * down + across * across
        nearest, least = nearest + (index - nearest) * (gap < least), gap if gap < least else least
    return nearest, math.sqrt(least)


@inline
def _paint_passes(brush: Record, centres: Array, stream: Array, profile: Array, field: Array) -> None:
    """Join each peak to the nearest earlier one by a narrow ridge that bows away from the straight way."""
    height, width = field.shape
    for index in range(1, brush.count):
        row, col = centres[0, index], centres[1, index]
        other, length = _nearest(centres, index, row, col)
        down, across = centres[0, other] - row, centres[1, other] - col
        bow = uniform(stream, 0.25, 0.4) * (2 * below(stream, 2) - 1)
        dabs = int(4 * length) + 1
        for dab in range(dabs + 1):
            along = dab / dabs
            aside = bow * 4 * along * (1 - along)
            dab_row = min(max(row + along * down - aside * across, 0.0), height - 1.0)
            dab_col = min(max(col + along * across + aside * down, 0.0), width - 1.0)
            top = brush.pass_height * (1 + 0.25 * abs(2 * along - 1))  # the saddle is half way
            cols = span(int(dab_col), int(4 * brush.pass_width), width)
            for c in cols:
                profile[c] = top * _bell(c - dab_col, brush.pass_width)
            for r in span(int(dab_row), int(4 * brush.pass_width), height):
                factor, line = _bell(r - dab_row, brush.pass_width), field[r]
                for c in cols:
                    ridge = factor * item(profile, c)
                    line[np.uint64(c)] = ridge if ridge > item(line, c) else item(line, c)


def check_room(generator: Any) -> None:
    """Check the settings that `scatter` reads, and that its points can fit."""
    shape, count = (
        checks.grid_shape("shape", generator.shape),
        checks.integer("count", generator.count, 1, 4096),
    )
    spacing = checks.within("spacing", generator.spacing, 0, checks.MAX_SIDE)
    border = checks.within("border", generator.border, 0, checks.MAX_SIDE)
    checks.store(generator, shape=shape, count=count, spacing=spacing, border=border)
    # Oler's bound on how many points, `spacing` apart, a rectangle holds.
    tall, wide = (max(size - 1 - 2 * border, 0) for size in shape)
    if (count - 1) * spacing**2 > 2 / math.sqrt(3) * tall * wide + (tall + wide) * spacing:
        raise ValueError(
            f"{count} peaks, {spacing:.3g} cells apart, have no room on {shape} cells; lower count or spacing"
        )


@dataclasses.dataclass(frozen=True)
class Peaks(Generator, name="peaks", paint=_paint):
    """A sum of Gaussian kernels (36) with random centres, heights and widths.

    With a `pass_height`, curved ridges of that height at their saddle join the peaks into a tree.
    """

    shape: tuple[int, int] = (50, 50)
    count: int = 6
    heights: tuple[float, float] = (45.0, 110.0)
    widths: tuple[float, float] = (0.24 * CELLS_PER_UNIT, 0.40 * CELLS_PER_UNIT)
    spacing: float = 1.05 * CELLS_PER_UNIT  # the least distance between two centres
    border: float = 0.15 * CELLS_PER_UNIT  # and from a centre to the edge
    pass_height: float = 0.0
    pass_width: float = 1.5

    def __post_init__(self) -> None:
        side = checks.MAX_SIDE
        checks.store(
            self,
            heights=checks.interval("heights", self.heights, checks.positive),
            widths=checks.interval("widths", self.widths, lambda n, v: checks.within(n, v, 0.1, side)),
            pass_height=checks.within("pass_height", self.pass_height, 0),
            pass_width=checks.within("pass_width", self.pass_width, 0.5, 16),
        )
        check_room(self)

    @property
    def value_range(self) -> tuple[float, float]:
        return 0.0, max(self.count * self.heights[1], 2 * self.pass_height)
