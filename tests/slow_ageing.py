"""The ageing belief and the retreat again, cell by cell, from the manual's formulas."""

import math

import numpy as np

from slow_model import around


class AgeingEstimator:
    def __init__(self, rules, variances, drift):
        self.variances, self.drift = variances, drift
        self.mean, self.bias = np.zeros((2, *rules.shape))
        self.variance = np.full(rules.shape, np.inf)
        readings = rules.num_agents * (rules.horizon + 1)
        doublings = 1 + math.ceil(2 * readings * math.log2(10) + math.log2(max(variances) / min(variances)))
        self.beta = 1.4355 * math.sqrt(math.log(2 * self.mean.size * doublings / (0.99 * rules.delta)))

    seen = property(lambda self: np.isfinite(self.variance))
    std = property(lambda self: np.sqrt(self.variance))
    weight = property(lambda self: max(self.variances) / self.variance)

    def update(self, windows, readings):
        for cells, values, noise in zip(windows, readings, self.variances, strict=True):
            for cell, value in zip(cells, values, strict=True):
                variance, bias = self.variance[cell], self.bias[cell]
                if math.isinf(variance):
                    self.mean[cell], self.variance[cell], self.bias[cell] = value, noise, 0
                    continue
                doubt = variance + 2 * bias * math.sqrt(variance) / self.beta
                gain = min(doubt / (doubt + noise), 0.9)
                self.mean[cell] += gain * (value - self.mean[cell])
                self.variance[cell] = (1 - gain) ** 2 * variance + gain**2 * noise
                self.bias[cell] = (1 - gain) * bias


def is_a_retreat(cell, here, certified, open_cells, jumps):
    """Is it a certified cell nearest to `here`, or for a walker a step toward one?"""
    reached, distances = {tuple(goal) for goal in np.argwhere(certified)}, {}
    if jumps:
        nearest = min(np.abs(np.subtract(goal, here)).max() for goal in reached)
        return cell in reached and np.abs(np.subtract(cell, here)).max() == nearest
    for steps in range(certified.size):
        distances |= dict.fromkeys(reached, steps)
        reached = {
            near for last in reached for near in around(last, 1, certified.shape) if near in open_cells
        }
        reached -= set(distances)
    beside = cell in around(here, 1, certified.shape)
    return beside and (here not in distances or distances.get(cell) == max(distances[here] - 1, 0))
