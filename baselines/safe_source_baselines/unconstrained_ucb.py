"""The search by upper confidence bounds (D-UCB) that SafeSearch grew from."""

import numpy as np

from safe_source_env import View
from safe_source_env.kernels import Array

from .central_step import CentralStep

_UNSEEN_WORTH = 1e5  # in units of scale
_TIE_BREAK = 1e-7  # below what one step's delay takes from a cell's worth, at the longest horizon


class UnconstrainedUCB(CentralStep):
    """The search step (13) with no safety rule. It seeks reward on any open cell, unseen ones first."""

    keeps_certified = False

    def worth(self, view: View) -> Array:
        # Infinite bounds would all tie, so each unseen cell gets a huge one of its own.
        order = 1 + _TIE_BREAK * self.memory_of(view).tie_breaks
        unseen = view.rules.background + view.rules.scale * _UNSEEN_WORTH * order
        return np.where(np.isinf(view.upper), unseen, view.upper)

    def allowed(self, view: View) -> Array:
        return np.repeat(~view.rules.walls[None], view.rules.num_agents, axis=0)
