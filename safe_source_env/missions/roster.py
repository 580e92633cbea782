"""Where each robot is taken to be, and which of them the policy plans for."""

import numpy as np

from ..support.arrays import Array
from ..team.actions import among
from .reports import RECOVERED, SERVING, Report

PATIENCE = 5  # silent steps, after which the others share out a robot's work until it is heard again


class Roster:
    """A robot that is not heard may be where it last was, or where it was then sent."""

    def __init__(self, starts: Array, blocks: bool) -> None:
        self.positions, self._sent, self._blocks = starts.copy(), starts.copy(), blocks
        self._silences: Array = np.zeros(len(starts), int)
        self._duties: Array = np.full(len(starts), SERVING)

    @property
    def serving(self) -> Array:
        serving: Array = self._duties == SERVING
        return serving

    @property
    def free(self) -> Array:
        """Who may be moved in this step."""
        free: Array = self.serving & (self._silences == 0)
        return free

    @property
    def planned(self) -> Array:
        """Whom the policy is shown."""
        return self.serving & (self._silences < PATIENCE)

    def hear(self, report: Report) -> None:
        heard = report.heard
        self._silences, self._duties = np.where(heard, 0, self._silences + 1), report.duties
        self.positions[heard] = self._sent[heard] = report.positions[heard]
        # A silent robot must not be told to go back to a cell on which another has followed it.
        followed = ~heard & self._blocks & among(self.positions, self._sent[self._duties != RECOVERED])
        self.positions[followed] = self._sent[followed]

    def send(self, cells: Array) -> None:
        self._sent[self.free] = cells[self.free]

    def cells_in_the_way(self, robots: Array) -> Array:
        """(n, 2): where any of these robots may be, if others must keep off."""
        solid = robots & (self._duties != RECOVERED) & self._blocks
        return np.concatenate([self.positions[solid], self._sent[solid]])
