"""Between the cells that a policy returns and the actions that lead there."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ..core.jit.compiling import Entry, phase
from ..core.motion import MOTIONS
from ..core.motion.collisions import held_among
from ..core.motion.shield import go_to
from ..core.state import NOBODY, Knowledge
from ..support.arrays import Array
from ..support.checks import whole_numbers
from .controls import controls_of
from .view import View

_held_among = Entry(held_among)


def team_cells(cells: ArrayLike, agents: int) -> Array:
    """What a policy returned, as int64 of (agents, 2)."""
    targets = whole_numbers("the cells to move to", cells)
    if targets.shape != (agents, 2):
        raise ValueError(f"the cells to move to must have shape {(agents, 2)}, not {targets.shape}")
    return targets


def fill_actions(known: Knowledge, cells: ArrayLike, actions: Array, find: Callable[..., int]) -> None:
    """Write into `actions`, int64 of (agents,), the team's moves to `cells`; or say why there are none."""
    targets = team_cells(cells, len(actions))
    if (agent := find(known, targets, actions)) != NOBODY:
        here, there = known.agents[["row", "col"]][agent].tolist(), tuple(targets[agent].tolist())
        reason = "it is outside the grid" if known.team["jumps"] else "a walker moves one cell a step"
        raise ValueError(f"agent_{agent} cannot move from {here} to {there}: {reason}")


def cells_of(view: View, actions: ArrayLike) -> Array:
    """The cells, shaped (agents, 2), at which a policy's actions aim."""
    controls, agents = controls_of(view.rules, 1), view.rules.num_agents
    try:
        controls.refuse_out_of_range(codes := controls.check(actions, (agents,)))
    except ValueError as error:
        raise ValueError(f"the policy must give {agents} {controls.meaning}, not {actions!r:.80}") from error
    return _aimed_at(view, codes[0])


def _aimed_at(view: View, actions: Array) -> Array:
    cells = np.empty((len(actions), 2), np.int64)
    MOTIONS[view.rules.moves].aim(view.knowledge, actions, cells)
    return cells


def cells_after(view: View, cells: ArrayLike, shielded: Array, held: Array, barred: Array) -> Array:
    """Where the agents end if they make for these cells, by the environment's own rules.

    Those that are `held` stay, as do those that would enter one of the `barred` cells.
    """
    known, actions = view.knowledge, np.empty(view.rules.num_agents, np.int64)
    fill_actions(known, cells, actions, MOTIONS[view.rules.moves].find_actions)
    ends = _aimed_at(view, actions)
    _go_to_each(known, known.agents.copy(), ends, shielded)
    stays = held | among(ends, barred)
    ends[stays] = view.positions[stays]
    return _unblocked(view, ends) if view.rules.collisions == "block" else ends


def _unblocked(view: View, ends: Array) -> Array:
    origins, targets = (
        np.ravel_multi_index(tuple(cells.T), view.rules.shape) for cells in (view.positions, ends)
    )
    return np.where(_held_among(origins, targets)[:, None], view.positions, ends)


def among(cells: Array, others: Array) -> Array:
    """Which of the cells are among the others. Both are shaped (n, 2)."""
    found: Array = (cells[:, None] == others).all(axis=2).any(axis=1)
    return found


@phase
def _go_to_each(known: Knowledge, agents: Array, cells: Array, shielded: Array) -> None:
    for index, agent in enumerate(agents):
        go_to(known, agent, cells[index, 0], cells[index, 1], shielded[index])
        cells[index, 0], cells[index, 1] = agent.row, agent.col
