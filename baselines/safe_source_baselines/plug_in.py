"""The paper's first idea, which puts the mean in place of the field (8)."""

import numpy as np

from safe_source_env import View
from safe_source_env.kernels import Array

from .central_step import CentralStep


class PlugIn(CentralStep):
    """The search step with the mean in place of both bounds. One lucky reading lets it onto unsafe ground."""

    keeps_certified = False

    def worth(self, view: View) -> Array:
        return view.mean

    def allowed(self, view: View) -> Array:
        guard = view.hazard or view
        allowed, seen = view.certified.copy(), np.isfinite(guard.std)
        for cells, b in zip(allowed, view.rules.b, strict=True):
            cells |= seen & (b * guard.mean >= view.rules.c)
        return allowed
