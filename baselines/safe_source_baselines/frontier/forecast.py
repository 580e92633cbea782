"""What the field is like where it was seen, and may be like beyond. It guides; it never certifies.

A height is a value above the background, over `scale`. Each unseen cell is forecast from the nearest edge of
the seen ground, as a Gaussian process would from a value and a slope. The process's mean and length scale
come from the readings.
"""

import math
from typing import NamedTuple

import numpy as np

from safe_source_env.kernels import (
    FIELD,
    NOBODY,
    Array,
    Knowledge,
    Record,
    grid_of,
    inline,
    is_wall,
    kernel,
    record,
    span,
    team_of,
)
from safe_source_env.team.estimates import Evidence, smoothed_mean

from ..planning.routes import steps_left
from .constants import MOST_FAR_HEIGHT

_FIT_RADIUS = 3  # of the plane fitted at an edge
_TRUST = 1.5  # smoothing moves a cell by at most this many of its own deviations, so sharp features survive
_PRIOR_DEVIATION, _PRIOR_SLOPE = 0.2, 0.04
_PRIOR_CELLS = 100  # what those are worth: the first few windows of readings outweigh them
_SHORTEST, _LONGEST = 1.5, 40.0  # length scales, in cells
_PLANE = record(("height", "f8"), ("down", "f8"), ("across", "f8"), ("doubt", "f8"), ("misfit", "f8"))


class Forecast(NamedTuple):
    heights: Array  # flat; NaN at walls
    spreads: Array  # flat: the deviation of a forecast; 0 where seen, and at walls
    edges: Array  # flat: the edge cell that an unseen cell is forecast from
    length: float  # the distance over which the field changes, in cells
    deviation: float  # of far, unseen ground
    highest: float  # the highest height to hope for
    target_share: float  # only heights above this share of what is hoped for count as a gain
    steps: int  # for how long a find is expected to pay


@kernel
def make_forecast(known: Knowledge, field: Evidence, constants: Record) -> Forecast:
    cols, heights = grid_of(known)[1], _seen_heights(known, field)
    mean, top, slope, variation = _statistics(known, heights, constants)
    highest = constants.height_cap * max(top, 1.0)
    deviation = (highest - mean) / constants.cap_deviations
    length = constants.length_factor * deviation * (variation / deviation) ** constants.seen_deviation_power
    length = min(max(length / slope, _SHORTEST), _LONGEST)

    edges, gaps = _nearest_seen(heights, cols)
    planes, spreads = np.empty(len(heights), _PLANE), np.zeros(len(heights))
    fitted, forecast = np.zeros(len(heights), np.bool_), np.empty(len(heights))
    for cell, edge in enumerate(edges):
        if edge == cell or is_wall(known, cell):
            forecast[cell] = heights[cell]
            continue
        forecast[cell], spreads[cell] = mean, deviation
        if gaps[cell] < (3.5 * length) ** 2:
            plane = planes[edge]
            if not fitted[edge]:
                _fit_plane(known, field, edge, plane)
                fitted[edge] = True
            rise = plane.down * (cell // cols - edge // cols) + plane.across * (cell % cols - edge % cols)
            distance = gaps[cell] / (length * length)
            tie = math.exp(-distance / 2)
            forecast[cell] = mean + (plane.height - mean + rise) * tie
            unexplained = max(1 - tie * tie * (1 + distance), 0.0)
            spreads[cell] = math.sqrt(
                deviation**2 * unexplained + (plane.misfit + plane.doubt * (4 + gaps[cell])) * tie * tie
            )
    return Forecast(
        forecast,
        spreads,
        edges,
        length,
        deviation,
        highest,
        constants.min_target_share,
        steps_left(team_of(known)),
    )


@kernel
def _seen_heights(known: Knowledge, field: Evidence) -> Array:
    """A map of the smoothed heights; NaN where there is no reading."""
    team, heights, (means, weights) = team_of(known), smoothed_mean(known, field), field
    trust, background, gain = _TRUST * team.noise[FIELD], team.background, 1 / team.scale[FIELD]
    for cell in range(len(heights)):
        play = trust / math.sqrt(weights[cell])
        height = (min(max(heights[cell], means[cell] - play), means[cell] + play) - background) * gain
        heights[cell] = height if weights[cell] > 0 else math.nan
    return heights


@inline
def _statistics(known: Knowledge, heights: Array, constants: Record) -> tuple[float, float, float, float]:
    """The height expected far away, the highest seen, and the seen ground's usual slope and deviation."""
    cols, total, squares, cells, top = grid_of(known)[1], 0.0, 0.0, 0, 0.0
    steepness, slopes = _PRIOR_CELLS * _PRIOR_SLOPE**2, _PRIOR_CELLS
    for cell, height in enumerate(heights):
        if not math.isnan(height):
            total, squares, cells, top = (
                total + height,
                squares + height * height,
                cells + 1,
                max(top, height),
            )
            for step in (2, 2 * cols):
                if cell + step < len(heights) and (step > 2 or cell % cols + 2 < cols):
                    rise = (heights[cell + step] - height) / 2
                    if not math.isnan(rise):
                        steepness, slopes = steepness + rise * rise, slopes + 1
    mean = (total + constants.prior_cells * constants.prior_height) / (cells + constants.prior_cells)
    scatter = squares - total * total / max(cells, 1) + _PRIOR_CELLS * _PRIOR_DEVIATION**2
    return (
        min(max(mean, 0.0), MOST_FAR_HEIGHT),
        top,
        math.sqrt(steepness / slopes),
        math.sqrt(scatter / (cells + _PRIOR_CELLS)),
    )


@kernel
def _nearest_seen(heights: Array, cols: int) -> tuple[Array, Array]:
    """Each cell's nearest seen cell and their squared distance, by Danielsson's two sweeps."""
    rows, far = len(heights) // cols, 1 << 14
    downs, acrosses = (
        np.full((rows + 2, cols + 2), far, np.int32),
        np.zeros((rows + 2, cols + 2), np.int32),
    )
    for row in range(rows):
        for col in range(cols):
            downs[row + 1, col + 1] = far if math.isnan(heights[row * cols + col]) else 0
    for way in (1, -1):
        for sweep in range(rows):
            row = sweep + 1 if way > 0 else rows - sweep
            here, beside = (downs[row], acrosses[row]), (downs[row - way], acrosses[row - way])
            for col in range(1, cols + 1):
                _take_if_nearer(here, col, beside[0][col] - way, beside[1][col])
            for col in range(1, cols + 1):
                _take_if_nearer(here, col, here[0][col - 1], here[1][col - 1] - 1)
            for col in range(cols, 0, -1):
                _take_if_nearer(here, col, here[0][col + 1], here[1][col + 1] + 1)
    edges, gaps = np.empty(len(heights), np.int64), np.empty(len(heights))
    for row in range(rows):
        for col in range(cols):
            down, across = downs[row + 1, col + 1], acrosses[row + 1, col + 1]
            edges[row * cols + col] = (row + down) * cols + col + across if abs(down) < rows else NOBODY
            gaps[row * cols + col] = down * down + across * across
    return edges, gaps


@inline
def _take_if_nearer(offsets: tuple[Array, Array], col: int, down: int, across: int) -> None:
    downs, acrosses = offsets
    nearer = down * down + across * across < downs[col] * downs[col] + acrosses[col] * acrosses[col]
    downs[col], acrosses[col] = (down if nearer else downs[col]), (across if nearer else acrosses[col])


@inline
def _fit_plane(known: Knowledge, field: Evidence, cell: int, plane: Record) -> None:
    """Least squares over the seen cells round `cell`. `doubt` is about the variance of the slope."""
    team, (rows, cols) = team_of(known), grid_of(known)
    row, col = divmod(cell, cols)
    n = y = x = z = yy = xx = xy = yz = xz = zz = cells = 0.0
    for r in span(row, _FIT_RADIUS, rows):
        for c in span(col, _FIT_RADIUS, cols):
            weight, down, across = min(field.weights[r * cols + c], 2.0), float(r - row), float(c - col)
            above = field.means[r * cols + c] - team.background
            value = weight * above
            n, y, x, z = n + weight, y + weight * down, x + weight * across, z + value
            yy, xx, xy = yy + weight * down * down, xx + weight * across * across, xy + weight * down * across
            yz, xz = yz + value * down, xz + value * across
            zz, cells = zz + value * above, cells + (weight > 0)
    yy, xx, xy = yy - y * y / n + 1, xx - x * x / n + 1, xy - x * y / n  # the 1 steadies a fit along a line
    yz, xz, divisor = yz - y * z / n, xz - x * z / n, (yy * xx - xy * xy) * team.scale[FIELD]
    plane.down, plane.across = (yz * xx - xz * xy) / divisor, (xz * yy - yz * xy) / divisor
    scale, noise = team.scale[FIELD], team.noise[FIELD] / team.scale[FIELD]
    unexplained = (zz - z * z / n) / scale**2 - (plane.down * yz + plane.across * xz) / scale
    plane.doubt, plane.misfit = noise**2 / min(yy, xx), max(unexplained - noise**2 * cells, 0.0) / n
    # Where a plane fits badly, as across a ridge, the cell's own readings count for more.
    fitted = (z / scale - plane.down * y - plane.across * x) / n
    own = (field.means[cell] - team.background) / scale
    plane.height = fitted + (own - fitted) * plane.misfit / (plane.misfit + noise**2 / field.weights[cell])
