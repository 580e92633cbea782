"""The exploring step: go where the sensor window holds the most that is still to be learned."""

import math

import numpy as np

from safe_source_env.core.belief import fill_certified, grid_of, half_width, may_be_safe, span, strip
from safe_source_env.core.compiling import inline, kernel
from safe_source_env.core.lanes import LANES, between, store, where
from safe_source_env.core.randomness import below
from safe_source_env.core.state import AT_LEAST, NOBODY, WEIGHT, Knowledge
from safe_source_env.support.arrays import Array, Record

from .routes import UNREACHABLE

_UNSEEN_WEIGHT = 0.25  # an unseen cell's interval counts as about three times that of one reading


@kernel
def uncertified_cells(known: Knowledge, agent: Record) -> Array:
    """What (17) counts: 1 for each cell outside the agent's safe region, walls aside."""
    proofs = known.cells[0, AT_LEAST].reshape(-1)
    certified, counts = np.empty(len(proofs), np.bool_), np.empty(len(proofs))
    fill_certified(known, agent, certified)
    for cell in range(len(counts)):
        counts[cell] = not (certified[cell] | math.isnan(proofs[cell]))
    return counts


@kernel
def undecided_widths(known: Knowledge, agent: Record) -> Array:
    """The width of the interval of each cell that is neither certified nor proved unsafe; 0 elsewhere."""
    widths, guard = uncertified_cells(known, agent), len(known.cells) - 1
    undecided = np.empty(len(widths))
    for start in range(0, len(widths), LANES):
        mask = between(0, len(widths) - start)
        weight = strip(known, guard, WEIGHT, start, mask)
        width = half_width(known.team[0], guard, where(weight > 0.0, weight, _UNSEEN_WEIGHT))
        store(undecided, start, mask, where(may_be_safe(known, agent, start, mask), width, 0.0))
    for cell in range(len(widths)):
        widths[cell] *= undecided[cell]
    return widths


@inline
def clear_window(known: Knowledge, values: Array, centre: int, radius: int) -> None:
    height, width = grid_of(known)
    for row in span(centre // width, radius, height):
        for col in span(centre % width, radius, width):
            values[row * width + col] = 0.0


@kernel
def window_sums(known: Knowledge, values: Array, radius: int) -> Array:
    """For each cell, the sum of `values` over the sensor window round it."""
    height, width = grid_of(known)
    running = np.zeros((height + 1, width + 1))
    for row in range(height):
        along = 0.0
        for col in range(width):
            along += values[row * width + col]
            running[row + 1, col + 1] = running[row, col + 1] + along
    sums = np.empty(height * width)
    for row in range(height):
        top, bottom = running[max(row - radius, 0)], running[min(row + radius + 1, height)]
        for col in range(width):
            left, right = max(col - radius, 0), min(col + radius + 1, width)
            sums[row * width + col] = (bottom[right] - top[right]) - (bottom[left] - top[left])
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
