"""The exploring step: go where the sensor window holds the most that is still to be learned."""

import math

import numpy as np

from safe_source_env.kernels import (
    NOBODY,
    Array,
    Knowledge,
    Record,
    below,
    fill_certified,
    grid_of,
    half_width,
    inline,
    is_wall,
    kernel,
    safety_layer,
    span,
    undecided_of,
    weights_of,
)

from .probing import Probing, within_proof
from .routes import UNREACHABLE
from .staleness import Ageing, count_stale

_UNSEEN_WEIGHT = 0.25  # an unseen cell's interval counts as about three times that of one reading
_POINT_CLAIM = 5  # cells round its goal that an agent with a point sensor keeps teammates from


@kernel
def uncertified_cells(known: Knowledge, agent: Record, ageing: Ageing | None) -> Array:
    """What the paper's exploring step (17) counts: 1 for each cell that is neither certified nor a wall."""
    rows, cols = grid_of(known)
    certified, counts = np.empty(rows * cols, np.bool_), np.empty(rows * cols)
    fill_certified(known, agent, certified)
    for cell in range(len(counts)):
        counts[cell] = not (certified[cell] | is_wall(known, cell))
    count_stale(known, agent, ageing, 1.0, counts)
    return counts


@kernel
def undecided_widths(known: Knowledge, agent: Record, ageing: Ageing | None) -> Array:
    """Half the width of the interval of each cell that is neither certified nor proved unsafe; else 0."""
    layer, undecided = safety_layer(known), undecided_of(known, agent)
    weights, widths = weights_of(known, layer), np.zeros(len(undecided))
    unseen = half_width(known, layer, _UNSEEN_WEIGHT)
    for cell in range(len(widths)):
        if undecided[cell]:
            widths[cell] = half_width(known, layer, weights[cell]) if weights[cell] > 0 else unseen
    count_stale(known, agent, ageing, unseen, widths)
    return widths


@kernel
def lessons_of(known: Knowledge, agent: Record, wanted: Array, probing: Probing | None) -> Array:
    """For each cell, how much of `wanted` the agent would settle from there."""
    if probing is not None:  # noqa: SIM102, so that Numba prunes the branch
        if agent.radius == 0:
            return within_proof(known, agent, wanted, probing.patience)
    return window_sums(known, wanted, agent.radius)


@inline
def leave_to(known: Knowledge, teammate: Record, goal: int, wanted: Array) -> None:
    """Clear what a teammate will learn at its goal."""
    clear_window(known, wanted, goal, teammate.radius or _POINT_CLAIM)


@inline
def clear_window(known: Knowledge, values: Array, centre: int, radius: int) -> None:
    rows, cols = grid_of(known)
    for row in span(centre // cols, radius, rows):
        for col in span(centre % cols, radius, cols):
            values[row * cols + col] = 0.0


@kernel
def window_sums(known: Knowledge, values: Array, radius: int) -> Array:
    """For each cell, the sum of `values` over the sensor window round it."""
    rows, cols = grid_of(known)
    running = np.zeros((rows + 1, cols + 1))
    for row in range(rows):
        along = 0.0
        for col in range(cols):
            along += values[row * cols + col]
            running[row + 1, col + 1] = running[row, col + 1] + along
    sums = np.empty(rows * cols)
    for row in range(rows):
        top, bottom = running[max(row - radius, 0)], running[min(row + radius + 1, rows)]
        for col in range(cols):
            left, right = max(col - radius, 0), min(col + radius + 1, cols)
            sums[row * cols + col] = (bottom[right] - top[right]) - (bottom[left] - top[left])
    return sums


@inline
def best_reachable(scores: Array, delays: Array, stream: Array) -> int:
    """The reachable cell with the highest score. Ties, to nine digits, are broken at random."""
    best, chosen, ties = -math.inf, NOBODY, 0
    for cell in range(len(scores)):
        if delays[cell] != UNREACHABLE and scores[cell] >= best - 1e-9 * abs(best):
            ties = 1 if scores[cell] - 1e-9 * abs(scores[cell]) > best else ties + 1
            best = max(best, scores[cell])
            if below(stream, ties) == 0:
                chosen = cell
    return chosen
