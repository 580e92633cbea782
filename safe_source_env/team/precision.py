"""Choosing the belief's number type. Bounds are valid in either; float32 must not make them much wider."""

import numpy as np

from ..core.sensors.gaussian import Confidence, rounding_error
from ..task.rules import Rules

SINGLE_RANGE = 1e15  # values within it, and noise above its inverse, can be squared in float32
_MOST_WIDENING = 1 / 16  # of the half-width of a cell that one agent reads at every step
_LEAST_BETA = 5.0  # on grids of the usual size
_FAR_BEYOND = 256  # times the nominal size: such values show that the rules do not describe the field


def precision_for(rules: Rules, largest: list[float]) -> str:
    """For a simulated task. No value of a layer is larger in size than its `largest`."""
    if rules.sensor == "counts":  # their noise can be far below that at the scale
        return "double"
    steps, rounding = rules.horizon + 1, float(np.finfo(np.float32).eps / 2)
    for layer, (variances, scale) in enumerate(rules.layers):
        size = scale + (0.0 if layer else abs(rules.background))
        if layer == len(rules.layers) - 1:
            size = max(size, np.abs(rules.c / rules.b).max())
        noise, weight = np.sqrt(variances.max()), steps * variances.max() / variances.min()
        confidence = Confidence(noise, 0.0, 0.0, 0.0, rounding, 2.0 * steps * rules.num_agents)
        error = rounding_error(confidence, np.array([size]), np.array([weight]))[0]
        in_range = (
            largest[layer] <= _FAR_BEYOND * size and max(size, noise, 1 / noise, 1 / scale) < SINGLE_RANGE
        )
        if not in_range or error > _MOST_WIDENING * _LEAST_BETA * noise / np.sqrt(weight):
            return "double"
    return "single"
