"""Planning with a point sensor, which reads one cell and proves others only through the declared slope.

Its readings lie along thin tracks, so the ground between them is guessed. A guess guides and never certifies.
Where every agent has a window, kernels get None for a `Probing`, and Numba compiles only that branch.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from safe_source_env import Rules, View
from safe_source_env.kernels import (
    FIELD,
    Array,
    Entry,
    Knowledge,
    Record,
    bounds_for,
    fill_certified,
    grid_of,
    inline,
    is_wall,
    kernel,
    mean_at,
    safety_layer,
    span,
    team_of,
    undecided_of,
    weight_at,
    weights_of,
)
from safe_source_env.team.estimates import Evidence, evidence_of, smoothed_mean

_WIDEST_GUESS = 8  # cells from a reading; across more, two sources would look like one
_LONGEST_REACH = 8.0  # cells; it bounds the work
_MOST_HOPE = 1e6  # in units of scale; it stands in for an infinite bound
_TOLL = 0.3  # the share of a hope that each step of the way costs
_JUST_ABOVE = 1e-5  # in units of scale
_DIAGONAL_EXTRA = math.sqrt(2) - 1


class Probing(NamedTuple):
    patience: float  # the most readings that an agent spends on one cell to prove others


def has_point_sensor(rules: Rules) -> bool:
    return bool(rules.radii.min() == 0)


def probing_for(rules: Rules, parameters: Mapping[str, Any]) -> Probing | None:
    return Probing(float(parameters["patience"])) if has_point_sensor(rules) else None


@kernel
def landscape_of(known: Knowledge, field: Evidence, probing: Probing | None) -> Array:
    """The map in which sources are told apart: the smoothed mean, and with a point sensor the gaps filled."""
    smooth = smoothed_mean(known, field)
    if probing is not None:
        fill_gaps(known, smooth, _WIDEST_GUESS)
    return smooth


@kernel
def fill_gaps(known: Knowledge, values: Array, widest: int) -> Array:
    """Give each open NaN cell the mean of its inner neighbours, ring by ring up to the `widest`.

    Returns each cell's ring, or -1.
    """
    (rows, cols), rings = grid_of(known), np.full(len(values), -1, np.int32)
    queue, head, tail = np.empty(len(values), np.int32), 0, 0
    for cell in range(len(values)):
        if not math.isnan(values[cell]):
            rings[cell], queue[tail], tail = 0, cell, tail + 1
    while head < tail:
        cell, total, count, head = queue[head], 0.0, 0, head + 1
        for row in span(cell // cols, 1, rows):
            for col in span(cell % cols, 1, cols):
                other = row * cols + col
                if rings[other] < 0 and rings[cell] < widest and not is_wall(known, other):
                    rings[other], queue[tail], tail = rings[cell] + 1, other, tail + 1
                elif 0 <= rings[other] < rings[cell]:
                    total, count = total + values[other], count + 1
        if count:
            values[cell] = total / count
    return rings


@inline
def hopeful_value(known: Knowledge, layer: int, cell: int, optimism: float) -> float:
    """A cell's mean, plus this share of the way to its upper bound.

    An unread cell counts as read once, just above its best neighbour. It is -inf if no neighbour is read.
    """
    (rows, cols), mean, weight = grid_of(known), mean_at(known, layer, cell), weight_at(known, layer, cell)
    if weight == 0:
        mean, weight = -math.inf, 1.0
        for row in span(cell // cols, 1, rows):
            for col in span(cell % cols, 1, cols):
                if weight_at(known, layer, row * cols + col) > 0:
                    mean = max(mean, mean_at(known, layer, row * cols + col))
        mean += _JUST_ABOVE * team_of(known).scale[layer]
    if optimism == 0 or mean == -math.inf:
        return mean
    return mean + optimism * (bounds_for(known, layer, mean, weight)[1] - mean)


@Entry
def _hopeful_values(known: Knowledge, layer: int, optimism: float) -> Array:
    (rows, cols), weights = grid_of(known), weights_of(known, layer)
    values = np.full(len(weights), -math.inf)
    for read, weight in enumerate(weights):
        if weight > 0:
            for row in span(read // cols, 1, rows):
                for col in span(read % cols, 1, cols):
                    if values[row * cols + col] == -math.inf and not is_wall(known, row * cols + col):
                        values[row * cols + col] = hopeful_value(known, layer, row * cols + col, optimism)
    return values


def hopeful_values(view: View, optimism: float, hazard: bool = False) -> Array:
    """(H, W): `hopeful_value` of the field, or of the hazard."""
    return _hopeful_values(view.knowledge, view.rules.layer(hazard), optimism).reshape(view.rules.shape)


@kernel
def within_proof(known: Knowledge, agent: Record, wanted: Array, patience: float) -> Array:
    """For each certified cell, the sum of `wanted` over the cells that a reading there is expected to prove.

    Where that takes several readings, each has its share. Unread ground may hold a source even if it is
    certified, so each ring from the nearest reading counts as half a cell more.
    """
    (rows, cols), layer, certified = grid_of(known), safety_layer(known), np.empty(len(wanted), np.bool_)
    guesses, weights = evidence_of(known, layer)
    fill_certified(known, agent, certified)
    running, most, sums = np.zeros((rows, cols + 1)), 0.0, np.zeros(len(wanted))
    for cell in range(len(wanted)):
        row, col = divmod(cell, cols)
        running[row, col + 1], most = running[row, col] + wanted[cell], max(most, wanted[cell])
        guesses[cell] = guesses[cell] if weights[cell] > 0 else math.nan
    rings, one = fill_gaps(known, guesses, len(guesses)), agent.weight[layer]
    for cell in range(len(wanted)):
        readings = weights[cell] / one
        if certified[cell] and rings[cell] >= 0 and readings < patience:
            soon = _sum_within(running, cell, _reach(known, agent, guesses[cell], (readings + 1) * one))
            in_time = _sum_within(running, cell, _reach(known, agent, guesses[cell], patience * one))
            sums[cell] = max(soon, in_time / max(patience - readings, 1.0)) + rings[cell] * (most or 1.0) / 2
    return sums


@kernel
def hopes_of(
    known: Knowledge, agent: Record, upper: Array, delays: Array, centre: int, near: int, patience: float
) -> Array:
    """A map of the upper bounds within `near` of `centre`, over the background and less a toll for the way.

    A cell that patient reading would let prove an undecided neighbour takes that neighbour's bound if it is
    higher, since standing there is the only way to it.
    """
    (rows, cols), team, layer = grid_of(known), team_of(known), safety_layer(known)
    hopes, undecided = np.full(len(upper), -_MOST_HOPE), undecided_of(known, agent)
    enough = patience * agent.weight[layer]
    for row in span(centre // cols, near, rows):
        for col in span(centre % cols, near, cols):
            cell = row * cols + col
            bound, weight = upper[cell], weight_at(known, layer, cell)
            reach = _reach(known, agent, mean_at(known, layer, cell), enough) if 0 < weight < enough else 0.0
            for next_row in span(row, 1, rows):
                for next_col in span(col, 1, cols):
                    other = next_row * cols + next_col
                    if undecided[other] and math.hypot(next_row - row, next_col - col) <= reach:
                        bound = max(bound, upper[other])
            hope = min((bound - team.background) / team.scale[FIELD], _MOST_HOPE)
            hopes[cell] = hope - abs(hope) * _TOLL * delays[cell]
    return hopes


@inline
def _reach(known: Knowledge, agent: Record, mean: float, weight: float) -> float:
    """How many cells away the slope would prove others, from a cell with this record."""
    team, layer = team_of(known), safety_layer(known)
    lower, upper = bounds_for(known, layer, mean, weight)
    limit, drift = team.c / agent.b, team.drift[layer]
    low, high = (limit, lower - drift) if agent.b > 0 else (upper + drift, limit)
    if high <= low:
        return 0.0
    if team.ratio[0] == 1:
        return float(min((high - low) / team.rise[0], _LONGEST_REACH))
    if low <= 0:
        return _LONGEST_REACH
    return float(min(math.log(high / low) / math.log(team.ratio[0]), _LONGEST_REACH))


@inline
def _sum_within(running: Array, centre: int, reach: float) -> float:
    """Over the octagon of cells within `reach` by straight and diagonal steps, from sums along rows."""
    rows, cols, total = running.shape[0], running.shape[1] - 1, 0.0
    centre_row, centre_col = divmod(centre, cols)
    for row in span(centre_row, int(reach), rows):
        down = abs(row - centre_row)
        across = int(min(reach - _DIAGONAL_EXTRA * down, (reach - down) / _DIAGONAL_EXTRA))
        total += running[row, min(centre_col + across + 1, cols)] - running[row, max(centre_col - across, 0)]
    return total
