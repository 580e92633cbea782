"""From a mission's reports to its orders: audit, learn, raise alarms, ask the policy, and shield."""

import dataclasses

import numpy as np

from ..core.belief.cells import certified_near
from ..core.jit.compiling import phase
from ..core.state import Knowledge
from ..policies.protocol import BatchPolicy, Policy, start
from ..support.arrays import Array
from ..task.rules import Rules
from ..team.actions import cells_after, cells_of
from ..team.belief import Belief
from ..team.observations import masks_of, observe
from ..team.view import View
from .alarms import CONTRADICTION, STRANDED, Alarm
from .archive import Report
from .audit import FALSE_ALARMS, Auditor


class Guidance:
    """All of a mission's state that follows from its reports. After an error it is not to be trusted."""

    def __init__(
        self, rules: Rules, starts: Array, policy: Policy | BatchPolicy, seed: int, shield: bool
    ) -> None:
        if rules.b.min() < 0 < rules.b.max():  # both sides of a bound certify, so none of δ is spare
            rules = dataclasses.replace(rules, delta=(1 - FALSE_ALARMS) * rules.delta)
        self._belief, self._auditor = Belief(rules, starts), Auditor(rules, starts)
        self._policy, self._seed, self._shield = policy, seed, shield
        self._sent, self._venturing = starts, np.zeros(len(starts), bool)

    def take(self, report: Report) -> tuple[View, list[Alarm], Array]:
        """The new belief, this step's alarms, and each robot's next cell."""
        belief, (positions, saved) = self._belief, report
        strayed = ~_certified(belief.knowledge, positions)
        readings = belief.listed(saved["layer"], saved["agent"], saved["cell"], saved["value"])
        contradictions, sound = self._auditor.screen(positions, readings)
        belief.forget(contradictions)
        belief.end_step(positions, sound)
        view = belief.view()

        alarms = [
            Alarm(view.step, CONTRADICTION, agent, (row, col))
            for agent, row, col in contradictions[["agent", "row", "col"]].tolist()
        ]
        for agent in np.flatnonzero(strayed | view.stranded).tolist():
            alarms.append(Alarm(view.step, STRANDED, agent, tuple(positions[agent].tolist())))
        return view, alarms, self._decide(view).copy()

    def _decide(self, view: View) -> Array:
        """Without the shield a policy may leave certified ground. A robot off it by mishap retreats."""
        known, policy = view.knowledge, self._policy
        if view.step == 0:
            start(policy, view, np.random.default_rng(self._seed))
        wanted = (
            policy.act(view)
            if isinstance(policy, Policy)
            else cells_of(view, policy(observe(view), masks_of(view)))
        )
        by_choice = self._venturing & (view.positions == self._sent).all(axis=1)
        shielded = self._shield | ~(by_choice | _certified(known, view.positions))
        self._sent = cells_after(view, wanted, shielded)
        self._venturing = ~shielded & ~_certified(known, self._sent)
        return self._sent


def _certified(known: Knowledge, cells: Array) -> Array:
    """(agents,): is each one's cell certified for it?"""
    answers = np.empty(len(cells), bool)
    _fill_certified(known, cells.copy(), answers)
    return answers


@phase
def _fill_certified(known: Knowledge, cells: Array, answers: Array) -> None:
    for index, agent in enumerate(known.agents):
        answers[index] = certified_near(known, agent, cells[index, 0], cells[index, 1])
