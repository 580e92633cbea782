"""From a mission's reports to its orders: audit, learn, raise alarms, ask the policy, and shield."""

import dataclasses

import numpy as np

from ..core.belief.cells import certified_near
from ..core.jit.compiling import phase
from ..core.state import Knowledge
from ..policies.protocol import BatchPolicy, Policy
from ..support.arrays import Array
from ..task.rules import Rules
from ..team.actions import among, cells_after
from ..team.belief import Belief
from ..team.view import View
from ..team.weights import weighed
from .alarms import CONTRADICTION, STRANDED, Alarm
from .audit import FALSE_ALARMS, auditor_of
from .pilot import Pilot
from .reports import Report
from .roster import Roster
from .stuck import Watch


class Guidance:
    """All of a mission's state that follows from its reports. After an error it is not to be trusted."""

    def __init__(
        self, rules: Rules, starts: Array, policy: Policy | BatchPolicy, seed: int, shield: bool
    ) -> None:
        if rules.b.min() < 0 < rules.b.max():  # both sides of a bound certify, so none of δ is spare
            rules = dataclasses.replace(rules, delta=(1 - FALSE_ALARMS) * rules.delta)
        self._belief = Belief(rules, starts)
        self._auditor, self._watch = auditor_of(self._belief), Watch(rules, starts)
        self._roster, self._pilot = Roster(starts, rules.collisions == "block"), Pilot(policy, seed)
        self._shield, self._sent, self._venturing = shield, starts, np.zeros(len(starts), bool)

    def take(self, report: Report) -> tuple[View, list[Alarm], Array]:
        """The new belief, this step's alarms, and each robot's next cell."""
        belief, roster, reported = self._belief, self._roster, report.readings
        roster.hear(report)
        strayed = report.heard & ~_certified(belief.knowledge, roster.positions)
        readings = belief.listed(reported["layer"], reported["agent"], reported["cell"], reported["value"])
        readings = weighed(belief.knowledge, readings, reported["variance"])
        contradictions, sound = self._auditor.screen(readings)
        belief.end_step(roster.positions, sound)
        view = belief.view()
        pinned = self._decide(view)

        alarms = [
            Alarm(view.step, CONTRADICTION, agent, (row, col), cause)
            for cause, refuted in contradictions.items()
            for agent, row, col in refuted[["agent", "row", "col"]].tolist()
        ]
        for agent in np.flatnonzero((strayed | view.stranded | pinned) & roster.serving).tolist():
            cell = tuple(view.positions[agent].tolist())
            alarms.append(Alarm(view.step, STRANDED, agent, cell, "the robot is not on certified ground"))
        return view, alarms + self._watch.alarms(view, sound, roster.free), self._sent.copy()

    def _decide(self, whole: View) -> Array:
        """Choose the orders. Returns who must stay on ground that is not certified.

        Without the shield a policy may leave certified ground. A robot off it by mishap retreats.
        """
        known, roster, here = whole.knowledge, self._roster, whole.positions
        by_choice = self._venturing & (here == self._sent).all(axis=1)
        shielded = self._shield | ~(by_choice | _certified(known, here))
        self._sent, agents = here.copy(), np.flatnonzero(roster.planned)
        if len(agents):
            obstacles = roster.cells_in_the_way(~roster.planned)
            view, wanted = self._pilot.plan(whole, agents, obstacles[~among(obstacles, here[agents])])
            held, barred = ~roster.free[agents], roster.cells_in_the_way(~roster.free)
            self._sent[agents] = cells_after(view, wanted, shielded[agents], held, barred)
        roster.send(self._sent)
        exposed = ~_certified(known, self._sent)
        self._venturing = exposed & ~shielded
        pinned: Array = exposed & shielded & (self._sent == here).all(axis=1)
        return pinned


def _certified(known: Knowledge, cells: Array) -> Array:
    """(agents,): is each one's cell certified for it?"""
    answers = np.empty(len(cells), bool)
    _fill_certified(known, cells.copy(), answers)
    return answers


@phase
def _fill_certified(known: Knowledge, cells: Array, answers: Array) -> None:
    for index, agent in enumerate(known.agents):
        answers[index] = certified_near(known, agent, cells[index, 0], cells[index, 1])
