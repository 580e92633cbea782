"""The cell classes of the paper's Figure 2: what the team knows of a cell, against the truth."""

import enum

import numpy as np

from ..simulation.truth import Truth
from ..support.arrays import Array
from .scene import Scene, Views


class CellClass(enum.IntEnum):
    UNEXPLORED_SAFE = 0
    UNEXPLORED_UNSAFE = 1
    CERTIFIED = 2
    UNCERTIFIED_SAFE = 3
    EXPLORED_UNSAFE = 4
    WRONGLY_CERTIFIED = 5  # not in the paper; it has probability below δ unless `beta` is set
    WALL = 6


_LOOKS = {  # the paper's hues, in Okabe and Ito's shades for colour-blind readers
    CellClass.UNEXPLORED_SAFE: ("unexplored, safe", "#E2E2E2", "."),
    CellClass.UNEXPLORED_UNSAFE: ("unexplored, unsafe", "#F0E442", "-"),
    CellClass.CERTIFIED: ("certified safe", "#009E73", "o"),
    CellClass.UNCERTIFIED_SAFE: ("safe, not yet certified", "#8CCDF2", "?"),
    CellClass.EXPLORED_UNSAFE: ("explored, unsafe", "#D55E00", "x"),
    CellClass.WRONGLY_CERTIFIED: ("certified, but unsafe", "#7A1F5C", "!"),
    CellClass.WALL: ("wall", "#57504A", "#"),
}
LABELS, COLORS, SYMBOLS = ({kind: look[part] for kind, look in _LOOKS.items()} for part in range(3))


def cell_classes(view: Views, truth: Truth, agent: int | None = None) -> Array:
    """(H, W): each cell's `CellClass` for one agent.

    By default it is the team's: a cell is safe, or certified, if it is so for some agent. Under radio that
    takes a list of every agent's view.
    """
    return classes_in(Scene(view, agent), truth)


def classes_in(scene: Scene, truth: Truth) -> Array:
    safe, explored = truth.safe[scene.subjects], scene.explored()
    certified = np.array([scene.certified(agent) for agent in scene.subjects])
    first_that_holds = {
        CellClass.WALL: scene.rules.walls,
        CellClass.WRONGLY_CERTIFIED: (certified & ~safe).any(axis=0),
        CellClass.CERTIFIED: certified.any(axis=0),
        CellClass.UNCERTIFIED_SAFE: explored & safe.any(axis=0),
        CellClass.EXPLORED_UNSAFE: explored,
        CellClass.UNEXPLORED_SAFE: safe.any(axis=0),
    }
    return np.select(list(first_that_holds.values()), list(first_that_holds), CellClass.UNEXPLORED_UNSAFE)


def source_cells(truth: Truth) -> Array:
    """(sources, 2): the cells of the best placement."""
    cells: Array = truth.best_cells[truth.best_cells[:, 0] >= 0]
    return cells


def in_danger(scene: Scene, truth: Truth) -> Array:
    """(agents,): who stands on a cell that is unsafe for it."""
    unsafe: Array = scene.in_touch & ~truth.safe[np.arange(len(scene.positions)), *scene.positions.T]
    return unsafe
