"""Radio, collisions, slopes and counts again, cell by cell, from the manual's rules."""

import copy
import dataclasses
import math

import numpy as np
from scipy.sparse.csgraph import connected_components

from slow_ageing import AgeingEstimator
from slow_model import around


def unblocked(origins, targets):
    """Where the agents end, with collisions blocked."""
    ends = list(targets)
    while True:
        held = [
            agent
            for agent, end in enumerate(ends)
            for other, taken in enumerate(ends)
            if other != agent and end != origins[agent]
            if (taken == end and (taken == origins[other] or other < agent))
            or (taken, end) == (origins[agent], origins[other])
        ]
        if not held:
            return ends
        for agent in held:
            ends[agent] = origins[agent]


def groups_of(links, agents):
    linked = np.zeros((agents, agents))
    linked[*links.T] = 1
    count, labels = connected_components(linked, directed=False)
    return [np.flatnonzero(labels == label).tolist() for label in range(count)]


class StillEstimator:
    """A weighted mean for each cell, of Gaussian readings or of counts."""

    def __init__(self, rules, variances):
        self.variances, self.rules = variances, rules
        self.mean, self.bias = np.zeros((2, *rules.shape))
        self.variance = np.full(rules.shape, np.inf)

    def update(self, windows, readings):
        for cells, values, noise in zip(windows, readings, self.variances, strict=True):
            for cell, value in zip(cells, values, strict=True):
                self.variance[cell] = 1 / (1 / self.variance[cell] + 1 / noise)
                self.mean[cell] += (value - self.mean[cell]) * self.variance[cell] / noise


def reaches(estimator, rules, cell):
    """How far below and above its mean a cell's bounds lie."""
    variance, x, cells = estimator.variance[cell], estimator.mean[cell], estimator.mean.size
    n = max(estimator.variances) / variance
    if rules.sensor == "counts":
        s = math.log(2 * cells * n * (n + 1) / rules.delta) / n
        return math.sqrt(2 * x * s), s + math.sqrt(2 * x * s + s * s)
    if isinstance(estimator, AgeingEstimator):
        beta = estimator.beta
    else:
        beta = math.sqrt((1 + 0.3 / n) * (math.log(1 + n / 0.3) + 2 * math.log(cells / rules.delta)))
    return (beta * math.sqrt(variance) + estimator.bias[cell],) * 2


def doubt(estimator, cell):
    return getattr(estimator, "beta", 1) * math.sqrt(estimator.variance[cell]) + estimator.bias[cell]


class SlowLayer:
    """What one belief holds of one layer. The core's bounds may be a little wider, so it keeps two sets."""

    WIDENINGS = ((0.999, -1e-4), (1.02, 0.01))

    def __init__(self, rules, variances, drift, spreads):
        self.rules, self.drift, self.spreads = rules, drift, spreads
        self.guide = AgeingEstimator(rules, variances, drift) if drift else StillEstimator(rules, variances)
        self.firsthand = copy.deepcopy(self.guide)
        self.bounds = np.full((2, 2, *rules.shape), -np.inf)  # tight and wide; the lower, and minus the upper

    def read(self, windows, readings):
        self.guide.update(windows, readings)
        self.firsthand.update(windows, readings)
        for cell in {cell for window in windows for cell in window}:
            for bounds, (factor, extra) in zip(self.bounds, self.WIDENINGS, strict=True):
                for side, sign, reach in zip(
                    bounds, (1, -1), reaches(self.firsthand, self.rules, cell), strict=True
                ):
                    side[cell] = max(side[cell], sign * self.firsthand.mean[cell] - factor * reach - extra)

    def spread(self, cells):
        rules, walls = self.rules, self.rules.walls
        for bounds, (_, extra) in zip(self.bounds, self.WIDENINGS, strict=True) if self.spreads else ():
            for side, sign in zip(bounds, (1, -1), strict=True):
                waiting = [(cell, side[cell]) for cell in cells]
                while waiting:
                    cell, bound = waiting.pop(0)
                    for near in around(cell, 1, rules.shape):
                        corners = walls[cell[0], near[1]] and walls[near[0], cell[1]]
                        if near == cell or walls[near] or corners or (rules.log_slope and sign * bound <= 0):
                            continue
                        gap = math.dist(cell, near)
                        passed = bound * math.exp(-sign * gap * (rules.log_slope or 0))
                        passed -= gap * (rules.slope or 0) + max(extra, 0)
                        if passed > side[near]:
                            side[near] = passed
                            waiting += [(near, passed)] * bool(passed >= (sign * rules.c / rules.b).min())

    def age(self):
        self.bounds -= self.drift
        self.guide.bias += self.drift
        self.firsthand.bias += self.drift


def pool(layers, chosen_mean):
    """Rounding settles ties in the core, so of equally precise estimates this takes the one it chose."""
    bounds = np.max([layer.bounds for layer in layers], axis=0)
    for cell in np.ndindex(chosen_mean.shape):
        least = min(doubt(layer.guide, cell) for layer in layers)
        tied = [layer.guide for layer in layers if doubt(layer.guide, cell) <= least * 1.001]
        best = min(tied, key=lambda guide: abs(guide.mean[cell] - chosen_mean[cell]))
        for layer in layers:
            for name in ("mean", "variance", "bias"):
                getattr(layer.guide, name)[cell] = getattr(best, name)[cell]
    for layer in layers:
        layer.bounds = bounds.copy()


class SlowTeam:
    """A belief for each agent. Without a radio, all are always linked."""

    def __init__(self, rules, starts):
        count = rules.num_agents
        self.rules = rules = dataclasses.replace(rules, delta=rules.delta / (count if rules.has_radio else 1))
        layers = list(zip(rules.layers, (rules.drift, rules.hazard_drift), strict=False))
        self.beliefs = [
            [
                SlowLayer(rules, variances, drift, rules.has_slope and place == len(layers) - 1)
                for place, ((variances, _), drift) in enumerate(layers)
            ]
            for _ in range(count)
        ]
        self.sightings = [[(0, tuple(start)) for start in starts] for _ in range(count)]

    def follow(self, step, positions, groups, estimates):
        """`estimates` has each agent's, by layer. Only its own window of readings is taken from it."""
        rules = self.rules
        for group in groups:
            windows = [
                [
                    cell
                    for cell in around(position, radius, rules.shape)
                    if agent in group and not rules.walls[cell]
                ]
                for agent, (position, radius) in enumerate(zip(positions, rules.radii, strict=True))
            ]
            for place in range(len(rules.layers)):
                own = [estimates[agent][place].readings[agent] for agent in range(len(positions))]
                readings = [each[~np.isnan(each) & (agent in group)] for agent, each in enumerate(own)]
                layers = [self.beliefs[agent][place] for agent in group]
                for layer in layers:
                    layer.read(windows, readings)
                pool(layers, estimates[group[0]][place].mean)
                for layer in layers:
                    layer.spread([cell for window in windows for cell in window])
                    if (step + 1) % rules.frame_steps == 0:
                        layer.age()
            news = [max(each) for each in zip(*(self.sightings[agent] for agent in group), strict=True)]
            for agent in group:
                self.sightings[agent] = [
                    (step, tuple(positions[other])) if other in group else old
                    for other, old in enumerate(news)
                ]
