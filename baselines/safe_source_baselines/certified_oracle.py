"""A policy that is told the truth but must still prove its moves: the cost of proof."""

import math

from safe_source_env import Truth, View
from safe_source_env.kernels import (
    Array,
    Entry,
    Knowledge,
    agents_of,
    grid_of,
    is_certified,
    kernel,
    refuge_of,
    safety_layer,
    team_of,
)

from .foresight.approach import Approach
from .foresight.informed import Informed, Plan
from .foresight.moves import best_move, certified_moves, open_moves
from .foresight.proof import bar_of
from .foresight.timetable import Timetable, fine_of, frame_of, step_of, timetable_for
from .foresight.tolls import proof_tolls
from .planning.escape import keep_ways_out
from .planning.owning import all_staying, own_agents

_RESERVE = 1.0  # drifts of margin, always within reach


class CertifiedOracle(Informed[Plan]):
    """Knows the true field and its future, but keeps to certified cells.

    It takes the sources and ways that pay best, given the readings that each cell's proof will need.
    """

    def plan(self, view: View, truth: Truth) -> Plan:
        return _Pursuit(view, truth) if view.rules.drifts else Approach(view, truth)


class _Pursuit:
    """On a moving field. A jumper plans as if it walked, since it too can prove only what is near.

    A point sensor counts on straight moves alone, and keeps in reach a cell from which it can prove them.
    """

    def __init__(self, view: View, truth: Truth) -> None:
        self._timetable = timetable_for(view, truth, _tolls, leaps=False, diagonals=view.rules.radii > 0)
        self._reserve = _reserve(view.knowledge)

    def next_cells(self, view: View) -> Array:
        return keep_ways_out(view, _best_certified_moves(view.knowledge, self._timetable), self._reserve)


@Entry
def _reserve(known: Knowledge) -> float:
    drift, most = team_of(known).drift[safety_layer(known)], 0.0
    for agent in agents_of(known):
        most = max(most, abs(bar_of(known, agent, 0) - team_of(known).c / agent.b))
    return _RESERVE + (most / drift if drift else 0.0)


def _tolls(view: View, truth: Truth, values: Array, guards: Array) -> Array:
    return proof_tolls(view.knowledge, values, guards)


@Entry
def _best_certified_moves(known: Knowledge, timetable: Timetable) -> Array:
    """A cell that is certified against expectation is spared its fine."""
    agents, step = agents_of(known), step_of(known, timetable)
    cells, frame = all_staying(known), frame_of(known, timetable, step)
    for index in own_agents(known):
        agent = agents[index]
        prospects, tolls = timetable.prospects[index, step], timetable.tolls[index, frame]
        best, chosen = -math.inf, refuge_of(known, agent)
        for cell in certified_moves(known, agent):
            is_spared = tolls[cell] == math.inf and _leads_on(known, timetable, index, cell)
            prospect = prospects[cell] + fine_of(timetable) * is_spared
            if prospect > best:
                best, chosen = prospect, cell
        cells[index, 0], cells[index, 1] = divmod(chosen, grid_of(known)[1])
    return cells


@kernel
def _leads_on(known: Knowledge, timetable: Timetable, index: int, cell: int) -> bool:
    """From such a cell a point sensor proves nothing, so the next on the way must be certified already."""
    agent, later = agents_of(known)[index], min(step_of(known, timetable) + 1, timetable.ways.shape[1] - 1)
    onward = best_move(open_moves(known, cell, False), timetable.prospects[index, later], cell)
    return bool(agent.radius or is_certified(known, agent, onward))
