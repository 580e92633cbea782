"""Between the cells that a policy returns and the actions that lead there."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ..core.compiling import Entry
from ..core.moves import find_actions, move
from ..core.state import NOBODY, Knowledge
from ..support.arrays import Array
from ..support.checks import whole_numbers
from .view import View


def fill_actions(
    known: Knowledge, cells: ArrayLike, actions: Array, find: Callable[..., int] = find_actions
) -> None:
    """Write into `actions`, int64 of (agents,), the team's moves to `cells`; or say why there are none."""
    targets = whole_numbers("the cells to move to", cells)
    if targets.shape != (len(actions), 2):
        raise ValueError(f"the cells to move to must have shape {(len(actions), 2)}, not {targets.shape}")
    if (agent := find(known, targets, actions)) != NOBODY:
        here, there = known.agents[["row", "col"]][agent].tolist(), tuple(targets[agent].tolist())
        reason = "it is outside the grid" if known.team["jumps"][0] else "a walker moves one cell a step"
        raise ValueError(f"agent_{agent} cannot move from {here} to {there}: {reason}")


def cells_of(view: View, actions: Array) -> Array:
    """The cells, shaped (agents, 2), at which these actions aim."""
    if view.rules.moves == "jump":
        return np.transpose(np.divmod(actions, view.rules.shape[1]))
    cells: Array = view.positions + np.transpose(np.divmod(actions, 3)) - 1
    return cells


def cells_after(view: View, actions: Array, shield: bool) -> Array:
    """The cells, shaped (agents, 2), on which these valid actions end, by the environment's own rules."""
    moved = view.knowledge._replace(agents=view.knowledge.agents.copy())
    _move_team(moved, actions, shield)
    return View(moved, view.rules).positions.copy()


@Entry
def _move_team(known: Knowledge, actions: Array, shield: bool) -> None:
    for index, agent in enumerate(known.agents):
        move(known, agent, actions[index], shield)
