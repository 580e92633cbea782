"""The certified ways to the best sources of a field that stands still.

A way's *loss* is what the agent earns less on it than at its end, waits for proofs included. An agent takes
the certified move that leaves the least loss, so it gains from each proof that comes early.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np

from safe_source_env import Truth, View
from safe_source_env.kernels import (
    NOBODY,
    Array,
    Entry,
    Knowledge,
    Record,
    agents_of,
    assign,
    cell_of,
    fill_certified,
    grid_of,
    kernel,
    means_of,
    no_options,
    offer,
    safety_layer,
    span,
    team_of,
    weights_of,
)

from ..planning.matching import label_count
from .informed import guard_of, values_of
from .moves import best_move, certified_moves
from .proof import highest_provable, margin_of, proof_widths, readings_to_prove, steps_to_enter

_BYTES_PER_CELL = 16  # for each agent
_PLAN_LIFE = 0.25  # of the steps so far
_LEAST_LOSS = 1e-6  # of a step, as a share of the goal's value, so that every way leads on


class _Ground(NamedTuple):
    values: Array
    labels: Array
    guard: Array


class Approach:
    """Plans ever less often, until every agent has arrived."""

    def __init__(self, view: View, truth: Truth) -> None:
        rules = view.rules
        rules.require_team_maps(_BYTES_PER_CELL)
        self._ground = _Ground(values_of(truth, rules), truth.labels.flatten(), guard_of(truth))
        self._homes = np.full(rules.num_agents, NOBODY)  # each agent's source
        self._prospects = np.empty((rules.num_agents, rules.walls.size))  # minus the loss from each cell on
        self._plan_at, self._arrived = 0, False

    def next_cells(self, view: View) -> Array:
        cells = np.empty((len(self._homes), 2), np.int64)
        if view.step >= self._plan_at and not self._arrived:
            self._plan(view)
        on_course, self._arrived = _advance(view.knowledge, self._prospects, cells)
        if not on_course:
            self._plan(view)
            _advance(view.knowledge, self._prospects, cells)
        return cells

    def _plan(self, view: View) -> None:
        _plan(view.knowledge, self._ground, self._homes, self._prospects)
        self._plan_at = view.step + 1 + int(_PLAN_LIFE * view.step)


@Entry
def _advance(known: Knowledge, prospects: Array, cells: Array) -> tuple[bool, bool]:
    """Write each agent's next cell. Returns whether all are on course, and whether all have arrived."""
    cols, on_course, arrived = grid_of(known)[1], True, True
    for index, agent in enumerate(agents_of(known)):
        moves = certified_moves(known, agent)
        if not team_of(known).by_source:
            moves = _without(moves, cells[:index], cols)
        cell = best_move(moves, prospects[index], cell_of(known, agent))
        on_course &= prospects[index, cell] > -math.inf
        arrived &= prospects[index, cell] == 0
        cells[index, 0], cells[index, 1] = divmod(cell, cols)
    return on_course, arrived


@kernel
def _without(moves: Array, taken: Array, cols: int) -> Array:
    count = 0
    for cell in moves:
        free = True
        for other in range(len(taken)):
            free &= cell != taken[other, 0] * cols + taken[other, 1]
        moves[count], count = cell, count + free
    return moves[:count]


@Entry
def _plan(known: Knowledge, ground: _Ground, homes: Array, prospects: Array) -> None:
    agents, steps, options = agents_of(known), np.empty(prospects.shape), no_options(len(homes))
    for index, agent in enumerate(agents):
        _fill_entry_steps(known, agent, ground.guard, steps[index])
        _offer_sources(known, agent, ground, _earnings(ground, homes, index), steps[index], options[index])
    for index, choice in enumerate(assign(options)):
        homes[index] = NOBODY if choice == NOBODY else options[index, choice].label
    for index, agent in enumerate(agents):
        earnings = _earnings(ground, homes, index)
        _fill_prospects(known, agent, ground.labels, homes[index], earnings, steps[index], prospects[index])


@kernel
def _fill_entry_steps(known: Knowledge, agent: Record, guard: Array, steps: Array) -> None:
    """The steps that it takes to enter each cell, with those spent on the rest of its proof."""
    layer, widths, certified = safety_layer(known), proof_widths(known, agent), np.empty(len(guard), np.bool_)
    means, weights, left = means_of(known, layer), weights_of(known, layer), _steps_left(known)
    fill_certified(known, agent, certified)
    for cell in range(len(guard)):
        taken, margin = weights[cell] / agent.weight[layer], margin_of(known, agent, guard[cell])
        needed = 0.0 if certified[cell] else readings_to_prove(widths, margin)
        if taken > 0 and 0 < needed < math.inf:  # the error of the readings so far stays in the mean
            error = margin_of(known, agent, means[cell]) - margin
            needed = readings_to_prove(widths, margin + error * min(taken / needed, 1.0))
        steps[cell] = steps_to_enter(known, agent, needed - taken) if needed - taken < left else math.inf


@kernel
def _steps_left(known: Knowledge) -> int:
    return int(max(team_of(known).horizon - team_of(known).step, 1))


@kernel
def _earnings(ground: _Ground, homes: Array, index: int) -> Array:
    """What an agent adds to the team on each cell: nothing on a teammate's source."""
    taken, earnings = np.zeros(len(ground.labels) + 1, np.bool_), np.empty(len(ground.labels))
    for other, home in enumerate(homes):
        taken[home] = other != index
    for cell in range(len(earnings)):
        earnings[cell] = 0.0 if taken[ground.labels[cell]] else ground.values[cell]
    return earnings


@kernel
def _offer_sources(
    known: Knowledge, agent: Record, ground: _Ground, earnings: Array, steps: Array, options: Array
) -> None:
    """Offer each source at the most that the agent would earn in the rest of the episode by going there."""
    top, losses = highest_provable(ground.values, steps), np.full(len(steps), math.inf)
    for cell in certified_moves(known, agent):
        losses[cell] = 0.0
    delays = _spread(known, agent, _step_losses(top, earnings), steps, losses, NOBODY)
    gains, left = np.zeros(label_count(ground.labels)), _steps_left(known)
    for cell, label in enumerate(ground.labels):
        if label != NOBODY and losses[cell] < math.inf and delays[cell] < left:
            on_the_way = top * delays[cell] - losses[cell]
            gains[label] = max(gains[label], on_the_way + ground.values[cell] * (left - delays[cell]))
    for label, gain in enumerate(gains):
        offer(options, gain, label, NOBODY)


@kernel
def _fill_prospects(
    known: Knowledge, agent: Record, labels: Array, home: int, earnings: Array, steps: Array, out: Array
) -> None:
    """Minus the least loss from each cell to the agent's home. One with no home stays where it is."""
    at_home, losses = np.empty(len(out)), np.full(len(out), math.inf)
    for cell in range(len(out)):
        at_home[cell] = earnings[cell] if labels[cell] == home else 0.0
    top, left, here = highest_provable(at_home, steps), _steps_left(known), cell_of(known, agent)
    for cell in range(len(out)):
        if at_home[cell] > 0 and steps[cell] < math.inf:
            losses[cell] = (top - at_home[cell]) * left
    if top > 0:
        _spread(known, agent, steps, _step_losses(top, earnings), losses, here)
    else:
        losses[here] = 0.0
    for cell in range(len(out)):
        out[cell] = -losses[cell]


@kernel
def _step_losses(top: float, earnings: Array) -> Array:
    losses = np.empty(len(earnings))
    for cell in range(len(losses)):
        losses[cell] = max(top - earnings[cell], _LEAST_LOSS * top)
    return losses


@kernel
def _spread(
    known: Knowledge, agent: Record, leaving: Array, entering: Array, losses: Array, end: int
) -> Array:
    """Dijkstra's search from the finite `losses` until `end`. A move costs `leaving` times `entering`.

    Returns the sum of `entering` along the best way to each cell.
    """
    (rows, cols), reach = grid_of(known), agent.radius if team_of(known).jumps else 1
    sums = np.zeros(len(losses))
    queue = [(losses[cell], cell) for cell in range(len(losses)) if losses[cell] < math.inf]
    heapq.heapify(queue)
    while queue:
        loss, cell = heapq.heappop(queue)
        if cell == end:
            break
        if loss > losses[cell]:
            continue
        for row in span(cell // cols, reach, rows):
            for col in span(cell % cols, reach, cols):
                other = row * cols + col
                further = loss + leaving[cell] * entering[other]
                if further < losses[other]:
                    losses[other], sums[other] = further, sums[cell] + entering[other]
                    heapq.heappush(queue, (further, other))
    return sums
