"""One side of some bounds, spread by the declared slope with no regard to the other side."""

import dataclasses

import numpy as np

from ..support.arrays import Array
from ..task.rules import Rules
from .belief import Belief

LOWER, UPPER = 1, -1


class Envelope:
    """It spreads a bound as a belief does, while that can decide a cell; or else `until` it is this loose."""

    def __init__(self, rules: Rules, side: int, until: float | None = None) -> None:
        anywhere = [np.unravel_index(rules.walls.argmin(), rules.shape)] * rules.num_agents
        self._side, self._belief = side, Belief(dataclasses.replace(rules, background=0.0), anywhere)
        if until is not None:
            agents = self._belief.knowledge.agents
            agents["sign"], agents["limit"] = side, side * until
        self.advance_to = self._belief.advance_to

    @property
    def bounds(self) -> Array:
        """(H, W), and NaN at walls."""
        return self._belief.best_bounds()[self._side == UPPER]

    def extend(self, cells: Array, bounds: Array | float) -> None:
        """Take bounds on these cells, shaped (n, 2)."""
        (np.maximum if self._side == LOWER else np.minimum).at(self.bounds, tuple(cells.T), bounds)
        self._belief.spread_from(cells)

    def restart(self, bounds: Array) -> "Envelope":
        """From a map of bounds alone."""
        self.bounds[:] = bounds
        self._belief.spread_from(np.argwhere(np.isfinite(bounds)))
        return self
