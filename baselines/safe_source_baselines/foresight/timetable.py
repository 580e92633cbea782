"""The best ways through a field that moves, by dynamic programming over cells and time.

A *prospect* is the most that an agent can earn from a step on, if that step ends on a given cell. A *toll* is
what it costs to enter a cell, and is infinite where the agent must not stand. Agents plan in turn, each on
what its teammates' ways leave of every source. The order matters, so several are tried.
"""

import math
import weakref
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from safe_source_env import Truth, View
from safe_source_env.kernels import (
    NOBODY,
    Array,
    Entry,
    Knowledge,
    agents_of,
    cell_of,
    grid_of,
    inline,
    is_wall,
    kernel,
    team_of,
)

from .informed import guard_of, values_of
from .moves import open_moves

_LEADERS = 3  # how many agents get to plan first, each before the others in two orders
_BYTES_PER_FRAME = 28  # for each cell and agent, at most


class Timetable(NamedTuple):
    values: Array  # (frames, H * W) as shares of the highest
    labels: Array  # (frames, H * W)
    tolls: Array  # (agents, frames, H * W)
    prospects: Array  # (agents, steps, H * W), with the fine for that step
    ways: Array  # (agents, steps) the cell on which each step should end
    leaps: bool  # a step may end anywhere
    diagonals: Array  # (agents,) whether it may count on diagonal moves


Tolls = Callable[[View, Truth, Array, Array], Array]  # the last two are every frame's values and safety layer

_shared: weakref.WeakKeyDictionary[Truth, dict[object, Timetable]] = weakref.WeakKeyDictionary()


def timetable_for(view: View, truth: Truth, tolls_of: Tolls, leaps: bool, diagonals: Array) -> Timetable:
    """It depends on no reading, so under radio all copies of an oracle agree on it, and one makes it."""
    made = {} if view.agent is None else _shared.setdefault(truth, {})
    key = tolls_of, view.step, view.positions.tobytes()
    if key not in made:
        made[key] = _new_timetable(view, truth, tolls_of, leaps, diagonals)
    return made[key]


def _new_timetable(view: View, truth: Truth, tolls_of: Tolls, leaps: bool, diagonals: Array) -> Timetable:
    rules = view.rules
    steps = (rules.num_agents, rules.horizon)
    rules.require_team_maps(4 * rules.horizon + _BYTES_PER_FRAME * (rules.horizon // rules.frame_steps + 1))
    values = np.array([values_of(frame, rules) for frame in truth.frames])
    values = (values / (values.max() or 1.0)).astype(np.float32)
    timetable = Timetable(
        values,
        labels=np.array([frame.labels.ravel() for frame in truth.frames]),
        tolls=tolls_of(view, truth, values, np.array([guard_of(frame) for frame in truth.frames])),
        prospects=np.empty((*steps, rules.walls.size), np.float32),
        ways=np.full(steps, NOBODY),
        leaps=leaps,
        diagonals=diagonals,
    )
    _plan(view.knowledge, timetable)
    return timetable


@inline
def step_of(known: Knowledge, timetable: Timetable) -> int:
    """The coming step. Past the horizon, the last one is repeated."""
    return int(min(team_of(known).step, timetable.ways.shape[1] - 1))


@inline
def frame_of(known: Knowledge, timetable: Timetable, step: int) -> int:
    """The frame in which a step is scored."""
    return int(min((step + 1) // team_of(known).frame_steps, len(timetable.values) - 1))


@inline
def fine_of(timetable: Timetable) -> float:
    """For one step on a cell whose toll is infinite: more than a whole episode can earn."""
    return float(timetable.ways.shape[1] + 1)


def _plan(known: Knowledge, timetable: Timetable) -> None:
    """The best order's ways are kept. Then all plan once more, so that the first can answer the last."""
    team, trials = np.arange(len(timetable.ways)), {}
    orders = [np.roll(team, -leader)[::way] for leader in team[:_LEADERS] for way in (1, -1)]
    for order in np.unique(orders, axis=0):
        timetable.ways.fill(NOBODY)
        trials[_plan_in_turn(known, timetable, order)] = order, timetable.ways.copy()
    order, timetable.ways[:] = trials[max(trials)]
    _plan_in_turn(known, timetable, order)


@Entry
def _plan_in_turn(known: Knowledge, timetable: Timetable, order: Array) -> float:
    """Returns the sum of what each agent adds to the ways that were laid before its own."""
    added = 0.0
    for index in order:
        _fill_prospects(known, timetable, index)
        added += _trace_way(known, timetable, index, cell_of(known, agents_of(known)[index]))
    return added


@kernel
def _fill_prospects(known: Knowledge, timetable: Timetable, index: int) -> None:
    (rows, cols), prospects = grid_of(known), timetable.prospects[index]
    earnings, fees = np.empty(rows * cols, np.float32), np.zeros(rows * cols, np.float32)
    later, bordered = np.zeros(rows * cols, np.float32), np.full((rows + 2, cols + 2), -np.inf, np.float32)
    for step in range(len(prospects) - 1, -1, -1):
        frame, now = frame_of(known, timetable, step), prospects[step]
        is_new = step == len(prospects) - 1 or frame != frame_of(known, timetable, step + 1)
        if is_new or _teammates_move(timetable.ways, index, step):
            _fill_earnings(known, timetable, index, step, earnings)
        if timetable.leaps:
            _fill_best_anywhere(later, now)
        else:
            _fill_best_nearby(later, fees, timetable.diagonals[index], bordered, now)
        for cell in range(len(now)):
            now[cell] += earnings[cell]
        if is_new:
            for cell, toll in enumerate(timetable.tolls[index, frame]):
                fees[cell] = _fee(toll)
        later = now


@inline
def _fee(toll: float) -> float:
    """A cell with an infinite toll is fined instead, for each step on it."""
    return toll if toll < math.inf else 0.0


@inline
def _teammates_move(ways: Array, index: int, step: int) -> bool:
    moved = False
    for other in range(len(ways)):
        moved |= other != index and ways[other, step] != ways[other, step + 1]
    return moved


@kernel
def _fill_earnings(known: Knowledge, timetable: Timetable, index: int, step: int, earnings: Array) -> None:
    """What an agent would add to its teammates' value on each cell, less any fine."""
    frame, fine = frame_of(known, timetable, step), fine_of(timetable)
    values, labels, tolls = timetable.values[frame], timetable.labels[frame], timetable.tolls[index, frame]
    for cell in range(len(earnings)):
        earnings[cell] = values[cell]
    for other, held in enumerate(timetable.ways[:, step]):
        if other != index and held != NOBODY and timetable.tolls[other, frame, held] < math.inf:
            label, value = labels[held], values[held]
            for cell in range(len(earnings)):
                left = min(earnings[cell], max(values[cell] - value, np.float32(0)))
                earnings[cell] = left if labels[cell] == label else earnings[cell]
    for cell in range(len(earnings)):
        earnings[cell] -= np.float32(fine if tolls[cell] == math.inf else 0.0)
        earnings[cell] = -np.float32(math.inf) if is_wall(known, cell) else earnings[cell]


@inline
def _fill_best_anywhere(later: Array, out: Array) -> None:
    best = -math.inf
    for prospect in later:
        best = max(best, prospect)
    for cell in range(len(out)):
        out[cell] = best


@kernel
def _fill_best_nearby(later: Array, fees: Array, diagonals: bool, bordered: Array, out: Array) -> None:
    """The best of staying and of entering a neighbour. The border spares all checks."""
    rows, cols = bordered.shape[0] - 2, bordered.shape[1] - 2
    for row in range(rows):
        line, prospects, costs = bordered[row + 1, 1:], later[row * cols :], fees[row * cols :]
        for col in range(cols):
            line[col] = prospects[col] - costs[col]
    for row in range(rows):
        above, level, below = bordered[row], bordered[row + 1], bordered[row + 2]
        line, staying = out[row * cols :], later[row * cols :]
        for col in range(cols):
            straight = max(staying[col], above[col + 1], level[col], level[col + 2], below[col + 1])
            diagonal = max(above[col], above[col + 2], below[col], below[col + 2])
            line[col] = max(straight, diagonal) if diagonals else straight


@kernel
def _trace_way(known: Knowledge, timetable: Timetable, index: int, here: int) -> float:
    """Returns the prospect of the whole way."""
    whole = 0.0
    for step, prospects in enumerate(timetable.prospects[index]):
        tolls, best = timetable.tolls[index, frame_of(known, timetable, step)], prospects[here]
        for cell in open_moves(known, here, timetable.leaps):
            if prospects[cell] - _fee(tolls[cell]) > best:
                best, here = prospects[cell] - _fee(tolls[cell]), cell
        timetable.ways[index, step], whole = here, whole if step else best
    return whole
