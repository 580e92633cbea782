"""Fields that span orders of magnitude, which are smooth only in their logarithm."""

import math

import numpy as np

from safe_source_env import Rules
from safe_source_env.kernels import Array, Entry, Knowledge, grid_of, inline, mean_at, team_of, weight_at

LOG_SCALE = 4.0  # what stands in for `scale` in the logarithm of a field


def is_logarithmic(rules: Rules, hazard: bool = False) -> bool:
    """Is the field, or the hazard, declared to span orders of magnitude?"""
    return rules.log_slope is not None and hazard == rules.has_hazard


@inline
def log_mean(known: Knowledge, layer: int, cell: int) -> float:
    """The logarithm of a read cell's mean. A mean lost in the noise counts as half its deviation."""
    return math.log(max(mean_at(known, layer, cell), _least_mean(known, layer, cell)))


@inline
def log_deviation(known: Knowledge, layer: int, cell: int) -> float:
    """The standard deviation of that."""
    least = _least_mean(known, layer, cell)
    ratio = 2 * least / max(mean_at(known, layer, cell), least)
    return math.sqrt(ratio) if team_of(known).counts else ratio


@inline
def _least_mean(known: Knowledge, layer: int, cell: int) -> float:
    team, weight = team_of(known), weight_at(known, layer, cell)
    return float(0.5 / weight if team.counts else 0.5 * team.noise[layer] / math.sqrt(weight))


@Entry
def log_estimate(known: Knowledge, layer: int) -> Array:
    """(2, H, W): `log_mean` and `log_deviation`, or 0 and infinity at an unread cell."""
    rows, cols = grid_of(known)
    estimate = np.empty((2, rows, cols))
    for cell in range(rows * cols):
        read = weight_at(known, layer, cell) > 0
        estimate[0, cell // cols, cell % cols] = log_mean(known, layer, cell) if read else 0.0
        estimate[1, cell // cols, cell % cols] = log_deviation(known, layer, cell) if read else math.inf
    return estimate


@Entry
def undo_logarithm(posterior: Array, deviations: float, out: Array) -> None:
    """From a logarithm's mean and deviation, flat, to those that have the same bounds in the field."""
    for cell in range(posterior.shape[1]):
        median, spread = math.exp(posterior[0, cell]), deviations * posterior[1, cell]
        out[0, cell], out[1, cell] = median * math.cosh(spread), median * math.sinh(spread) / deviations
