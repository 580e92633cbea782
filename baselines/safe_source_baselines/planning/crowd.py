"""The agents that are in touch at one step, and how they make room for each other. A cell is (row, col)."""

import functools
import math
from collections.abc import Callable, Collection, Iterator

import numpy as np

from safe_source_env import View
from safe_source_env.kernels import Array, Entry, held_among

Cell = tuple[int, int]
Footing = Callable[[int], Array]  # for an agent, (H, W): the cells that it may be sent to

_held_among = Entry(held_among)


def steps_apart(one: Cell, other: Cell) -> int:
    return max(abs(one[0] - other[0]), abs(one[1] - other[1]))


class Crowd:
    """Moves are settled one by one, in `ends`. A silent teammate is no part of the crowd."""

    def __init__(self, view: View, wishes: Array, footing: Footing) -> None:
        self._walls, self._footing = view.rules.walls, functools.cache(footing)
        heard, places, cells = view.heard.tolist(), view.positions.tolist(), wishes.tolist()
        self.step = view.step
        self.places = {
            agent: (row, col) for agent, (row, col) in enumerate(places) if heard[agent] == self.step
        }
        self.wishes = {agent: self.outcome(agent, tuple(cells[agent])) for agent in self.places}
        self.standing = {cell: agent for agent, cell in self.places.items()}
        self.ends: dict[int, Cell] = {}

    def outcome(self, agent: int, cell: Cell) -> Cell:
        """Where an agent would end if it made for this cell, and were alone."""
        return cell if self._is_open(cell) else self.places[agent]

    def around(self, cell: Cell) -> Iterator[Cell]:
        """The open cells beside this one."""
        square = ((cell[0] + down, cell[1] + across) for down in (-1, 0, 1) for across in (-1, 0, 1))
        return (other for other in square if other != cell and self._is_open(other))

    def has_footing(self, agent: int, cell: Cell) -> bool:
        return bool(self._footing(agent)[cell])

    def may_take(self, agent: int, cell: Cell) -> bool:
        """A cell that the agent's own policy chose is its own affair."""
        return cell == self.wishes[agent] != self.places[agent] or self.has_footing(agent, cell)

    def is_barred(self, agent: int) -> bool:
        """Has another been given the cell that it still wishes for?"""
        return agent not in self.ends and self.wishes[agent] in self.ends.values()

    def held(self) -> list[int]:
        """Who would be held, if those that are not settled did as they wish."""
        cols, aims = self._walls.shape[1], self.wishes | self.ends
        apart = len(set(aims.values())) == len(aims)
        if apart and all(self.standing.get(aim, agent) == agent for agent, aim in aims.items()):
            return []  # the usual case, told more quickly
        origins, targets = (
            np.array([r * cols + c for r, c in each.values()]) for each in (self.places, aims)
        )
        return [agent for agent, held in zip(aims, _held_among(origins, targets), strict=True) if held]

    def settle(self, moves: dict[int, Cell], keep_clear: Collection[Cell] = ()) -> bool:
        """Make these moves, and push aside whoever is in their way; or change nothing, and return False."""
        before = self.ends.copy()
        if moves.keys().isdisjoint(before) and set(moves.values()).isdisjoint(before.values()):
            self.ends |= moves
            if all(self._vacate(cell, agent, keep_clear, set()) for agent, cell in moves.items()):
                return True
        self.ends = before
        return False

    def _vacate(self, cell: Cell, pusher: int, keep_clear: Collection[Cell], tried: set[int]) -> bool:
        """Priority inheritance with backtracking: one that is pushed may push others in its turn."""
        agent = self.standing.get(cell, pusher)
        if agent in self.ends:
            return agent == pusher or self.ends[agent] != self.places[pusher]
        if agent in tried:
            return False
        tried.add(agent)
        wish = self.wishes[agent]
        for aside in sorted(
            self.around(cell), key=lambda to: (to in keep_clear, to in self.standing, math.dist(to, wish))
        ):
            if (
                aside != self.places[pusher]
                and aside not in self.ends.values()
                and self.may_take(agent, aside)
            ):
                self.ends[agent] = aside
                if self._vacate(aside, agent, keep_clear, tried):
                    return True
                del self.ends[agent]
        return False

    def _is_open(self, cell: Cell) -> bool:
        rows, cols = self._walls.shape
        return 0 <= cell[0] < rows and 0 <= cell[1] < cols and not self._walls[cell]
