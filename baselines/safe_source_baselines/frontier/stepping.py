"""An agent's next cell along its way, which may lead over ground that is not yet certified."""

import math

from safe_source_env.kernels import (
    FIELD,
    NOBODY,
    Array,
    Knowledge,
    Record,
    cell_of,
    grid_of,
    inline,
    is_certified,
    is_wall,
    mean_at,
    span,
    team_of,
    weight_at,
)

from ..planning.routes import steps_between

_SIDESTEP = 2  # cells by which an explorer may leave its way


@inline
def step_home(known: Knowledge, agent: Record, home: int, parents: Array) -> int:
    """The next cell toward home. While that awaits its proof, the highest neighbour that still reads it."""
    rows, cols = grid_of(known)
    best, _, blocked = _follow(known, agent, home, parents)
    if blocked == NOBODY or steps_between(blocked, cell_of(known, agent), cols) > agent.radius:
        return best
    for row in span(agent.row, 1, rows):
        for col in span(agent.col, 1, cols):
            cell = row * cols + col
            reads_it = steps_between(cell, blocked, cols) <= agent.radius
            higher = mean_at(known, FIELD, cell) > mean_at(known, FIELD, best)
            if reads_it and higher and is_certified(known, agent, cell):
                best = cell
    return best


@inline
def step_out(known: Knowledge, agent: Record, goal: int, parents: Array, sidestep_cost: float) -> int:
    """Of the cells that keep an explorer on its way, that which shows the most unseen ground.

    A step further from the goal costs `sidestep_cost` unseen cells.
    """
    (rows, cols), (onward, after, blocked) = grid_of(known), _follow(known, agent, goal, parents)
    if after == NOBODY:
        return onward
    best, most, slack = onward, -math.inf, agent.radius if after == blocked else 1
    for row in span(onward // cols, _SIDESTEP, rows):
        for col in span(onward % cols, _SIDESTEP, cols):
            cell = row * cols + col
            if steps_between(cell, after, cols) <= slack and _can_move_to(known, agent, cell):
                detour = sidestep_cost * steps_between(cell, goal, cols)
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
    near = team_of(known).jumps or steps_between(cell, cell_of(known, agent), grid_of(known)[1]) <= 1
    return bool(near and is_certified(known, agent, cell))


@inline
def _unseen_round(known: Knowledge, row: int, col: int, radius: int) -> int:
    (rows, cols), count = grid_of(known), 0
    for near_row in span(row, radius, rows):
        for near_col in span(col, radius, cols):
            cell = near_row * cols + near_col
            count += weight_at(known, FIELD, cell) == 0 and not is_wall(known, cell)
    return count
