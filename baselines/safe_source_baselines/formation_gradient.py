"""Gradient climbing by circular formations, after Briñón-Arranz, Schenato and Seuret (2015)."""

import math
from typing import NamedTuple

import numpy as np

from safe_source_env import View
from safe_source_env.kernels import (
    FIELD,
    NOBODY,
    Array,
    Entry,
    Knowledge,
    Record,
    agents_of,
    cell_of,
    grid_of,
    inline,
    is_certified,
    kernel,
    mean_at,
    record,
    span,
    team_of,
    weight_at,
)
from safe_source_env.support import checks
from safe_source_env.team.estimates import estimate_sources, evidence_of

from .planning.episodic import Episodic
from .planning.exploring import best_reachable, lessons_of, undecided_widths
from .planning.logarithms import LOG_SCALE, is_logarithmic, log_mean
from .planning.probing import Probing, landscape_of, probing_for
from .planning.routes import can_follow, is_silent, lay_route, new_stream, team_maps
from .planning.staleness import (
    Ageing,
    TunedForDrift,
    ageing_for,
    fill_usable_delays,
    renewal_times,
    with_ways_out,
)

REGROUP_STEPS = 10  # how often stragglers are routed, and circles that share a source are parted
_LEASH = 1.5  # how far, in cells, a centre may run ahead of its leader's place in the circle
_TRAIL = 2  # cells round a point sensor whose readings stand in for its window

_CIRCLE = record(("row", "f8"), ("col", "f8"), ("south", "f8"), ("east", "f8"))  # centre, and velocity


class _Memory(NamedTuple):
    circles: Array  # (circles,) _CIRCLE
    members: Array  # (circles, size) agents, the leader first; NOBODY fills the last circle
    offsets: Array  # (agents, 2) each agent's place, from its circle's centre
    routes: Array  # (agents, H * W) the cell after each cell on a longer way; NOBODY off it
    stream: Array
    gain: float
    momentum: float
    ageing: Ageing | None
    restarts: Array  # the decisions at which the lowest circle starts again
    probing: Probing | None
    logarithmic: bool  # it climbs the field's logarithm


class FormationGradient(TunedForDrift, Episodic[_Memory]):
    """Circles of agents, each climbing the gradient that its members' readings give.

    From "Distributed source seeking via a circular formation of agents under communication constraints"
    (IEEE Transactions on Control of Network Systems 3), written from memory of it. That has one circle, one
    source and no limit. Here the team forms circles of `members` agents and `radius` cells; a circle of one
    is its own sensor window. The gradient is that of the plane fitted to the members' windows, which on a
    perfect circle is the published weighted sum. A centre moves `gain` cells per unit of slope over scale,
    at most one a step, smoothed by `momentum`. Agents keep as near their places as certified cells allow.
    Where sources count, a circle that finds another on its source starts again from the edge of the
    certified cells. Unset parameters take their tuned values.

    Where something drifts, the lowest circle also starts again every `period` steps. `stale` and `reserve`
    are SafeSearch's, and so is `patience`. A circle with a point sensor turns, even a circle of one, and
    the plane is fitted to the cells that its members have lately passed.
    """

    name = "formation-gradient"
    keeps_certified = True

    def __init__(
        self,
        members: int | None = None,
        radius: float | None = None,
        gain: float | None = None,
        momentum: float | None = None,
        *,
        period: int | None = None,
        stale: float | None = None,
        reserve: float | None = None,
        patience: int | None = None,
    ) -> None:
        self.members = None if members is None else checks.integer("members", members, 1)
        self.radius = None if radius is None else checks.positive("radius", radius)
        self.gain = None if gain is None else checks.positive("gain", gain)
        self.momentum = None if momentum is None else checks.within("momentum", momentum, 0, 0.999)
        self.patience = None if patience is None else checks.integer("patience", patience, 1)
        super().__init__(period, stale, reserve)

    def start(self, view: View, rng: np.random.Generator) -> _Memory:
        rules, tuned = view.rules, self.parameters(view.rules)
        members = _group(view.positions, min(tuned["members"], rules.num_agents))
        offsets = np.zeros((rules.num_agents, 2))
        for group in (row[row != NOBODY] for row in members):
            angles = 2 * np.pi * (np.arange(len(group)) / len(group) + rng.random())
            is_ring = len(group) > 1 or rules.radii[group[0]] == 0
            offsets[group] = is_ring * tuned["radius"] * np.c_[np.sin(angles), np.cos(angles)]
        circles = np.zeros(len(members), _CIRCLE)
        circles["row"], circles["col"] = (view.positions - offsets)[members[:, 0]].T
        [routes] = team_maps(rules, 1)
        return _Memory(
            circles,
            members,
            offsets,
            routes,
            new_stream(rng),
            float(tuned["gain"]),
            float(tuned["momentum"]),
            ageing_for(rules, tuned),
            np.array(renewal_times(rules, tuned), np.int64),
            probing_for(rules, tuned),
            is_logarithmic(rules),
        )

    def choose(self, view: View, memory: _Memory) -> Array:
        return with_ways_out(view, _decide(view.knowledge, memory), memory.ageing)


def _group(positions: Array, size: int) -> Array:
    """Circles of `size`: each is the first free agent and the free agents nearest to it."""
    free, members = np.arange(len(positions)), np.full((-(-len(positions) // size), size), NOBODY)
    for group in members:
        free = free[np.argsort(np.abs(positions[free] - positions[free[0]]).max(axis=1), kind="stable")]
        group[: len(free)], free = free[:size], free[size:]
    return members


@Entry
def _decide(known: Knowledge, memory: _Memory) -> Array:
    regroup = team_of(known).step % REGROUP_STEPS == REGROUP_STEPS - 1
    if regroup and team_of(known).by_source:
        _part_circles(known, memory)
    for time in memory.restarts:
        if time == team_of(known).step:
            _restart(known, memory, _lowest_leader(known, memory))
    cells, taken = np.empty((len(agents_of(known)), 2), np.int64), np.zeros(memory.routes.shape[1], np.bool_)
    for number, circle in enumerate(memory.circles):
        _climb(known, memory, circle, memory.members[number])
        _turn(known, memory, memory.members[number])
        for index in memory.members[number]:
            if index != NOBODY:
                row, col = circle.row + memory.offsets[index, 0], circle.col + memory.offsets[index, 1]
                cell = _toward(known, memory, index, row, col, regroup, taken)
                taken[cell] = not team_of(known).by_source  # where cells count, a shared one is wasted
                cells[index, 0], cells[index, 1] = divmod(cell, grid_of(known)[1])
    return cells


@kernel
def _climb(known: Knowledge, memory: _Memory, circle: Record, members: Array) -> None:
    """Move a centre up the gradient, but never far from its leader, whom the limit may hold back."""
    south, east = _gradient(known, memory, circle, members)
    gain = memory.gain / (LOG_SCALE if memory.logarithmic else team_of(known).scale[FIELD])
    pull = (1 - memory.momentum) * gain / max(gain * math.hypot(south, east), 1.0)
    circle.south = memory.momentum * circle.south + pull * south
    circle.east = memory.momentum * circle.east + pull * east
    first = _first_heard(known, members)
    leader, offset = agents_of(known)[first], memory.offsets[first]
    row, col = leader.row - offset[0], leader.col - offset[1]
    circle.row = min(max(circle.row + circle.south, row - _LEASH), row + _LEASH)
    circle.col = min(max(circle.col + circle.east, col - _LEASH), col + _LEASH)


@inline
def _first_heard(known: Knowledge, members: Array) -> int:
    """Who leads a circle now. One that waited for a silent leader would wait for ever."""
    for index in members:
        if index != NOBODY and not is_silent(known, index):
            return int(index)
    return int(members[0])


@inline
def _turn(known: Knowledge, memory: _Memory, members: Array) -> None:
    """Move the places of a circle with a point sensor about a cell round it."""
    if agents_of(known)[members[0]].radius == 0:
        for index in members:
            if index != NOBODY:
                south, east = memory.offsets[index, 0], memory.offsets[index, 1]
                angle = 1 / max(math.hypot(south, east), 1.0)
                memory.offsets[index, 0] = south * math.cos(angle) + east * math.sin(angle)
                memory.offsets[index, 1] = east * math.cos(angle) - south * math.sin(angle)


@kernel
def _gradient(known: Knowledge, memory: _Memory, circle: Record, members: Array) -> tuple[float, float]:
    """The slope, south and east, of the least-squares plane through the windows of the members in place."""
    rows, cols = grid_of(known)
    sums = np.zeros((3, 4))  # of (1, row, col) times (1, row, col, value)
    for index in members:
        agent, offset = agents_of(known)[index], memory.offsets[index]
        astray = math.hypot(agent.row - circle.row - offset[0], agent.col - circle.col - offset[1])
        if index == NOBODY or astray > 2 * _LEASH:
            continue
        for row in span(agent.row, agent.radius or _TRAIL, rows):
            for col in span(agent.col, agent.radius or _TRAIL, cols):
                if weight_at(known, FIELD, row * cols + col) > 0:
                    value = _height(known, row * cols + col, memory.logarithmic)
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


@inline
def _height(known: Knowledge, cell: int, logarithmic: bool) -> float:
    team, mean = team_of(known), mean_at(known, FIELD, cell)
    return float(log_mean(known, FIELD, cell) if logarithmic else mean - team.background)


@kernel
def _toward(
    known: Knowledge, memory: _Memory, index: int, row: float, col: float, regroup: bool, taken: Array
) -> int:
    """An agent's next cell: along its route, if any, or else the free certified one nearest its place."""
    (rows, cols), agent, route = grid_of(known), agents_of(known)[index], memory.routes[index]
    here, gap = cell_of(known, agent), math.hypot(agent.row - row, agent.col - col)
    if regroup and gap > 2 * _LEASH and not is_silent(known, index):
        nearness = np.empty(len(route))
        for cell in range(len(route)):
            nearness[cell] = -((cell // cols - row) ** 2) - (cell % cols - col) ** 2
        _send(known, memory, index, nearness)
    onward = route[here] if can_follow(known, agent, route) else NOBODY
    route[here] = NOBODY
    if onward != NOBODY:
        return int(onward)
    best, gap = here, math.inf if taken[here] else gap
    for near_row in span(agent.row, 1, rows):
        for near_col in span(agent.col, 1, cols):
            cell, distance = near_row * cols + near_col, math.hypot(near_row - row, near_col - col)
            if distance < gap and not taken[cell] and is_certified(known, agent, cell):
                best, gap = cell, distance
    return best


@kernel
def _part_circles(known: Knowledge, memory: _Memory) -> None:
    """Of the circles on one estimated source the highest stays; the others' leaders go to new ground."""
    smooth = landscape_of(known, evidence_of(known, FIELD), memory.probing)
    labels = estimate_sources(known, smooth)
    for leader in memory.members[:, 0]:
        here, crowded = cell_of(known, agents_of(known)[leader]), False
        for other in memory.members[:, 0]:
            there = cell_of(known, agents_of(known)[other])
            crowded |= labels[there] == labels[here] and (smooth[there], other) > (smooth[here], leader)
        if crowded and not is_silent(known, leader):
            _restart(known, memory, leader)


@inline
def _lowest_leader(known: Knowledge, memory: _Memory) -> int:
    lowest, least = memory.members[0, 0], math.inf
    for leader in memory.members[:, 0]:
        mean = mean_at(known, FIELD, cell_of(known, agents_of(known)[leader]))
        if mean < least:
            lowest, least = leader, mean
    return int(lowest)


@kernel
def _restart(known: Knowledge, memory: _Memory, leader: int) -> None:
    """Send a circle's leader to new ground, unless it is on its way somewhere."""
    agent = agents_of(known)[leader]
    if memory.routes[leader, cell_of(known, agent)] == NOBODY:
        wanted = undecided_widths(known, agent, memory.ageing)
        _send(known, memory, leader, lessons_of(known, agent, wanted, memory.probing))


@kernel
def _send(known: Knowledge, memory: _Memory, index: int, scores: Array) -> None:
    """Route an agent to the certified cell with the highest score that it can reach."""
    agent, route = agents_of(known)[index], memory.routes[index]
    delays = np.empty(len(route), np.int32)
    fill_usable_delays(known, agent, memory.ageing, delays)
    route[:] = NOBODY
    lay_route(known, agent, delays, scores, best_reachable(scores, delays, memory.stream), route)
