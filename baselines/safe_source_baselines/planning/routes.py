"""Getting about on certified cells. Cells are flat indices, and maps are flat arrays of H * W."""

import numpy as np

from safe_source_env import Rules
from safe_source_env.core.belief import cell_of, fill_certified, grid_of, span
from safe_source_env.core.compiling import inline, kernel
from safe_source_env.core.state import NOBODY, Knowledge
from safe_source_env.support.arrays import Array, Record

UNREACHABLE = -1
OTHER_TASK = "this view has another grid or team; call the policy's reset() for each episode"


def new_stream(rng: np.random.Generator) -> Array:
    """A stream for the kernels' `uniform` and `below`, seeded from a policy's generator."""
    return rng.integers(2**64, size=1, dtype=np.uint64)


def team_maps(rules: Rules, count: int, scratch: int = 0) -> Array:
    """(count, agents, H * W) int32, all NOBODY. Planning takes `scratch` more bytes a cell and agent."""
    rules.require_team_maps(4 * count + scratch)
    return np.full((count, rules.num_agents, rules.walls.size), NOBODY, np.int32)


@inline
def require_same_task(known: Knowledge, maps: Array) -> None:
    """Kernels check no bounds, so a policy's (agents, H * W) maps must fit the view that it is given."""
    height, width = grid_of(known)
    if maps.shape != (len(known.agents), height * width):
        raise ValueError(OTHER_TASK)


@kernel
def fill_team_delays(known: Knowledge, delays: Array) -> None:
    """(agents, H * W): the steps that each agent would spend on the way to each of its certified cells.

    That is 0 for a cell that it can move to at once, and UNREACHABLE if no certified way leads there.
    """
    allowed = np.empty(delays.shape[1], np.bool_)
    for index, agent in enumerate(known.agents):
        fill_certified(known, agent, allowed)
        fill_delays(known, agent, allowed, delays[index])


@kernel
def fill_delays(known: Knowledge, agent: Record, allowed: Array, delays: Array) -> None:
    """One agent's delays when it keeps to `allowed` cells. Its own cell is always allowed."""
    if known.team[0].jumps:
        for cell in range(len(delays)):
            delays[cell] = 0 if allowed[cell] else UNREACHABLE
    else:
        fill_distances(allowed, grid_of(known)[1], cell_of(known, agent), delays)
        for cell in range(len(delays)):
            delays[cell] -= delays[cell] > 0
    delays[cell_of(known, agent)] = 0


@kernel
def fill_distances(allowed: Array, width: int, origin: int, distances: Array) -> None:
    """The fewest walking steps from `origin` to each cell over `allowed` cells, or UNREACHABLE."""
    height, stride, waiting = len(allowed) // width, width + 2, -2
    bordered = np.full((height + 2) * stride, UNREACHABLE, np.int32)  # the border spares all checks
    for row in range(height):
        line, cells = bordered[(row + 1) * stride + 1 :], allowed[row * width :]
        for col in range(width):
            line[col] = waiting if cells[col] else UNREACHABLE
    queue, head, tail = np.empty(len(allowed), np.uint32), 0, 1
    queue[0] = (origin // width + 1) * stride + origin % width + 1
    bordered[queue[0]] = 0
    while head < tail:
        here, head = queue[head], head + 1
        for move in range(9):
            there = np.uint32(here + (move // 3 - 1) * stride + move % 3 - 1)
            if bordered[there] == waiting:
                bordered[there], queue[tail], tail = bordered[here] + 1, there, tail + 1
    for row in range(height):
        line, cells = bordered[(row + 1) * stride + 1 :], distances[row * width :]
        for col in range(width):
            cells[col] = max(line[col], UNREACHABLE)


@inline
def lay_route(known: Knowledge, agent: Record, delays: Array, worth: Array, goal: int, route: Array) -> None:
    """Write a shortest way to a reachable `goal` into `route`, where route[cell] is the cell after it.

    Of equally short ways it takes that over cells of the most `worth`.
    """
    (height, width), here, cell = grid_of(known), cell_of(known, agent), goal
    route[goal] = goal
    while delays[cell] > 0:
        before = UNREACHABLE
        for row in span(cell // width, 1, height):
            for col in span(cell % width, 1, width):
                other = row * width + col
                if delays[other] == delays[cell] - 1 and (
                    before == UNREACHABLE or worth[other] > worth[before]
                ):
                    before = other
        route[before], cell = cell, before
    route[here] = cell


@inline
def steps_between(one: int, other: int, width: int) -> int:
    """How many walking steps apart two cells are on open ground."""
    return max(abs(one // width - other // width), abs(one % width - other % width))
