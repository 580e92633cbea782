"""Keeping a way out, where certificates expire.

A *haven* is a cell whose margin is at least `reserve` drifts. A cell has a *way out* if an agent that enters
it at the coming step can still reach a haven, over cells that stay certified until it has passed them, even
if no reading renews them. Where the safety layer does not drift, every certified cell has one.

- `keep_ways_out(view, cells, reserve)` mends a whole team's moves, from Python.
- `ways_out(view, agent, reserve)` marks an agent's cells that have one, from Python.
- `nearest_way_out(known, agent, wanted, margins, deadlines)` mends one move, in a kernel.
- `deadlines_of(known, agent, reserve)` is a map for planning: a cell has a way out where it is at least 0.
"""

import math

import numpy as np

from safe_source_env import View
from safe_source_env.kernels import (
    Array,
    Entry,
    Knowledge,
    Record,
    agents_of,
    fill_certified,
    grid_of,
    inline,
    kernel,
    margins_of,
    refuge_of,
    safety_layer,
    span,
    team_of,
)

from .owning import own_agents

NO_WAY_OUT = -1
FOREVER = 1 << 30


def keep_ways_out(view: View, cells: Array, reserve: float) -> Array:
    """The team's next cells, shaped (agents, 2). Each that will be used is replaced if it has no way out."""
    return _keep_ways_out(view.knowledge, cells, float(reserve)) if view.rules.certificates_expire else cells


def ways_out(view: View, agent: int, reserve: float) -> Array:
    """(H, W): the cells that are certified for an agent, and have a way out."""
    if not view.rules.certificates_expire:
        return np.asarray(view.certified[agent])
    return _deadlines(view.knowledge, agent, float(reserve)).reshape(view.rules.shape) >= 0


@Entry
def _deadlines(known: Knowledge, index: int, reserve: float) -> Array:
    return deadlines_of(known, agents_of(known)[index], reserve)


@Entry
def _keep_ways_out(known: Knowledge, cells: Array, reserve: float) -> Array:
    kept, cols = cells.copy(), grid_of(known)[1]
    for index in own_agents(known):
        cell = _keep_way_out(
            known, agents_of(known)[index], cells[index, 0] * cols + cells[index, 1], reserve
        )
        kept[index, 0], kept[index, 1] = divmod(cell, cols)
    return kept


@kernel
def _keep_way_out(known: Knowledge, agent: Record, wanted: int, reserve: float) -> int:
    margins = margins_of(known, agent)
    if margins[wanted] >= reserve * team_of(known).drift[safety_layer(known)]:  # a haven needs no deadlines
        return wanted
    return nearest_way_out(known, agent, wanted, margins, deadlines_of(known, agent, reserve))


@inline
def nearest_way_out(known: Knowledge, agent: Record, wanted: int, margins: Array, deadlines: Array) -> int:
    """`wanted` if it has a way out, or else the nearest cell to it that has one and is in the agent's reach.

    If none has, it is the certified cell in reach with the most margin, or at last the agent's refuge.
    """
    rows, cols = grid_of(known)
    reach = max(rows, cols) if team_of(known).jumps else 1
    best, least_gap, most_margin = refuge_of(known, agent), math.inf, 0.0
    for row in span(agent.row, reach, rows):
        for col in span(agent.col, reach, cols):
            cell = row * cols + col
            gap = math.hypot(row - wanted // cols, col - wanted % cols) if deadlines[cell] >= 0 else math.inf
            if gap < least_gap or (gap == least_gap and margins[cell] > most_margin):
                best, least_gap, most_margin = cell, gap, margins[cell]
    return best


@kernel
def deadlines_of(known: Knowledge, agent: Record, reserve: float) -> Array:
    """A new map of the steps for which the agent could stay on each cell after the coming one, and get out.

    It is NO_WAY_OUT where the agent should not go, and FOREVER at certified cells if nothing drifts.
    """
    team, margins = team_of(known), margins_of(known, agent)
    drift, certified = team.drift[safety_layer(known)], np.empty(len(margins), np.bool_)
    expiries, deadlines = np.empty(len(margins), np.int32), np.empty(len(margins), np.int32)
    fill_certified(known, agent, certified)
    latest = NO_WAY_OUT
    for cell, margin in enumerate(margins):
        expiries[cell] = _expiry(team, margin, drift) if certified[cell] else NO_WAY_OUT
        deadlines[cell] = expiries[cell] if drift == 0 or margin >= reserve * drift else NO_WAY_OUT
        latest = max(latest, deadlines[cell])
    if team.jumps:
        for cell, expiry in enumerate(expiries):
            deadlines[cell] = max(int(deadlines[cell]), min(int(expiry), latest - 1))
    else:
        _spread(known, expiries, deadlines)
    return deadlines


@inline
def _expiry(team: Record, margin: float, drift: float) -> int:
    """For how many steps after the coming one a certificate lasts. A trusted start's ends with its frame."""
    if drift == 0:
        return FOREVER
    rest_of_frame = team.frame_steps - 1 - (team.step + 1) % team.frame_steps
    return int(min(rest_of_frame + team.frame_steps * np.floor(max(margin, 0.0) / drift), FOREVER))


@inline
def _spread(known: Knowledge, expiries: Array, deadlines: Array) -> None:
    """Raise each deadline to a step before its best neighbour's, or to its expiry, in sweeps to and fro."""
    (rows, cols), raised, backwards = grid_of(known), True, False
    while raised:
        raised, backwards = False, not backwards
        for place in range(len(deadlines)):
            cell = len(deadlines) - 1 - place if backwards else place
            before = deadlines[cell]
            if before < expiries[cell]:
                for row in span(cell // cols, 1, rows):
                    for col in span(cell % cols, 1, cols):
                        allowed = min(deadlines[row * cols + col] - 1, expiries[cell])
                        deadlines[cell] = max(deadlines[cell], allowed)
                raised |= deadlines[cell] > before
