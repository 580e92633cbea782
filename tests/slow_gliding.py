"""Gliding again, as positions in plain floats. All else is walking, so a walker is given the same moves."""

import numpy as np


class SlowGliders:
    def __init__(self, starts):
        self.positions = np.array(starts, float)

    @property
    def cells(self):
        return nearest(self.positions)

    def walks(self, velocities):
        """The walking actions that aim at the same cells."""
        steps = nearest(self.positions + np.clip(velocities, -1, 1)) - self.cells
        return 4 + steps @ [3, 1]

    def move(self, velocities, ends, intervened):
        """The walkers went to `ends`. One that was stopped, or sent elsewhere, moves by whole cells."""
        wanted = self.positions + np.clip(velocities, -1, 1)
        arrives = (nearest(wanted) == ends).all(axis=1) & (intervened == 0)
        self.positions = np.where(arrives[:, None], wanted, self.positions + ends - self.cells)


def nearest(positions):
    return np.floor(positions + 0.5).astype(int)
