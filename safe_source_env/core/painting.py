"""The compiled side of the generators: each paints one layer of a level."""

import math

import numpy as np

from ..support.arrays import Array, Record, record
from .belief import span
from .compiling import inline, kernel
from .randomness import below, uniform
from .state import AT_LEAST, FIELD

FIXED, PEAKS, CROPS, MOATS = range(4)
BRUSH = record(
    ("kind", "i8"),
    ("count", "i8"),
    ("heights", "f8", (2,)),
    ("widths", "f8", (2,)),
    ("spacing", "f8"),
    ("border", "f8"),
    ("pass_height", "f8"),
    ("pass_width", "f8"),
    ("band", "f8", (2,)),
    ("gate_width", "f8"),
    ("gate_spacing", "f8"),
)
TOP = 100.0  # the highest value of a crop, and the hazard in a moat
_TRIES_PER_CENTRE = 100
_SCATTER_BUDGET = 7200  # fresh starts times count², which is about what one costs
_KERNEL_REACH = 12  # widths; a kernel is below 1e-31 of its height beyond


@kernel
def paint(
    brushes: Array, canvases: tuple[Array, Array], blank: Array, has_walls: bool, stream: Array, fields: Array
) -> bool:
    """Paint every layer, with NaN at the walls of `blank`. False if the peaks find no room."""
    for layer, brush in enumerate(brushes):
        if brush.kind == MOATS:
            _paint_moats(brush, fields[FIELD], stream, fields[layer])
        elif brush.kind != PEAKS:
            _paint_crop(canvases[layer], brush.kind == CROPS, stream, fields[layer])
        elif not _paint_peaks(brush, stream, fields[layer]):
            return False
    if has_walls:
        for layer, row, col in np.ndindex(fields.shape):
            if math.isnan(blank[AT_LEAST, row, col]):
                fields[layer, row, col] = math.nan
    return True


@kernel
def _paint_peaks(brush: Record, stream: Array, field: Array) -> bool:
    """A sum of Gaussian kernels (36), and the passes between them if the brush has any."""
    height, width = field.shape
    centres = np.empty((brush.count, 2))
    if not _scatter(brush, height, width, stream, centres):
        return False
    field[:] = 0.0
    profile = np.empty(width)
    for centre in centres:
        top = uniform(stream, brush.heights[0], brush.heights[1])
        tall = uniform(stream, brush.widths[0], brush.widths[1])
        wide = uniform(stream, brush.widths[0], brush.widths[1])
        cols = span(int(centre[1]), int(_KERNEL_REACH * wide) + 1, width)
        for col in cols:
            profile[col] = _bell(col - centre[1], wide)
        for row in span(int(centre[0]), int(_KERNEL_REACH * tall) + 1, height):
            factor = top * _bell(row - centre[0], tall)
            for col in cols:
                field[row, col] += factor * profile[col]
    if brush.pass_height > 0:
        _paint_passes(brush, centres, stream, profile, field)
    return True


@inline
def _bell(distance: float, width: float) -> float:
    return math.exp(-distance * distance / (2 * width * width))


@inline
def _scatter(brush: Record, height: int, width: int, stream: Array, centres: Array) -> bool:
    """Draw centres one by one, `spacing` apart, starting over when stuck."""
    for _ in range(max(_SCATTER_BUDGET // len(centres) ** 2, 1)):
        placed = tries = 0
        while tries < _TRIES_PER_CENTRE:
            row, col = _inner_point(brush, height, stream), _inner_point(brush, width, stream)
            tries += 1
            if placed == 0 or _nearest(centres[:placed], row, col)[1] >= brush.spacing:
                centres[placed, 0], centres[placed, 1] = row, col
                placed, tries = placed + 1, 0
                if placed == len(centres):
                    return True
    return False


@inline
def _inner_point(brush: Record, size: int, stream: Array) -> float:
    border = min(brush.border, (size - 1) / 2)
    return uniform(stream, border, size - 1 - border)


@inline
def _nearest(centres: Array, row: float, col: float) -> tuple[int, float]:
    nearest, least = 0, math.inf
    for index in range(len(centres)):
        down, across = centres[index, 0] - row, centres[index, 1] - col
        if down * down + across * across < least:
            nearest, least = index, down * down + across * across
    return nearest, math.sqrt(least)


@inline
def _paint_passes(brush: Record, centres: Array, stream: Array, profile: Array, field: Array) -> None:
    """Join each peak to the nearest earlier one by a narrow ridge that bows away from the straight way."""
    height, width = field.shape
    for index in range(1, len(centres)):
        row, col = centres[index, 0], centres[index, 1]
        other, length = _nearest(centres[:index], row, col)
        down, across = centres[other, 0] - row, centres[other, 1] - col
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
                factor = _bell(r - dab_row, brush.pass_width)
                for c in cols:
                    field[r, c] = max(field[r, c], factor * profile[c])


@inline
def _paint_crop(canvas: Array, rescale: bool, stream: Array, field: Array) -> None:
    height, width = field.shape
    top, left = below(stream, canvas.shape[0] - height + 1), below(stream, canvas.shape[1] - width + 1)
    low, high = math.inf, -math.inf
    for row, col in np.ndindex(height, width):
        field[row, col] = value = float(canvas[top + row, left + col])
        low, high = min(low, value), max(high, value)
    if rescale:
        for row, col in np.ndindex(height, width):
            field[row, col] = TOP * (field[row, col] - low) / (high - low) if high > low else 0.0


@inline
def _paint_moats(brush: Record, field: Array, stream: Array, hazard: Array) -> None:
    angle, phase = uniform(stream, 0.0, math.pi), uniform(stream, 0.0, brush.gate_spacing)
    down, across = math.sin(angle), math.cos(angle)
    for row, col in np.ndindex(field.shape):
        in_band = brush.band[0] <= field[row, col] <= brush.band[1]
        closed = in_band and (row * down + col * across + phase) % brush.gate_spacing >= brush.gate_width
        hazard[row, col] = TOP if closed else 0.0
