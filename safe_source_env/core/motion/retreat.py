"""The way back to certified ground, for an agent that stands on a cell which is not certified."""

import numpy as np

from ...support.arrays import Array, Record
from ..belief.cells import (
    certified_near,
    grid_of,
    is_open,
    limit_of,
    place_of,
    safety_layer,
    span,
    value_at,
)
from ..jit.compiling import Entry, inline, kernel
from ..state import Knowledge


@Entry
def find_refuges(known: Knowledge) -> None:
    """Give each agent the move that it may always make, and mark those that have no certified move."""
    for agent in known.agents:
        agent.refuge_down, agent.refuge_across, agent.stranded = 0, 0, False
        if not certified_near(known, agent, agent.row, agent.col):
            row, col = _retreat(known, agent)
            agent.refuge_down, agent.refuge_across = row - agent.row, col - agent.col
            agent.stranded = not certified_near(known, agent, row, col)


@kernel
def _retreat(known: Knowledge, agent: Record) -> tuple[int, int]:
    """A step toward the nearest certified cell or, with none, to the neighbour with the best bound.

    Of equally short ways it takes that whose first cell has the best bound. A jumper goes all the way.
    """
    height, width = grid_of(known)
    queue, first_steps = np.empty(height * width, np.int32), np.zeros(height * width, np.int32)
    count = _queue_neighbours(known, agent, queue)
    for cell in queue[:count]:
        first_steps[cell] = cell + 1
    head = 0
    while head < count:
        (row, col), first_step = divmod(queue[head], width), first_steps[queue[head]]
        if certified_near(known, agent, row, col):
            return (row, col) if known.team.jumps else divmod(first_step - 1, width)
        for near_row in span(row, 1, height):
            for near_col in span(col, 1, width):
                cell = near_row * width + near_col
                if not first_steps[cell] and (known.team.jumps or is_open(known, near_row, near_col)):
                    queue[count], first_steps[cell], count = cell, first_step, count + 1
        head += 1
    return divmod(queue[0], width)


@inline
def _queue_neighbours(known: Knowledge, agent: Record, queue: Array) -> int:
    """List the agent's own cell and the open ones beside it, best bound first. Returns how many."""
    (height, width), count = grid_of(known), 0
    for row in span(agent.row, 1, height):
        for col in span(agent.col, 1, width):
            if is_open(known, row, col):
                place, promise = count, _promise(known, agent, row * width + col)
                while place > 0 and _promise(known, agent, queue[place - 1]) < promise:
                    queue[place], place = queue[place - 1], place - 1
                queue[place], count = row * width + col, count + 1
    return count


@inline
def _promise(known: Knowledge, agent: Record, cell: int) -> float:
    """A cell's best bound, signed so that more is safer."""
    row, col = divmod(cell, grid_of(known)[1])
    place = place_of(known, safety_layer(known), row, col)
    return float(agent.sign * value_at(known, limit_of(known, agent).proving, place))
