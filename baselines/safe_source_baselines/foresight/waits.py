"""The steps that each move on a field that stands still will take, with those spent on its proof."""

import math
from typing import NamedTuple

import numpy as np

from safe_source_env.kernels import (
    Array,
    Knowledge,
    Record,
    fill_certified,
    grid_of,
    inline,
    is_wall,
    kernel,
    means_of,
    safety_layer,
    span,
    team_of,
    weights_of,
)

from ..planning.routes import steps_left
from .proof import margin_of, proof_widths, readings_to_prove, steps_to_enter


class Waits(NamedTuple):
    """A window proves the cell that is entered. A point sensor proves it from the cell that is left."""

    entering: Array  # (H * W,)
    leaving: Array  # (2, H * W) by a straight move, and by a diagonal one


@kernel
def waits_of(known: Knowledge, agent: Record, guard: Array, informed: bool) -> Waits:
    """Unless `informed`, they are those of an agent that has read nothing yet."""
    waits = Waits(np.full(len(guard), math.inf), np.full((2, len(guard)), math.inf))
    if agent.radius:
        _fill_steps(known, agent, guard, proof_widths(known, agent, 0), informed, waits.entering)
    else:
        for diagonal, steps in enumerate(waits.leaving):
            _fill_steps(known, agent, guard, proof_widths(known, agent, diagonal), informed, steps)
    if informed:
        certified = np.empty(len(guard), np.bool_)
        fill_certified(known, agent, certified)
        for cell in range(len(guard)):
            waits.entering[cell] = 1.0 if certified[cell] else waits.entering[cell]
    return waits


@kernel
def _fill_steps(
    known: Knowledge, agent: Record, guard: Array, widths: Array, informed: bool, steps: Array
) -> None:
    layer, left = safety_layer(known), steps_left(team_of(known))
    means, weights = means_of(known, layer), weights_of(known, layer)
    for cell in range(len(guard)):
        taken, margin = informed * weights[cell] / agent.weight[layer], margin_of(known, agent, guard[cell])
        needed = readings_to_prove(widths, margin)
        if taken > 0 and needed < math.inf:  # the error of the readings so far stays in the mean
            error = margin_of(known, agent, means[cell]) - margin
            needed = readings_to_prove(widths, margin + error * min(taken / needed, 1.0))
        steps[cell] = steps_to_enter(known, agent, needed - taken) if needed - taken < left else math.inf


@inline
def steps_to_move(known: Knowledge, waits: Waits, origin: int, target: int) -> float:
    if waits.leaving[0, origin] >= waits.entering[target] or is_wall(known, target):
        return float(waits.entering[target])
    cols = grid_of(known)[1]
    across = target % cols - origin % cols
    diagonal = int(across != 0 and origin + across != target)
    if diagonal and is_wall(known, origin + across) and is_wall(known, target - across):
        return float(waits.entering[target])  # no slope binds cells across touching walls
    return float(min(waits.entering[target], waits.leaving[diagonal, origin]))


@kernel
def quickest_entries(known: Knowledge, agent: Record, waits: Waits) -> Array:
    """A map of the fewest steps in which each cell can be entered from any neighbour."""
    (rows, cols), steps = grid_of(known), waits.entering.copy()
    for cell in range(0 if agent.radius else len(steps)):
        for row in span(cell // cols, 1, rows):
            for col in span(cell % cols, 1, cols):
                steps[cell] = min(steps[cell], steps_to_move(known, waits, row * cols + col, cell))
    return steps
