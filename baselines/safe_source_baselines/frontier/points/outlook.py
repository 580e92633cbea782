"""What a layer may be like everywhere, from readings along a few tracks. It guides; it never certifies.

Counts, and a layer with a `log_slope`, are modelled nearly by their logarithm, on which the far tail of a
source is as plain a slope as its flank.
"""

import math
from typing import NamedTuple

import numpy as np

from safe_source_env.kernels import (
    FIELD,
    Array,
    Knowledge,
    Record,
    agents_of,
    biases_of,
    grid_of,
    highest_beside,
    inline,
    kernel,
    safety_layer,
    span,
    team_of,
)
from safe_source_env.team.estimates import evidence_of

from ..constants import MOST_FAR_HEIGHT
from .lattice import smooth

_LINEAR = 100.0  # a knee this many times the values leaves them in proportion
_HAZARD_DEVIATION = 0.3  # of the levels that a hazard's scale spans
_LAG = 3  # cells between the pairs of readings that show the usual slope
_PRIOR_SLOPE = 0.3  # the usual slope before any reading, as a share of the declared one
_PRIOR_LENGTH = 6.0  # or, with none declared, the cells in which it gains a deviation
_PRIOR_PAIRS = 10.0  # what that is worth
_LEAST_SLOPE = 1 / 3  # of that prior, since a track may keep to a contour
_SHORTEST, _LONGEST = 3.0, 60.0  # length scales, in cells
_LEAST_SPACING, _MOST_NODES = 3, 40  # of the lattice, and along its longer side


class Warp(NamedTuple):
    """Between values and levels."""

    origin: float
    knee: float  # levels are in proportion to values this near the origin, and to their logarithm beyond


class Outlook(NamedTuple):
    levels: Array  # flat: the forecast
    spreads: Array  # flat: its deviation
    weights: Array  # flat: the belief's
    fresh: Array  # flat: whether a cell has readings that have not gone stale
    warp: Warp
    deviation: float  # of far, unseen ground
    slope: float  # the usual change of level from a cell to the next
    length: float  # the distance over which the layer changes, in cells
    top: float  # the highest level to hope for
    has_ceiling: bool  # nobody may stand higher


@inline
def level_of(warp: Warp, value: float) -> float:
    return math.asinh((value - warp.origin) / warp.knee)


@inline
def value_of(warp: Warp, level: float) -> float:
    growth = math.exp(level)
    return warp.origin + warp.knee * (growth - 1 / growth) / 2


@inline
def height_of(field: Outlook, level: float) -> float:
    """A value above the background, as a share of the highest to hope for."""
    above = value_of(field.warp, level) - field.warp.origin
    return max(above, 0.0) / (field.warp.knee * math.sinh(field.top))


@inline
def level_at(field: Outlook, height: float) -> float:
    return math.asinh(height * math.sinh(field.top))


@kernel
def make_outlook(known: Knowledge, layer: int, constants: Record) -> Outlook:
    (rows, cols), (means, weights) = grid_of(known), evidence_of(known, layer)
    warp, hoped, ceiling = _warp_of(known, layer, constants)
    levels, noises = _seen_levels(known, layer, warp, means, weights, constants)
    far, deviation, top = _far_ground(layer, levels, noises, hoped, ceiling, constants)
    slope = _usual_slope(levels, noises, cols, _prior_slope(known, layer, warp, far, deviation))
    length = min(max(constants.reach_factor * deviation / slope, _SHORTEST), _LONGEST)
    spacing = max(_LEAST_SPACING, int(length / 4), -(-max(rows, cols) // _MOST_NODES))
    rough, precisions = (constants.roughness * slope * spacing) ** 2, np.empty(len(levels))
    for cell, noise in enumerate(noises):
        levels[cell], precisions[cell] = levels[cell] - far, 1 / (noise + rough)
    forecast, spreads = smooth(levels, precisions, cols, spacing, length, deviation)
    _add_detail(known, forecast, spreads, levels, precisions, rough)
    for cell in range(len(forecast)):
        forecast[cell], spreads[cell] = forecast[cell] + far, math.sqrt(spreads[cell])
    fresh = np.empty(len(levels), np.bool_)
    for cell, bias in enumerate(biases_of(known, layer)):
        fresh[cell] = weights[cell] > 0 and bias <= constants.fresh_staleness * team_of(known).scale[layer]
    return Outlook(forecast, spreads, weights, fresh, warp, deviation, slope, length, top, ceiling <= top)


@inline
def _warp_of(known: Knowledge, layer: int, constants: Record) -> tuple[Warp, float, float]:
    """The warp, the level that the scale gives hope of, and the highest that any agent may stand on."""
    team, guards = team_of(known), layer == safety_layer(known)
    logarithmic = team.counts or (guards and team.ratio[0] > 1)
    origin = team.background if layer == FIELD else 0.0 if logarithmic else team.c / agents_of(known)[0].b
    headroom = 0.0
    for agent in agents_of(known):
        has_ceiling = guards and agent.b < 0 and team.c / agent.b > origin
        headroom = max(headroom, team.c / agent.b - origin if has_ceiling else math.inf)
    height = min(headroom, team.scale[layer])
    noise = min(1.0, height) if team.counts else team.noise[layer]
    warp = Warp(origin, max(constants.knee_share * height, noise) if logarithmic else _LINEAR * height)
    return warp, level_of(warp, origin + height), level_of(warp, origin + headroom)


@kernel
def _seen_levels(
    known: Knowledge, layer: int, warp: Warp, means: Array, weights: Array, constants: Record
) -> tuple[Array, Array]:
    """Maps of each cell's level and its variance, which grows as it goes stale and is infinite if unseen."""
    team, levels, noises = team_of(known), np.zeros(len(means)), np.full(len(means), math.inf)
    for cell, bias in enumerate(biases_of(known, layer)):
        if weights[cell] > 0:
            variance = max(means[cell], 0.0) + 0.5 / weights[cell] if team.counts else team.noise[layer] ** 2
            variance = variance / weights[cell] + (constants.change_share * bias) ** 2
            levels[cell] = level_of(warp, means[cell])
            noises[cell] = variance / (warp.knee**2 + (means[cell] - warp.origin) ** 2)
    return levels, noises


@inline
def _far_ground(
    layer: int, levels: Array, noises: Array, hoped: float, ceiling: float, constants: Record
) -> tuple[float, float, float]:
    """The mean and deviation of far, unseen ground, and the highest level to hope for."""
    total, cells, top = 0.0, 0, hoped
    for cell, level in enumerate(levels):
        if noises[cell] < math.inf:
            total, cells, top = total + min(level, ceiling), cells + 1, min(max(top, level), ceiling)
    if layer != FIELD:  # a hazard is expected to be as it was wherever the team could go
        return total / max(cells, 1), _HAZARD_DEVIATION * hoped, top
    total += constants.prior_readings * constants.prior_level * hoped
    far = min(max(total / (cells + constants.prior_readings), 0.0), MOST_FAR_HEIGHT * top)
    return far, (top - far) / constants.top_deviations, top


@inline
def _prior_slope(known: Knowledge, layer: int, warp: Warp, far: float, deviation: float) -> float:
    team = team_of(known)
    if team.spreads and layer == safety_layer(known):
        steepest = level_of(warp, highest_beside(team, value_of(warp, far), 0)) - far
        return max(_PRIOR_SLOPE * steepest, deviation / _LONGEST)
    return deviation / _PRIOR_LENGTH


@inline
def _usual_slope(levels: Array, noises: Array, cols: int, prior: float) -> float:
    """The root mean square of the slope along a line. Pairs count for less the noisier they are."""
    total, pairs = _PRIOR_PAIRS * prior * prior, _PRIOR_PAIRS
    for cell, noise in enumerate(noises):
        for down, across in ((0, _LAG), (_LAG, -_LAG), (_LAG, 0), (_LAG, _LAG)):
            other = cell + down * cols + across
            if noise < math.inf and other < len(levels) and 0 <= cell % cols + across < cols:
                gap = down * down + across * across
                blur = (noise + noises[other]) / gap
                if blur < math.inf:
                    share = 1 / (1 + blur / (prior * prior)) ** 2
                    total += share * ((levels[other] - levels[cell]) ** 2 / gap - blur)
                    pairs += share
    return math.sqrt(max(total / pairs, (_LEAST_SLOPE * prior) ** 2))


@kernel
def _add_detail(
    known: Knowledge, forecast: Array, variances: Array, levels: Array, precisions: Array, rough: float
) -> None:
    """Add what the lattice misses, of variance `rough`: a seen cell's own misfit, or else its neighbours'."""
    (rows, cols), misfits, shares = grid_of(known), np.zeros(len(levels)), np.ones(len(levels))
    for cell, precision in enumerate(precisions):
        if precision > 0:
            for row in span(cell // cols, 1, rows):
                for col in span(cell % cols, 1, cols):
                    misfits[row * cols + col] += rough * precision * (levels[cell] - forecast[cell])
                    shares[row * cols + col] += rough * precision
    for cell, precision in enumerate(precisions):
        own, around = rough * precision, forecast[cell] + misfits[cell] / shares[cell]
        forecast[cell] = around + own * (levels[cell] - around)
        variances[cell] = (1 - own) ** 2 * variances[cell] + (1 - own) * rough
