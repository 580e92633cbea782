"""How many readings a cell will need before it is certified."""

import math

import numpy as np

from safe_source_env.kernels import (
    Array,
    Knowledge,
    Record,
    bounds_for,
    half_width,
    highest_beside,
    inline,
    kernel,
    lowest_beside,
    safety_layer,
    team_of,
)

_MOST_READINGS = 2000  # a cell that needs more is taken for unsafe
_POINT_DRIFTS = 2.0  # a point sensor that stays on a cell too long can prove no way off it
_LUCK = 0.5  # standard deviations: a proof needs only the best bound so far, of any cell that will do


@kernel
def proof_widths(known: Knowledge, agent: Record, diagonal: int) -> Array:
    """The true margin that 1, 2, 3... readings in as many steps can prove, while more still help.

    With a point sensor it is the margin at which a cell proves its straight, or its `diagonal`, neighbours.
    Under drift a mean lags by half of its readings, and the list ends at the width that can be kept up.
    """
    team, layer = team_of(known), safety_layer(known)
    bar, limit = bar_of(known, agent, diagonal), team.c / agent.b
    spare = 0.0 if agent.radius else abs(bar - limit) + _POINT_DRIFTS * team.drift[layer]
    widths = np.empty(min(team.horizon + 1, _MOST_READINGS))
    for index in range(len(widths)):
        weight, lag = (index + 1) * agent.weight[layer], (1 + index / team.frame_steps) / 2
        widths[index] = _width_at(known, agent, bar, weight) + lag * team.drift[layer] + spare
        if index and widths[index] >= widths[index - 1]:
            return widths[:index]
    return widths


@inline
def bar_of(known: Knowledge, agent: Record, diagonal: int) -> float:
    """What a bound must clear: the agent's limit or, with a point sensor, that less a step's slope."""
    team, limit = team_of(known), team_of(known).c / agent.b
    if agent.radius:
        return float(limit)
    return highest_beside(team, limit, diagonal) if agent.b > 0 else lowest_beside(team, limit, diagonal)


@inline
def _width_at(known: Knowledge, agent: Record, bar: float, weight: float) -> float:
    """How far on the safe side of `bar` a cell must lie for readings of this weight to show it, with luck."""
    team, layer = team_of(known), safety_layer(known)
    width, noise = half_width(known, layer, weight), team.noise[layer]
    if team.counts:  # the mean whose one bound is the bar is the other bound of a mean at the bar
        rate = max(bar, 0.0)
        lower, upper = bounds_for(known, layer, rate, weight)
        width, noise = upper - rate if agent.b > 0 else rate - lower, math.sqrt(rate)
    return float(max(width - _LUCK * noise / math.sqrt(weight), 0.0))


@inline
def margin_of(known: Knowledge, agent: Record, guard: float) -> float:
    """How far on the agent's safe side this value of the safety layer is."""
    return float((agent.b * guard - team_of(known).c) / abs(agent.b))


@inline
def readings_to_prove(widths: Array, margin: float) -> float:
    """Infinite if no number will do, as at a wall."""
    if not margin >= widths[-1]:
        return math.inf
    too_few, enough = 0, 1 if margin >= widths[0] else len(widths)
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        too_few, enough = (too_few, middle) if margin >= widths[middle - 1] else (middle, enough)
    return float(enough)


@inline
def steps_to_enter(known: Knowledge, agent: Record, readings: float) -> float:
    """A walker reads `radius` cells of its way at once. A jumper leaps to the edge of its window instead."""
    return max(1.0, readings if team_of(known).jumps else readings / max(agent.radius, 1))


@inline
def highest_provable(values: Array, steps: Array) -> float:
    """The highest value of a cell whose proof takes finitely many steps."""
    highest = 0.0
    for cell in range(len(values)):
        highest = max(highest, values[cell] if steps[cell] < math.inf else 0.0)
    return highest
