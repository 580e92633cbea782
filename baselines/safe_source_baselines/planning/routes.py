"""Getting about on certified cells. Cells are flat indices, and maps are flat arrays of H * W."""

import numpy as np

from safe_source_env import Rules
from safe_source_env.kernels import (
    NOBODY,
    Array,
    Knowledge,
    Record,
    agents_of,
    cell_of,
    grid_of,
    inline,
    is_certified,
    kernel,
    last_heard,
    span,
    team_of,
)

UNREACHABLE = -1


def new_stream(rng: np.random.Generator) -> Array:
    """A stream for the kernels' `uniform` and `below`, seeded from a policy's generator."""
    return rng.integers(2**64, size=1, dtype=np.uint64)


def team_maps(rules: Rules, count: int, scratch: int = 0) -> Array:
    """(count, agents, H * W) int32, all NOBODY. Planning takes `scratch` more bytes a cell and agent."""
    rules.require_team_maps(4 * count + scratch)
    return np.full((count, rules.num_agents, rules.walls.size), NOBODY, np.int32)


@kernel
def fill_delays(known: Knowledge, agent: Record, allowed: Array, delays: Array) -> None:
    """The steps that an agent would spend on the way to each cell, if it kept to `allowed` ones.

    That is 0 for a cell that it can move to at once, and UNREACHABLE if no way leads there. Its own cell is
    always allowed, so some cell is always in reach.
    """
    if team_of(known).jumps:
        for cell in range(len(delays)):
            delays[cell] = 0 if allowed[cell] else UNREACHABLE
    else:
        fill_distances(allowed, grid_of(known)[1], cell_of(known, agent), delays)
        for cell in range(len(delays)):
            delays[cell] -= delays[cell] > 0
    delays[cell_of(known, agent)] = 0


@kernel
def fill_distances(allowed: Array, cols: int, origin: int, distances: Array) -> None:
    """The fewest walking steps from `origin` to each cell over `allowed` cells, or UNREACHABLE."""
    rows, stride, waiting = len(allowed) // cols, cols + 2, -2
    bordered = np.full((rows + 2) * stride, UNREACHABLE, np.int32)  # the border spares all checks
    for row in range(rows):
        line, cells = bordered[(row + 1) * stride + 1 :], allowed[row * cols :]
        for col in range(cols):
            line[col] = waiting if cells[col] else UNREACHABLE
    queue, head, tail = np.empty(len(allowed), np.uint32), 0, 1
    queue[0] = (origin // cols + 1) * stride + origin % cols + 1
    bordered[queue[0]] = 0
    while head < tail:
        here, head = queue[head], head + 1
        for move in range(9):
            there = np.uint32(here + (move // 3 - 1) * stride + move % 3 - 1)
            if bordered[there] == waiting:
                bordered[there], queue[tail], tail = bordered[here] + 1, there, tail + 1
    for row in range(rows):
        line, cells = bordered[(row + 1) * stride + 1 :], distances[row * cols :]
        for col in range(cols):
            cells[col] = max(line[col], UNREACHABLE)


@inline
def lay_route(known: Knowledge, agent: Record, delays: Array, worth: Array, goal: int, route: Array) -> None:
    """Write a shortest way to a reachable `goal` into `route`, where route[cell] is the cell after it.

    Of equally short ways it takes that over cells of the most `worth`.
    """
    (rows, cols), here, cell = grid_of(known), cell_of(known, agent), goal
    route[goal] = goal
    while delays[cell] > 0:
        before = UNREACHABLE
        for row in span(cell // cols, 1, rows):
            for col in span(cell % cols, 1, cols):
                other = row * cols + col
                if delays[other] == delays[cell] - 1 and (
                    before == UNREACHABLE or worth[other] > worth[before]
                ):
                    before = other
        route[before], cell = cell, before
    route[here] = cell


@inline
def can_follow(known: Knowledge, agent: Record, route: Array) -> bool:
    """Is the agent on this route, and the next cell of it still certified?"""
    onward = route[cell_of(known, agent)]
    return bool(onward != NOBODY and is_certified(known, agent, onward))


@inline
def is_silent(known: Knowledge, index: int) -> bool:
    """Is this a teammate that was not heard at this step? Its place is old, and no order reaches it."""
    team = team_of(known)
    return bool(index != team.owner and max(last_heard(known, agents_of(known)[index]), 0) < team.step)


@inline
def steps_left(team: Record) -> int:
    """At least 1, since a mission may outlast its horizon."""
    return int(max(team.horizon - team.step, 1))


@inline
def steps_between(one: int, other: int, cols: int) -> int:
    """How many walking steps apart two cells are on open ground."""
    return max(abs(one // cols - other // cols), abs(one % cols - other % cols))
