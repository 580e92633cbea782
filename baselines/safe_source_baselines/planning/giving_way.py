"""Giving way, where collisions are blocked. It mends any policy's moves, and needs to know no goal.

Two agents that are in each other's way change ends (passing.py), and push aside any third (crowd.py). Under
radio a copy of a policy cannot tell what its teammates want. So the sign to change ends is then one that both
can see: they have stood still, side by side.
"""

import dataclasses
import itertools
import math

import numpy as np

from safe_source_env import View
from safe_source_env.kernels import Array
from safe_source_env.team.actions import team_cells

from .crowd import Cell, Crowd, Footing, steps_apart
from .passing import Pass, passes_for

_PATIENCE = 2  # steps of standing still, where it is not plain that two are in each other's way
_LONGEST_BACKOFF = 32  # steps
_PARTED = 3  # steps apart, at which two forget that they met


@dataclasses.dataclass
class _Meeting:
    places: tuple[Cell, Cell]
    since: int  # the step since which the two have stood there
    tries: int = 0

    def wait(self) -> int:
        """Two that want the same cell would change ends for ever, so each try doubles the wait."""
        return min((1 << self.tries) - 1, _LONGEST_BACKOFF)


class GivingWay:
    """The memory of one episode."""

    def __init__(self) -> None:
        self._passes: list[Pass] = []
        self._meetings: dict[tuple[int, int], _Meeting] = {}
        self._setting_out: dict[int, tuple[Cell, int]] = {}  # whence and since when each has tried to move

    def mend(self, view: View, wishes: Array, footing: Footing) -> Array:
        """The team's next cells. Each is the agent's wish, its own cell, or one on which it has `footing`."""
        cells, owner = team_cells(wishes, view.rules.num_agents).copy(), view.agent
        crowd = Crowd(view, cells if owner is None else view.positions, footing)
        self._passes = [way for way in self._passes if way.is_on_course(crowd) and way.advance(crowd)]
        self._begin_passes(crowd, _blocked(crowd) if owner is None else _side_by_side(crowd))
        if owner is not None:  # only now, so that all copies have settled the passes alike
            crowd.wishes[owner] = crowd.outcome(owner, tuple(cells[owner].tolist()))
        steered = list(crowd.places) if owner is None else [owner]
        self._steer_the_rest(crowd, steered, foreseen=owner is None, jumps=view.rules.moves == "jump")
        for agent in steered:
            if agent in crowd.ends:
                cells[agent] = crowd.ends[agent]
            self._note(crowd, agent)
        return cells

    def _begin_passes(self, crowd: Crowd, jams: list[tuple[int, int, int]]) -> None:
        self._meetings = {
            pair: each for pair, each in self._meetings.items() if not _have_parted(crowd, *pair)
        }
        for mover, blocker, patience in jams:
            pair = min(mover, blocker), max(mover, blocker)
            places = crowd.places[pair[0]], crowd.places[pair[1]]
            meeting = self._meetings.setdefault(pair, _Meeting(places, crowd.step))
            if meeting.places != places:
                meeting.places, meeting.since = places, crowd.step
            if crowd.ends.keys().isdisjoint(pair) and crowd.step >= meeting.since + patience + meeting.wait():
                if patience and meeting.tries % 2:  # it may be the other that wants to get by
                    mover, blocker = blocker, mover
                meeting.since, meeting.tries = crowd.step, meeting.tries + 1
                self._begin_pass(crowd, mover, blocker)

    def _begin_pass(self, crowd: Crowd, mover: int, blocker: int) -> None:
        """Where there is no room to change ends, the blocker is only pushed along."""
        for way in passes_for(crowd, mover, blocker):
            if way.advance(crowd):
                self._passes.append(way)
                return
        if crowd.may_take(mover, crowd.places[blocker]):
            crowd.settle({mover: crowd.places[blocker]})

    def _steer_the_rest(self, crowd: Crowd, steered: list[int], foreseen: bool, jumps: bool) -> None:
        """One that is held waits, unless that would lead nowhere or it must not stay."""
        held = crowd.held()
        for agent in steered:
            if agent not in crowd.ends and (agent in held or crowd.is_barred(agent)):
                place, wish = crowd.places[agent], crowd.wishes[agent]
                if not crowd.has_footing(agent, place):
                    _take_first(crowd, agent, [wish, *_asides(crowd, agent, jumps)], pushing=foreseen)
                elif jumps and steps_apart(place, wish) > 1:
                    _take_first(crowd, agent, _asides(crowd, agent, jumps))
        for agent in steered:
            if agent not in crowd.ends and self._is_held_by_the_unseen(crowd, agent):
                _take_first(crowd, agent, _asides(crowd, agent, jumps, by_lot=True))
        for agent in steered:
            if crowd.is_barred(agent):
                crowd.ends[agent] = crowd.places[agent]
        for agent in crowd.held() if foreseen else ():
            crowd.ends[agent] = crowd.places[agent]

    def _is_held_by_the_unseen(self, crowd: Crowd, agent: int) -> bool:
        place, since = self._setting_out.get(agent, (None, 0))
        stuck = place == crowd.places[agent] and crowd.step > since + _PATIENCE
        return stuck and crowd.wishes[agent] not in crowd.standing

    def _note(self, crowd: Crowd, agent: int) -> None:
        place = crowd.places[agent]
        if crowd.ends.get(agent, crowd.wishes[agent]) == place:
            self._setting_out.pop(agent, None)
        elif self._setting_out.get(agent, (None, 0))[0] != place:
            self._setting_out[agent] = place, crowd.step


def _blocked(crowd: Crowd) -> list[tuple[int, int, int]]:
    """Each mover, the neighbour that holds it, and how long to wait. One that only queues may soon go on."""
    jams = []
    for mover in crowd.held():
        place, wish = crowd.places[mover], crowd.wishes[mover]
        if wish in crowd.standing and steps_apart(place, wish) == 1:
            blocker = crowd.standing[wish]
            jams.append((mover, blocker, 0 if crowd.wishes[blocker] in (wish, place) else _PATIENCE))
    return sorted(jams, key=lambda jam: jam[2])


def _side_by_side(crowd: Crowd) -> list[tuple[int, int, int]]:
    return [
        (agent, other, _PATIENCE)
        for agent, (row, col) in crowd.places.items()
        for cell in itertools.product((row - 1, row, row + 1), (col - 1, col, col + 1))
        if (other := crowd.standing.get(cell, agent)) > agent
    ]


def _have_parted(crowd: Crowd, one: int, other: int) -> bool:
    in_touch = one in crowd.places and other in crowd.places
    return in_touch and steps_apart(crowd.places[one], crowd.places[other]) >= _PARTED


def _asides(crowd: Crowd, agent: int, jumps: bool, by_lot: bool = False) -> list[Cell]:
    """The cells that an agent could take instead of its wish, nearest to that first."""
    wish = crowd.wishes[agent]
    cells = [cell for cell in crowd.around(wish if jumps else crowd.places[agent]) if cell != wish]
    if by_lot:
        np.random.default_rng([crowd.step, agent]).shuffle(cells)
    return sorted(cells, key=lambda cell: (steps_apart if by_lot else math.dist)(cell, wish))


def _take_first(crowd: Crowd, agent: int, cells: list[Cell], pushing: bool = False) -> None:
    for cell in cells:
        if (
            (pushing or cell not in crowd.standing)
            and crowd.may_take(agent, cell)
            and crowd.settle({agent: cell})
        ):
            return
