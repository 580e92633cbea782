"""The cells that an agent can take in one step, and the best of them."""

import math

import numpy as np

from safe_source_env.kernels import (
    Array,
    Knowledge,
    Record,
    cell_of,
    fill_certified,
    grid_of,
    inline,
    is_certified,
    is_wall,
    kernel,
    span,
    team_of,
)


@kernel
def open_moves(known: Knowledge, cell: int, leaps: bool) -> Array:
    """The open cells beside this one, or with `leaps` all of them."""
    rows, cols = grid_of(known)
    moves, count = np.empty(rows * cols if leaps else 9, np.int64), 0
    reach = max(rows, cols) if leaps else 1
    for row in span(cell // cols, reach, rows):
        for col in span(cell % cols, reach, cols):
            moves[count], count = row * cols + col, count + (not is_wall(known, row * cols + col))
    return moves[:count]


@kernel
def certified_moves(known: Knowledge, agent: Record) -> Array:
    (rows, cols), jumps = grid_of(known), team_of(known).jumps
    moves, count = open_moves(known, cell_of(known, agent), jumps), 0
    certified = np.empty(rows * cols if jumps else 0, np.bool_)
    if jumps:
        fill_certified(known, agent, certified)
    for cell in moves:
        if certified[cell] if jumps else is_certified(known, agent, cell):
            moves[count], count = cell, count + 1
    return moves[:count]


@inline
def best_move(moves: Array, prospects: Array, usual: int) -> int:
    """The move with the best prospect. It is `usual` in a tie with that, and if none has any."""
    best, chosen = -math.inf, usual
    for cell in moves:
        if prospects[cell] > best or (prospects[cell] == best and cell == usual):
            best, chosen = prospects[cell], cell
    return chosen
