"""Finding readings that cannot agree with a cell's record. docs/robots.md has the argument."""

import dataclasses

import numpy as np

from ..support.arrays import Array
from ..task.rules import Rules
from ..team.belief import Belief
from ..team.parts import parts_of

FALSE_ALARMS = 0.1  # of δ: half for the records' bounds, and half for single readings


class Auditor:
    """Keeps a second record of each cell, with wider bounds than those that certify."""

    def __init__(self, rules: Rules, starts: Array) -> None:
        self._delta, self._count = FALSE_ALARMS / 2 * rules.delta, 0
        self._record = Belief(dataclasses.replace(rules, delta=self._delta, beta=None), starts)

    def screen(self, positions: Array, readings: Array) -> tuple[Array, Array]:
        """Split a step's READINGs into those that contradict their cell's record, and those that still stand.

        A contradiction drops itself and all earlier readings of its cell.
        """
        numbers = self._count + 1.0 + np.arange(len(readings))
        tolerances = np.sqrt(2 * np.log(2 * numbers * (numbers + 1) / self._delta))  # in deviations
        self._count += len(readings)
        contradicts, record = np.zeros(len(readings), bool), self._record
        parts_of(record.rules).belief.learner.screen(record.knowledge, readings, tolerances, contradicts)
        record.stand_at(positions, record.knowledge.team["step"] + 1)

        dropped = np.zeros(len(readings), bool)
        for index in np.flatnonzero(contradicts):
            cells = readings[["layer", "row", "col"]][: index + 1]
            dropped[: index + 1] |= cells == cells[index]
        return readings[contradicts], readings[~dropped]
