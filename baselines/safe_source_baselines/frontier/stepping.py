"""An agent's next cell along its way, which may lead over ground that is not yet certified."""

import math

from safe_source_env.core.belief import cell_of, grid_of, is_certified, is_open, span
from safe_source_env.core.compiling import inline
from safe_source_env.core.state import FIELD, MEAN, NOBODY, WEIGHT, Knowledge
from safe_source_env.support.arrays import Array, Record

from ..planning.routes import steps_between

_SIDESTEP = 2  # cells by which an explorer may leave its way


@inline
def step_home(known: Knowledge, agent: Record, home: int, parents: Array) -> int:
    """Onward; or, if it must wait for a proof, the highest neighbour from which it still reads that cell."""
    (height, width), means = grid_of(known), known.cells[FIELD, MEAN]
    best, _, blocked = _follow(known, agent, home, parents)
    if blocked == NOBODY or steps_between(blocked, cell_of(known, agent), width) > agent.radius:
        return best
    for row in span(agent.row, 1, height):
        for col in span(agent.col, 1, width):
            cell, higher = row * width + col, means[row, col] > means[best // width, best % width]
            if (
                higher
                and is_certified(known, agent, cell)
                and steps_between(cell, blocked, width) <= agent.radius
            ):
                best = cell
    return best


@inline
def step_out(known: Knowledge, agent: Record, goal: int, parents: Array, purpose: float) -> int:
    """Of the cells that keep an explorer on its way, that which shows the most unseen ground.

    A step further from the goal is worth `purpose` unseen cells.
    """
    (height, width), (onward, after, blocked) = grid_of(known), _follow(known, agent, goal, parents)
    if after == NOBODY:
        return onward
    best, most, slack = onward, -math.inf, agent.radius if after == blocked else 1
    for row in span(onward // width, _SIDESTEP, height):
        for col in span(onward % width, _SIDESTEP, width):
            cell = row * width + col
            if steps_between(cell, after, width) <= slack and _can_move_to(known, agent, cell):
                detour = purpose * steps_between(cell, goal, width)
                worth = _unseen_round(known, row, col, agent.radius) - detour
                if worth > most:
                    best, most = cell, worth
    return best


@inline
def _follow(known: Knowledge, agent: Record, end: int, parents: Array) -> tuple[int, int, int]:
    """The furthest cell of the way that the agent can move to, the one after it, and the first uncertified.

    Off its way, the agent has its own cell and none after it.
    """
    cell, after, blocked = end, end, NOBODY
    while cell != NOBODY:
        if _can_move_to(known, agent, cell):
            return cell, after, blocked
        if not is_certified(known, agent, cell):
            blocked = cell
        cell, after = parents[cell], cell
    return cell_of(known, agent), NOBODY, blocked


@inline
def _can_move_to(known: Knowledge, agent: Record, cell: int) -> bool:
    near = known.team[0].jumps or steps_between(cell, cell_of(known, agent), grid_of(known)[1]) <= 1
    return bool(near and is_certified(known, agent, cell))


@inline
def _unseen_round(known: Knowledge, row: int, col: int, radius: int) -> int:
    (height, width), count = grid_of(known), 0
    for near_row in span(row, radius, height):
        for near_col in span(col, radius, width):
            count += known.cells[FIELD, WEIGHT, near_row, near_col] == 0 and is_open(
                known, near_row, near_col
            )
    return count
