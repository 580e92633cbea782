"""Measurable paths (Definitions 1 and 2), reachability (Assumption 3) and the distance (16).

The paper states them for the team, as products over its agents; here they are for one agent.
"""

import functools
import itertools
import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from safe_source_env import Truth, View
from safe_source_env.kernels import NOBODY, Array
from safe_source_env.support import checks

Cell = tuple[int, int]

MOST_SEARCHED_CELLS = 4096  # of a region in which a longest path is looked for at all
_NO_PATH = -1


class Distance(NamedTuple):
    """Bounds on the distance M (16). It is `exact` if they meet."""

    at_least: int
    at_most: int

    @property
    def exact(self) -> bool:
        return self.at_least == self.at_most

    def __str__(self) -> str:
        return f"{self.at_least} (exact)" if self.exact else f"{self.at_least} to {self.at_most} (bounds)"


class Reachability(NamedTuple):
    """Whether an agent has a measurable path to its cell in the best placement."""

    from_here: bool  # from where it stands
    from_everywhere: bool  # from each of its safe cells, as Assumption 3 asks


class PathBoard:
    """One agent's true safe region, an (H, W) map of booleans, and the radius of its sensor.

    `known`, wherever it is taken, is the paper's set A: a map of some of the safe cells.
    """

    def __init__(self, safe: ArrayLike, radius: int) -> None:
        self.safe, self.radius = np.array(safe), checks.radius("radius", radius)
        if self.safe.ndim != 2 or self.safe.dtype != bool:
            raise ValueError(
                f"safe must be a 2-D map of booleans, not {self.safe.dtype} of {self.safe.shape}"
            )

    def is_measurable(self, path: Sequence[Cell], known: ArrayLike | None = None) -> bool:
        """Is this a measurable path to its last cell (Definition 1) or, with `known`, an A-measurable one?"""
        cells = self._cells("path", path)
        region = np.zeros_like(self.safe) if known is None else self._known(known, cells[0])
        allowed = np.copy(region if region[cells[-1]] else self.safe)  # (iv) and (i); (iii) then closes cells
        for here, there in itertools.pairwise(cells):
            if not allowed[there] or not 0 < abs(np.subtract(here, there)).max() <= self.radius:
                return False
            if not region[here]:
                allowed[self._window(here)] &= region[self._window(here)]
        return bool(self.safe[cells[0]])

    def length(self, path: Sequence[Cell], known: ArrayLike) -> int:
        """A path's length (15): how many of its distinct cells sense some cell outside `known`."""
        cells = self._cells("path", path)
        counted = self._sensing_beyond(self._known(known, cells[0]))
        return sum(bool(counted[cell]) for cell in set(cells))

    def hops_to(self, goal: Cell) -> Array:
        """(H, W): the fewest hops of a measurable path from each cell to `goal`, or -1 if there is none."""
        [goal], reach = self._cells("goal", [goal]), self.radius
        waiting = np.pad(self.safe, reach)  # the border spares all checks
        hops, span = np.full(waiting.shape, _NO_PATH), np.arange(-reach, reach + 1)
        offsets = (span[:, None] * waiting.shape[1] + span).ravel()
        reached, hop = np.array([np.ravel_multi_index(tuple(np.add(goal, reach)), waiting.shape)]), 0
        while len(front := np.unique(reached[waiting.flat[reached]])):
            hops.flat[front], waiting.flat[front] = hop, False
            reached, hop = front[:, None] + offsets, hop + 1
        return hops[reach:-reach, reach:-reach]

    def shortest_path(self, start: Cell, goal: Cell) -> list[Cell] | None:
        """A measurable path of the fewest hops, if any. It never re-enters an earlier window (iii)."""
        path, hops = self._cells("start", [start]), self.hops_to(goal)
        for left in reversed(range(hops[path[0]])):
            rows, cols = self._window(path[-1])
            row, col = np.argwhere(hops[rows, cols] == left)[0].tolist()
            path.append((rows.start + row, cols.start + col))
        return None if hops[path[0]] == _NO_PATH else path

    def distance(
        self, start: Cell, goal: Cell, known: ArrayLike | None = None, *, effort: int = 200_000
    ) -> Distance:
        """The distance M (16): the greatest length of an A-measurable path. By default A is the start.

        This is a longest-path problem. It is solved exactly if at most `effort` partial paths differ, as on
        4 x 4 cells; otherwise the result holds the longest path found, and a bound on any other.
        """
        start, goal = self._cells("start and goal", [start, goal])
        effort, shortest = checks.integer("effort", effort, 0), self.shortest_path(start, goal)
        if shortest is None:
            raise ValueError(f"no measurable path leads from {start} to {goal}, so Assumption 3 fails")
        only_start = np.zeros_like(self.safe)
        only_start[start] = True
        region = self._known(only_start if known is None else known, start)
        if region[goal]:
            return Distance(0, 0)
        connected = self.hops_to(goal) != _NO_PATH
        longest, finished = self.length(shortest, region), False
        if connected.sum() <= MOST_SEARCHED_CELLS:
            found, finished = self._search_longest(start, goal, region, connected, effort)
            longest = max(longest, found)
        return Distance(longest, longest if finished else self._most_length(region, connected))

    def _search_longest(
        self, start: Cell, goal: Cell, region: Array, connected: Array, effort: int
    ) -> tuple[int, bool]:
        """The greatest length found, depth first, and whether the search ended. Sets of cells are bits."""
        number = np.cumsum(connected).reshape(connected.shape) - 1
        cells = [(row, col) for row, col in np.argwhere(connected).tolist()]
        windows = [number[window][connected[window]].tolist() for window in map(self._window, cells)]
        outside, counted = ~region[connected], self._sensing_beyond(region)[connected]
        bits = [1 << cell if counts else 0 for cell, counts in enumerate(counted)]
        closes = [
            functools.reduce(operator.or_, (1 << other for other in window if outside[other]))
            if outside[cell]
            else 0
            for cell, window in enumerate(windows)
        ]
        first, last, longest = int(number[start]), int(number[goal]), 0
        stack, seen = [(first, bits[first], 0)], set[tuple[int, int]]()
        while stack and len(seen) < effort:
            here, visited, closed = stack.pop()
            if here == last:
                longest = max(longest, visited.bit_count())
            elif not closed >> last & 1:
                for there in windows[here]:
                    state = (there, visited | bits[there])  # it fixes which cells are closed
                    if there != here and not closed >> there & 1 and state not in seen:
                        seen.add(state)
                        stack.append((*state, closed | closes[here]))
        return longest, not stack

    def _most_length(self, region: Array, connected: Array) -> int:
        """Cells in a square of radius + 1 all sense each other, so a path holds two at most outside A."""
        squares = np.argwhere(connected & ~region) // (self.radius + 1)
        _, crowds = np.unique(squares, axis=0, return_counts=True)
        return int(crowds.clip(max=2).sum() + (connected & region & self._sensing_beyond(region)).sum())

    def _sensing_beyond(self, region: Array) -> Array:
        sensing: Array = ndimage.maximum_filter(~region, 2 * self.radius + 1, mode="constant")
        return sensing

    def _window(self, cell: Cell) -> tuple[slice, slice]:
        rows, cols = (slice(max(index - self.radius, 0), index + self.radius + 1) for index in cell)
        return rows, cols

    def _cells(self, name: str, cells: Sequence[Cell]) -> list[Cell]:
        no_walls = np.broadcast_to(False, self.safe.shape)
        return [(row, col) for row, col in checks.open_cells(name, cells, no_walls).tolist()]

    def _known(self, known: ArrayLike, start: Cell) -> Array:
        region = np.array(known)
        if region.shape != self.safe.shape or region.dtype != bool:
            raise ValueError(f"known must be a map of booleans of shape {self.safe.shape}")
        if not region[start] or (region & ~self.safe).any():
            raise ValueError("known must hold the start, and only safe cells")
        return region


def check_reachability(view: View, truth: Truth) -> list[Reachability]:
    """Assumption 3 for each agent of a level. Walkers hop one cell; a spare agent has nothing to reach."""
    results = []
    for agent, goal in enumerate(truth.best_cells.tolist()):
        safe = truth.safe[agent]
        board = PathBoard(safe, view.rules.radii[agent] if view.rules.moves == "jump" else 1)
        reaching = safe if goal[0] == NOBODY else board.hops_to(goal) != _NO_PATH
        results.append(Reachability(bool(reaching[*view.positions[agent]]), bool(reaching[safe].all())))
    return results
