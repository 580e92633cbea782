"""A policy that is told the truth but must still prove its moves: the cost of proof."""

import math

from safe_source_env import Truth, View
from safe_source_env.kernels import Array, Entry, Knowledge, agents_of, grid_of, refuge_of

from .foresight.approach import Approach
from .foresight.informed import Informed, Plan
from .foresight.moves import certified_moves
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
    """On a moving field. A jumper plans as if it walked, since it too can prove only what is near."""

    def __init__(self, view: View, truth: Truth) -> None:
        self._timetable = timetable_for(view, truth, _tolls, leaps=False)

    def next_cells(self, view: View) -> Array:
        return keep_ways_out(view, _best_certified_moves(view.knowledge, self._timetable), _RESERVE)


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
            prospect = prospects[cell] + fine_of(timetable) * (tolls[cell] == math.inf)
            if prospect > best:
                best, chosen = prospect, cell
        cells[index, 0], cells[index, 1] = divmod(chosen, grid_of(known)[1])
    return cells
