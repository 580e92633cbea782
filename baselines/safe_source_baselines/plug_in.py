"""The paper's first idea, which puts the mean in place of the field (8)."""

import numpy as np

from safe_source_env import View
from safe_source_env.kernels import Array

from .central_step import CentralStep
from .planning.probing import has_point_sensor, hopeful_values


class PlugIn(CentralStep):
    """The search step with the mean in place of both bounds. One lucky reading lets it onto unsafe ground."""

    keeps_certified = False

    def worth(self, view: View) -> Array:
        return hopeful_values(view, 0.0) if has_point_sensor(view.rules) else view.mean

    def allowed(self, view: View) -> Array:
        guard, allowed = view.hazard or view, view.certified.copy()
        if has_point_sensor(view.rules):
            mean = hopeful_values(view, 0.0, view.rules.has_hazard)
            seen = np.isfinite(mean)
        else:
            mean, seen = guard.mean, np.isfinite(guard.std)
        for cells, b in zip(allowed, view.rules.b, strict=True):
            cells |= seen & (b * mean >= view.rules.c)
        return allowed
