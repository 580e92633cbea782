"""The D-UCB search that SafeSearch grew from."""

import numpy as np

from safe_source_env import View
from safe_source_env.support.arrays import Array

from .central_step import CentralStep

_UNSEEN_WORTH = 1e5  # in units of scale
_TIE_BREAK = 1e-7  # below what one step's delay takes from a cell's worth, at the longest horizon


class UnconstrainedUCB(CentralStep):
    """(13) with no safety rule: it seeks reward on any open cell, and first on those that it has not seen."""

    def reset(self, view: View, rng: np.random.Generator) -> None:
        super().reset(view, rng)
        rules = view.rules
        # Infinite bounds would all tie, so each unseen cell gets a huge one of its own.
        order = 1 + _TIE_BREAK * rng.random(rules.shape)
        self._unseen_worth = rules.background + rules.scale * _UNSEEN_WORTH * order
        self._open = np.repeat(~rules.walls[None], rules.num_agents, axis=0)

    def worth(self, view: View) -> Array:
        return np.where(np.isinf(view.upper), self._unseen_worth, view.upper)

    def allowed(self, view: View) -> Array:
        return self._open
