"""What the field is like where it was seen, and may be like beyond. It guides; it never certifies.

A level is a value over `scale`. Each unseen cell is forecast from the nearest edge of the seen ground, as a
Gaussian process would from a value and a slope. The process's mean and length scale come from the readings.
"""

import math
from typing import NamedTuple

import numpy as np

from safe_source_env.core.belief import grid_of, span
from safe_source_env.core.compiling import inline, kernel
from safe_source_env.core.state import AT_LEAST, FIELD, MEAN, NOBODY, WEIGHT, Knowledge
from safe_source_env.support.arrays import Array, Record, record
from safe_source_env.team.estimates import smoothed_mean

_FIT_RADIUS = 3  # of the plane fitted at an edge
_TRUST = 1.5  # smoothing moves a cell by at most this many of its own deviations, so sharp features survive
_PRIOR_DEVIATION, _PRIOR_SLOPE = 0.2, 0.04
_PRIOR_CELLS = 100  # what those are worth: the first few windows of readings outweigh them
_SHORTEST, _LONGEST = 1.5, 40.0  # length scales, in cells
_PLANE = record(("level", "f8"), ("down", "f8"), ("across", "f8"), ("doubt", "f8"), ("misfit", "f8"))


class Forecast(NamedTuple):
    levels: Array  # flat; NaN at walls
    spreads: Array  # flat: the deviation of a forecast; 0 where seen, and at walls
    edges: Array  # flat: the edge cell that an unseen cell is forecast from
    length: float  # the distance over which the field changes, in cells
    deviation: float  # of far, unseen ground
    highest: float  # the highest level to hope for


@kernel
def make_forecast(known: Knowledge, constants: Record) -> Forecast:
    width, levels = grid_of(known)[1], _seen_levels(known)
    proofs = known.cells[FIELD, AT_LEAST].reshape(-1)
    mean, top, slope, variation = _statistics(known, levels, constants)
    highest = constants.headroom * max(top, 1.0)
    deviation = (highest - mean) / constants.rarity
    length = min(
        max(constants.reach * deviation * (variation / deviation) ** constants.realism / slope, _SHORTEST),
        _LONGEST,
    )

    edges, gaps = _nearest_seen(levels, width)
    planes, spreads = np.empty(len(levels), _PLANE), np.zeros(len(levels))
    fitted, forecast = np.zeros(len(levels), np.bool_), levels.copy()
    for cell, edge in enumerate(edges):
        if edge == cell or math.isnan(proofs[cell]):
            continue
        forecast[cell], spreads[cell] = mean, deviation
        if gaps[cell] < (3.5 * length) ** 2:
            plane = planes[edge]
            if not fitted[edge]:
                _fit_plane(known, edge, plane)
                fitted[edge] = True
            rise = plane.down * (cell // width - edge // width) + plane.across * (cell % width - edge % width)
            distance = gaps[cell] / (length * length)
            tie = math.exp(-distance / 2)
            forecast[cell] = mean + (plane.level - mean + rise) * tie
            unexplained = max(1 - tie * tie * (1 + distance), 0.0)
            spreads[cell] = math.sqrt(
                deviation**2 * unexplained + (plane.misfit + plane.doubt * (4 + gaps[cell])) * tie * tie
            )
    return Forecast(forecast, spreads, edges, length, deviation, highest)


@kernel
def _seen_levels(known: Knowledge) -> Array:
    team, levels = known.team[0], smoothed_mean(known)
    means, weights = known.cells[FIELD, MEAN].reshape(-1), known.cells[FIELD, WEIGHT].reshape(-1)
    trust, background, gain = _TRUST * team.noise[FIELD], team.background, 1 / team.scale[FIELD]
    for cell in range(len(levels)):
        play = trust / math.sqrt(weights[cell])
        level = (min(max(levels[cell], means[cell] - play), means[cell] + play) - background) * gain
        levels[cell] = level if weights[cell] > 0 else math.nan
    return levels


@inline
def _statistics(known: Knowledge, levels: Array, constants: Record) -> tuple[float, float, float, float]:
    """The level expected far away, the highest seen, and the seen ground's usual slope and deviation."""
    width, total, squares, cells, top = grid_of(known)[1], 0.0, 0.0, 0, 0.0
    steepness, slopes = _PRIOR_CELLS * _PRIOR_SLOPE**2, _PRIOR_CELLS
    for cell, level in enumerate(levels):
        if not math.isnan(level):
            total, squares, cells, top = total + level, squares + level * level, cells + 1, max(top, level)
            for step in (2, 2 * width):
                if cell + step < len(levels) and (step > 2 or cell % width + 2 < width):
                    rise = (levels[cell + step] - level) / 2
                    if not math.isnan(rise):
                        steepness, slopes = steepness + rise * rise, slopes + 1
    mean = (total + constants.stubbornness * constants.ground) / (cells + constants.stubbornness)
    scatter = squares - total * total / max(cells, 1) + _PRIOR_CELLS * _PRIOR_DEVIATION**2
    return (
        min(max(mean, 0.0), 0.7),
        top,
        math.sqrt(steepness / slopes),
        math.sqrt(scatter / (cells + _PRIOR_CELLS)),
    )


@kernel
def _nearest_seen(levels: Array, width: int) -> tuple[Array, Array]:
    """Each cell's nearest seen cell and their squared distance, by Danielsson's two sweeps."""
    height, far = len(levels) // width, 1 << 14
    downs, acrosses = (
        np.full((height + 2, width + 2), far, np.int32),
        np.zeros((height + 2, width + 2), np.int32),
    )
    for row in range(height):
        for col in range(width):
            downs[row + 1, col + 1] = far if math.isnan(levels[row * width + col]) else 0
    for way in (1, -1):
        for sweep in range(height):
            row = sweep + 1 if way > 0 else height - sweep
            here, beside = (downs[row], acrosses[row]), (downs[row - way], acrosses[row - way])
            for col in range(1, width + 1):
                _take_if_nearer(here, col, beside[0][col] - way, beside[1][col])
            for col in range(1, width + 1):
                _take_if_nearer(here, col, here[0][col - 1], here[1][col - 1] - 1)
            for col in range(width, 0, -1):
                _take_if_nearer(here, col, here[0][col + 1], here[1][col + 1] + 1)
    edges, gaps = np.empty(len(levels), np.int64), np.empty(len(levels))
    for row in range(height):
        for col in range(width):
            down, across = downs[row + 1, col + 1], acrosses[row + 1, col + 1]
            edges[row * width + col] = (row + down) * width + col + across if abs(down) < height else NOBODY
            gaps[row * width + col] = down * down + across * across
    return edges, gaps


@inline
def _take_if_nearer(offsets: tuple[Array, Array], col: int, down: int, across: int) -> None:
    downs, acrosses = offsets
    nearer = down * down + across * across < downs[col] * downs[col] + acrosses[col] * acrosses[col]
    downs[col], acrosses[col] = (down if nearer else downs[col]), (across if nearer else acrosses[col])


@inline
def _fit_plane(known: Knowledge, cell: int, plane: Record) -> None:
    """Least squares over the seen cells round `cell`. `doubt` is about the variance of the slope."""
    team, (height, width) = known.team[0], grid_of(known)
    row, col = divmod(cell, width)
    n = y = x = z = yy = xx = xy = yz = xz = zz = cells = 0.0
    for r in span(row, _FIT_RADIUS, height):
        for c in span(col, _FIT_RADIUS, width):
            weight, down, across = min(known.cells[FIELD, WEIGHT, r, c], 2.0), float(r - row), float(c - col)
            value = weight * (known.cells[FIELD, MEAN, r, c] - team.background)
            n, y, x, z = n + weight, y + weight * down, x + weight * across, z + value
            yy, xx, xy = yy + weight * down * down, xx + weight * across * across, xy + weight * down * across
            yz, xz = yz + value * down, xz + value * across
            zz, cells = zz + value * (known.cells[FIELD, MEAN, r, c] - team.background), cells + (weight > 0)
    yy, xx, xy = yy - y * y / n + 1, xx - x * x / n + 1, xy - x * y / n  # the 1 steadies a fit along a line
    yz, xz, divisor = yz - y * z / n, xz - x * z / n, (yy * xx - xy * xy) * team.scale[FIELD]
    plane.down, plane.across = (yz * xx - xz * xy) / divisor, (xz * yy - yz * xy) / divisor
    scale, noise = team.scale[FIELD], team.noise[FIELD] / team.scale[FIELD]
    unexplained = (zz - z * z / n) / scale**2 - (plane.down * yz + plane.across * xz) / scale
    plane.doubt, plane.misfit = noise**2 / min(yy, xx), max(unexplained - noise**2 * cells, 0.0) / n
    # Where a plane fits badly, as across a ridge, the cell's own readings count for more.
    fitted = (z / scale - plane.down * y - plane.across * x) / n
    own = (known.cells[FIELD, MEAN, row, col] - team.background) / scale
    plane.level = fitted + (own - fitted) * plane.misfit / (
        plane.misfit + noise**2 / known.cells[FIELD, WEIGHT, row, col]
    )
