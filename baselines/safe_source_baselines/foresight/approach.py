"""The certified ways to the best sources of a field that stands still.

A way's *loss* is what the agent earns less on it than at its end, waits for proofs included. An agent takes
the certified move that leaves the least loss, so it gains from each proof that comes early.

Under radio all copies must agree on who takes which source. So they share the sources out by what all of them
know: at first by the truth and the starts alone, and later only at steps when the whole team is in touch.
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
    grid_of,
    kernel,
    no_options,
    offer,
    span,
    team_of,
)

from ..planning.matching import label_count
from ..planning.owning import all_staying, in_touch, own_agents
from ..planning.routes import steps_left
from .informed import guard_of, values_of
from .moves import best_move, certified_moves
from .proof import highest_provable
from .waits import Waits, quickest_entries, steps_to_move, waits_of

_BYTES_PER_CELL = 8  # for each agent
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
        self._plan_at, self._share_at, self._arrived = 0, 0, False
        if view.agent is not None:
            _share_out(view.knowledge, self._ground, self._homes, False)

    def next_cells(self, view: View) -> Array:
        is_due = view.step >= self._plan_at and not self._arrived
        if view.agent is not None and view.step >= self._share_at and _all_in_touch(view.knowledge):
            self._share_at = _next_time(view)
            self._plan(view, share_out=True)
        elif is_due:
            self._plan(view, share_out=view.agent is None)
        cells, on_course, self._arrived = _advance(view.knowledge, self._prospects)
        if not on_course:
            self._plan(view, share_out=view.agent is None)
            cells, _, _ = _advance(view.knowledge, self._prospects)
        return cells

    def _plan(self, view: View, share_out: bool) -> None:
        if share_out:
            _share_out(view.knowledge, self._ground, self._homes, True)
        _plan_ways(view.knowledge, self._ground, self._homes, self._prospects)
        self._plan_at = _next_time(view)


def _next_time(view: View) -> int:
    return view.step + 1 + int(_PLAN_LIFE * view.step)


@Entry
def _all_in_touch(known: Knowledge) -> bool:
    everyone = True
    for index in range(len(agents_of(known))):
        everyone &= in_touch(known, index)
    return everyone


@Entry
def _advance(known: Knowledge, prospects: Array) -> tuple[Array, bool, bool]:
    """Each agent's next cell, whether all are on course, and whether all have arrived."""
    cells, cols, on_course, arrived = all_staying(known), grid_of(known)[1], True, True
    for index in own_agents(known):
        agent = agents_of(known)[index]
        moves = certified_moves(known, agent)
        if not team_of(known).by_source and team_of(known).owner == NOBODY:
            moves = _without(moves, cells[:index], cols)
        cell = best_move(moves, prospects[index], cell_of(known, agent))
        on_course &= prospects[index, cell] > -math.inf
        arrived &= prospects[index, cell] == 0
        cells[index, 0], cells[index, 1] = divmod(cell, cols)
    return cells, on_course, arrived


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
def _share_out(known: Knowledge, ground: _Ground, homes: Array, informed: bool) -> None:
    """Give each agent its source. Unless `informed`, no reading and no certificate has a say."""
    options = no_options(len(homes))
    for index, agent in enumerate(agents_of(known)):
        waits, losses = waits_of(known, agent, ground.guard, informed), np.full(len(ground.guard), math.inf)
        for cell in certified_moves(known, agent) if informed else np.full(1, cell_of(known, agent)):
            losses[cell] = 0.0
        _offer_sources(known, agent, ground, _earnings(ground, homes, index), waits, losses, options[index])
    for index, choice in enumerate(assign(options)):
        homes[index] = NOBODY if choice == NOBODY else options[index, choice].label


@Entry
def _plan_ways(known: Knowledge, ground: _Ground, homes: Array, prospects: Array) -> None:
    for index in own_agents(known):
        agent, earnings = agents_of(known)[index], _earnings(ground, homes, index)
        waits = waits_of(known, agent, ground.guard, True)
        _fill_prospects(known, agent, ground.labels, homes[index], earnings, waits, prospects[index])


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
    known: Knowledge,
    agent: Record,
    ground: _Ground,
    earnings: Array,
    waits: Waits,
    losses: Array,
    options: Array,
) -> None:
    """Offer each source at the most that the agent would earn in the rest of the episode by going there.

    `losses` is 0 where its ways begin, and otherwise infinite.
    """
    top = highest_provable(ground.values, quickest_entries(known, agent, waits))
    delays = _spread(known, agent, waits, _step_losses(top, earnings), losses, NOBODY)
    gains, left = np.zeros(label_count(ground.labels)), steps_left(team_of(known))
    for cell, label in enumerate(ground.labels):
        if label != NOBODY and losses[cell] < math.inf and delays[cell] < left:
            on_the_way = top * delays[cell] - losses[cell]
            gains[label] = max(gains[label], on_the_way + ground.values[cell] * (left - delays[cell]))
    for label, gain in enumerate(gains):
        offer(options, gain, label, NOBODY)


@kernel
def _fill_prospects(
    known: Knowledge, agent: Record, labels: Array, home: int, earnings: Array, waits: Waits, out: Array
) -> None:
    """Minus the least loss from each cell to the agent's home. One with no home stays where it is."""
    at_home, losses = np.empty(len(out)), np.full(len(out), math.inf)
    for cell in range(len(out)):
        at_home[cell] = earnings[cell] if labels[cell] == home else 0.0
    steps = quickest_entries(known, agent, waits)
    top, left, here = highest_provable(at_home, steps), steps_left(team_of(known)), cell_of(known, agent)
    for cell in range(len(out)):
        if at_home[cell] > 0 and steps[cell] < math.inf:
            losses[cell] = (top - at_home[cell]) * left
    if top > 0:
        _spread(known, agent, waits, _step_losses(top, earnings), losses, here)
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
    known: Knowledge, agent: Record, waits: Waits, step_losses: Array, losses: Array, origin: int
) -> Array:
    """Dijkstra's search from the finite `losses` along the ways that begin there.

    Given an `origin`, it goes back along the ways that end there instead, until it meets that cell. A move
    loses its steps on the cell that it leaves. Returns the steps of the best way for each cell.
    """
    (rows, cols), reach = grid_of(known), max(agent.radius, 1) if team_of(known).jumps else 1
    sums = np.zeros(len(losses))
    queue = [(losses[cell], cell) for cell in range(len(losses)) if losses[cell] < math.inf]
    heapq.heapify(queue)
    while queue:
        loss, cell = heapq.heappop(queue)
        if cell == origin:
            break
        if loss > losses[cell]:
            continue
        for row in span(cell // cols, reach, rows):
            for col in span(cell % cols, reach, cols):
                other = row * cols + col
                left, entered = (cell, other) if origin == NOBODY else (other, cell)
                steps = steps_to_move(known, waits, left, entered)
                further = loss + steps * step_losses[left]
                if further < losses[other]:
                    losses[other], sums[other] = further, sums[cell] + steps
                    heapq.heappush(queue, (further, other))
    return sums
