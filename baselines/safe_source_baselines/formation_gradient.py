"""Gradient climbing by circular formations, after Briñón-Arranz, Schenato and Seuret (2015)."""

import math
from typing import NamedTuple

import numpy as np

from safe_source_env import View
from safe_source_env.core.belief import cell_of, fill_certified, grid_of, is_certified, span
from safe_source_env.core.compiling import Entry, kernel
from safe_source_env.core.state import FIELD, MEAN, NOBODY, WEIGHT, Knowledge
from safe_source_env.support import checks
from safe_source_env.support.arrays import Array, Record, record
from safe_source_env.team.estimates import estimate_sources, smoothed_mean

from .planning.exploring import best_reachable, undecided_widths, window_sums
from .planning.routes import fill_delays, lay_route, new_stream, require_same_task, team_maps
from .tuning import Tuned

REGROUP_STEPS = 10  # how often stragglers are routed, and circles that share a source are parted
_LEASH = 1.5  # how far, in cells, a centre may run ahead of its leader's place in the circle

_CIRCLE = record(("row", "f8"), ("col", "f8"), ("south", "f8"), ("east", "f8"))  # centre, and velocity


class _Mind(NamedTuple):
    circles: Array  # (circles,) _CIRCLE
    members: Array  # (circles, size) agents, the leader first; NOBODY fills the last circle
    offsets: Array  # (agents, 2) each agent's place, from its circle's centre
    routes: Array  # (agents, H * W) the cell after each cell on a longer way; NOBODY off it
    stream: Array
    gain: float
    momentum: float


class FormationGradient(Tuned):
    """Circles of agents, each climbing the gradient that its members' readings give.

    From "Distributed source seeking via a circular formation of agents under communication constraints"
    (IEEE Transactions on Control of Network Systems 3), written from memory of it. That has one circle, one
    source and no limit. Here the team forms circles of `members` agents and `radius` cells; a circle of one
    is its own sensor window. The gradient is that of the plane fitted to the members' windows, which on a
    perfect circle is the published weighted sum. A centre moves `gain` cells per unit of slope over scale,
    at most one a step, smoothed by `momentum`. Agents keep as near their places as certified cells allow.
    Where sources count, a circle that finds another on its source starts again from the edge of the
    certified cells. Unset parameters take their tuned values.
    """

    name = "formation-gradient"

    def __init__(
        self,
        members: int | None = None,
        radius: float | None = None,
        gain: float | None = None,
        momentum: float | None = None,
    ) -> None:
        self.members = None if members is None else checks.integer("members", members, 1)
        self.radius = None if radius is None else checks.positive("radius", radius)
        self.gain = None if gain is None else checks.positive("gain", gain)
        self.momentum = None if momentum is None else checks.within("momentum", momentum, 0, 0.999)

    def reset(self, view: View, rng: np.random.Generator) -> None:
        rules, tuned = view.rules, self.parameters(view.rules)
        members = _group(view.positions, min(tuned["members"], rules.num_agents))
        offsets = np.zeros((rules.num_agents, 2))
        for group in (row[row != NOBODY] for row in members):
            angles = 2 * np.pi * (np.arange(len(group)) / len(group) + rng.random())
            offsets[group] = (len(group) > 1) * tuned["radius"] * np.c_[np.sin(angles), np.cos(angles)]
        circles = np.zeros(len(members), _CIRCLE)
        circles["row"], circles["col"] = (view.positions - offsets)[members[:, 0]].T
        [routes] = team_maps(rules, 1)
        self._mind = _Mind(
            circles, members, offsets, routes, new_stream(rng), float(tuned["gain"]), float(tuned["momentum"])
        )

    def act(self, view: View) -> Array:
        return _decide(view.knowledge, self._mind)


def _group(positions: Array, size: int) -> Array:
    """Circles of `size`: each is the first free agent and the free agents nearest to it."""
    free, members = np.arange(len(positions)), np.full((-(-len(positions) // size), size), NOBODY)
    for group in members:
        free = free[np.argsort(np.abs(positions[free] - positions[free[0]]).max(axis=1), kind="stable")]
        group[: len(free)], free = free[:size], free[size:]
    return members


@Entry
def _decide(known: Knowledge, mind: _Mind) -> Array:
    require_same_task(known, mind.routes)
    regroup = known.team[0].step % REGROUP_STEPS == REGROUP_STEPS - 1
    if regroup and known.team[0].by_source:
        _part_circles(known, mind)
    cells, taken = np.empty((len(known.agents), 2), np.int64), np.zeros(mind.routes.shape[1], np.bool_)
    for number, circle in enumerate(mind.circles):
        _climb(known, mind, circle, mind.members[number])
        for index in mind.members[number]:
            if index != NOBODY:
                row, col = circle.row + mind.offsets[index, 0], circle.col + mind.offsets[index, 1]
                cell = _toward(known, mind, index, row, col, regroup, taken)
                taken[cell] = not known.team[0].by_source  # where cells count, a shared one is wasted
                cells[index, 0], cells[index, 1] = divmod(cell, grid_of(known)[1])
    return cells


@kernel
def _climb(known: Knowledge, mind: _Mind, circle: Record, members: Array) -> None:
    """Move a centre up the gradient, but never far from its leader, whom the limit may hold back."""
    south, east = _gradient(known, mind, circle, members)
    gain = mind.gain / known.team[0].scale[FIELD]
    pull = (1 - mind.momentum) * gain / max(gain * math.hypot(south, east), 1.0)
    circle.south = mind.momentum * circle.south + pull * south
    circle.east = mind.momentum * circle.east + pull * east
    leader, offset = known.agents[members[0]], mind.offsets[members[0]]
    row, col = leader.row - offset[0], leader.col - offset[1]
    circle.row = min(max(circle.row + circle.south, row - _LEASH), row + _LEASH)
    circle.col = min(max(circle.col + circle.east, col - _LEASH), col + _LEASH)


@kernel
def _gradient(known: Knowledge, mind: _Mind, circle: Record, members: Array) -> tuple[float, float]:
    """The slope, south and east, of the least-squares plane through the windows of the members in place."""
    (height, width), planes = grid_of(known), known.cells[FIELD]
    sums = np.zeros((3, 4))  # of (1, row, col) times (1, row, col, value)
    for index in members:
        agent, offset = known.agents[index], mind.offsets[index]
        astray = math.hypot(agent.row - circle.row - offset[0], agent.col - circle.col - offset[1])
        if index == NOBODY or astray > 2 * _LEASH:
            continue
        for row in span(agent.row, agent.radius, height):
            for col in span(agent.col, agent.radius, width):
                if planes[WEIGHT, row, col] > 0:
                    value = planes[MEAN, row, col] - known.team[0].background
                    terms = (1.0, row - circle.row, col - circle.col, value)
                    for entry in range(12):
                        sums[entry // 4, entry % 4] += terms[entry // 4] * terms[entry % 4]
    for axis in range(1, 3):
        for term in range(1, 4):
            sums[axis, term] -= sums[axis, 0] * sums[0, term] / max(sums[0, 0], 1.0)
        sums[axis, axis] += 1e-6  # cells in one line give no slope across it
    determinant = sums[1, 1] * sums[2, 2] - sums[1, 2] ** 2
    return (
        (sums[2, 2] * sums[1, 3] - sums[1, 2] * sums[2, 3]) / determinant,
        (sums[1, 1] * sums[2, 3] - sums[1, 2] * sums[1, 3]) / determinant,
    )


@kernel
def _toward(
    known: Knowledge, mind: _Mind, index: int, row: float, col: float, regroup: bool, taken: Array
) -> int:
    """An agent's next cell: along its route, if any, or else the free certified one nearest its place."""
    (height, width), agent, route = grid_of(known), known.agents[index], mind.routes[index]
    here, gap = cell_of(known, agent), math.hypot(agent.row - row, agent.col - col)
    if regroup and gap > 2 * _LEASH:
        nearness = np.empty(len(route))
        for cell in range(len(route)):
            nearness[cell] = -((cell // width - row) ** 2) - (cell % width - col) ** 2
        _send(known, mind, index, nearness)
    onward, route[here] = route[here], NOBODY
    if onward != NOBODY:
        return int(onward)
    best, gap = here, math.inf if taken[here] else gap
    for near_row in span(agent.row, 1, height):
        for near_col in span(agent.col, 1, width):
            cell, distance = near_row * width + near_col, math.hypot(near_row - row, near_col - col)
            if distance < gap and not taken[cell] and is_certified(known, agent, cell):
                best, gap = cell, distance
    return best


@kernel
def _part_circles(known: Knowledge, mind: _Mind) -> None:
    """Of the circles on one estimated source the highest stays; the others' leaders go to new ground."""
    smooth = smoothed_mean(known)
    labels = estimate_sources(known, smooth)
    for leader in mind.members[:, 0]:
        agent = known.agents[leader]
        here, crowded = cell_of(known, agent), False
        for other in mind.members[:, 0]:
            there = cell_of(known, known.agents[other])
            crowded |= labels[there] == labels[here] and (smooth[there], other) > (smooth[here], leader)
        if crowded and mind.routes[leader, here] == NOBODY:
            _send(known, mind, leader, window_sums(known, undecided_widths(known, agent), agent.radius))


@kernel
def _send(known: Knowledge, mind: _Mind, index: int, scores: Array) -> None:
    """Route an agent to the certified cell with the highest score that it can reach."""
    agent, route = known.agents[index], mind.routes[index]
    certified, delays = np.empty(len(route), np.bool_), np.empty(len(route), np.int32)
    fill_certified(known, agent, certified)
    fill_delays(known, agent, certified, delays)
    route[:] = NOBODY
    lay_route(known, agent, delays, scores, best_reachable(scores, delays, mind.stream), route)
