"""The rules again, in plain NumPy and with the paper's dense matrices. The core is tested against it."""

import itertools

import numpy as np


def around(cell, radius, shape):
    rows = range(max(cell[0] - radius, 0), min(cell[0] + radius + 1, shape[0]))
    cols = range(max(cell[1] - radius, 0), min(cell[1] + radius + 1, shape[1]))
    return list(itertools.product(rows, cols))


def source_labels(field, min_prominence):
    """A dict from each open cell to the summit of its source. It assumes that no two cells are equal."""
    cells = [cell for cell in np.ndindex(field.shape) if not np.isnan(field[cell])]
    neighbours = {cell: [n for n in around(cell, 1, field.shape) if not np.isnan(field[n])] for cell in cells}

    def summit(cell):
        best = max(neighbours[cell], key=field.__getitem__)
        return cell if best == cell else summit(best)

    labels = {cell: summit(cell) for cell in cells}
    for saddle in sorted(cells, key=field.__getitem__, reverse=True):
        for across in neighbours[saddle]:
            low, high = sorted([labels[saddle], labels[across]], key=field.__getitem__)
            if field[across] > field[saddle] and field[low] - field[saddle] < min_prominence:
                labels = {cell: high if label == low else label for cell, label in labels.items()}
    return labels


def connected(allowed, goals, reach):
    """The cells of `allowed` from which hops within it lead to one of `goals`."""
    found = {cell for cell in goals if allowed[cell]}
    waiting = list(found)
    while waiting:
        new = {cell for cell in around(waiting.pop(), reach, allowed.shape) if allowed[cell]} - found
        found |= new
        waiting += new
    return found


class DenseEstimator:
    """(5) to (7) and (9). With no prior, Σ is the pseudo-inverse of the information matrix."""

    def __init__(self, shape, variances, delta):
        self.shape, self.variances, self.delta = shape, variances, delta
        size = np.prod(shape)
        self.information, self.estimate = np.zeros((size, size)), np.zeros(size)

    def update(self, windows, readings):
        gained, weighted = np.zeros_like(self.information), np.zeros_like(self.estimate)
        for cells, z, variance in zip(windows, readings, self.variances, strict=True):
            sensor = np.eye(len(weighted))[[np.ravel_multi_index(cell, self.shape) for cell in cells]]
            precision = np.linalg.inv(variance * np.eye(len(cells)))
            gained += sensor.T @ precision @ sensor
            weighted += sensor.T @ precision @ z
        self.information += gained
        self.covariance = np.linalg.pinv(self.information, hermitian=True)
        self.estimate += self.covariance @ (weighted - gained @ self.estimate)
        self.seen = np.diag(self.information).reshape(self.shape) > 0
        self.mean = self.estimate.reshape(self.shape).copy()
        self.std = np.where(self.seen, np.sqrt(np.abs(np.diag(self.covariance))).reshape(self.shape), np.inf)

    @property
    def weight(self):
        return max(self.variances) / self.std**2

    @property
    def beta(self):
        precision, mix = np.where(self.seen, self.std, 1) ** -2.0, 0.3 / max(self.variances)
        evidence = np.log(1 + precision / mix) + 2 * np.log(self.seen.size / self.delta)
        return np.sqrt((1 + mix / precision) * evidence)


class SlowModel:
    """One episode. It is given the level and the readings, since those are random."""

    def __init__(self, scenario, rules, truth, starts):
        self.scenario, self.rules = scenario, rules
        self.positions, self.refuges = [tuple(start) for start in starts], None
        self.show(truth.field, truth.hazard)
        noises = [variances for variances, _ in rules.layers]
        self.beliefs = [DenseEstimator(rules.shape, variances, rules.delta) for variances in noises]
        # A cheaper β may be up to 2% larger, so the certified cells lie between these two sets.
        self.surely, self.at_most = np.zeros((2, len(starts), *rules.shape), bool)
        self.best_lower, self.best_upper = np.full(rules.shape, -np.inf), np.full(rules.shape, np.inf)
        for agent, start in enumerate(self.positions):
            self.surely[agent][start] = self.at_most[agent][start] = True

    def show(self, field, hazard):
        """Take a frame of the truth."""
        self.field, self.guard = field, field if hazard is None else hazard
        self.labels = source_labels(field, self.rules.min_prominence)
        if self.rules.objective == "cells":
            self.labels = {cell: cell for cell in self.labels}

    def refuge(self, agent):
        return (self.refuges or self.positions)[agent]

    def is_safe(self, agent, cell):
        return self.rules.b[agent] * self.guard[cell] >= self.rules.c

    def keep_bounds(self, estimate):
        self.best_lower = np.maximum(self.best_lower, estimate.lower)
        self.best_upper = np.minimum(self.best_upper, estimate.upper)

    def may_be_safe(self, agent, cell):
        b = self.rules.b[agent]
        return b * (self.best_upper if b > 0 else self.best_lower)[cell] >= self.rules.c

    def worth(self, agent, cell):
        return max(self.field[cell] - self.rules.background, 0) if self.is_safe(agent, cell) else 0

    def team_value(self, placement):
        best = {}
        for agent, cell in placement:
            best[self.labels[cell]] = max(best.get(self.labels[cell], 0), self.worth(agent, cell))
        return sum(best.values())

    def best_value_by_brute_force(self):
        placements = itertools.product(self.labels, repeat=len(self.positions))
        return max(self.team_value(enumerate(placement)) for placement in placements)

    def target(self, agent, action):
        """Where an action leads; None for a wall or off the grid."""
        row, col = self.positions[agent]
        cell = (row + action // 3 - 1, col + action % 3 - 1)
        cell = divmod(action, self.rules.shape[1]) if self.rules.moves == "jump" else cell
        return cell if cell in self.labels else None

    def mask(self, agent, certified):
        count = certified.size if self.rules.moves == "jump" else 9
        targets = [self.target(agent, action) for action in range(count)]
        return [cell is not None and (certified[cell] or cell == self.refuge(agent)) for cell in targets]

    def move(self, actions, certified):
        """Returns who was stopped by the shield."""
        stopped = [self.scenario.shield and not self.mask(i, certified[i])[a] for i, a in enumerate(actions)]
        for agent, action in enumerate(actions):
            end = self.refuge(agent) if stopped[agent] else self.target(agent, action)
            self.positions[agent] = end or self.positions[agent]
        return stopped

    def reward(self, agent):
        team = list(enumerate(self.positions))
        if self.scenario.reward == "team":
            return self.team_value(team) / len(team) / self.rules.scale
        if self.scenario.reward == "marginal":
            return (
                self.team_value(team) - self.team_value(team[:agent] + team[agent + 1 :])
            ) / self.rules.scale
        own = self.worth(*team[agent])
        rivals = [self.worth(i, cell) for i, cell in team if self.labels[cell] == self.labels[team[agent][1]]]
        return own / rivals.count(own) / self.rules.scale if own == max(rivals) else 0

    def read(self, layers):
        """Learn from `view.readings` of each layer, which must cover exactly the sensed cells."""
        windows = [
            [cell for cell in around(position, radius, self.rules.shape) if cell in self.labels]
            for position, radius in zip(self.positions, self.rules.radii, strict=True)
        ]
        for belief, readings in zip(self.beliefs, layers, strict=True):
            for cells, position, window in zip(windows, self.positions, readings, strict=True):
                assert np.array_equal(np.argwhere(~np.isnan(window)) + position - len(window) // 2, cells)
            belief.update(windows, [window[~np.isnan(window)] for window in readings])
        guard = self.beliefs[-1]
        for agent, b in enumerate(self.rules.b):
            for certified, factor in ((self.at_most, 1), (self.surely, 1.02)):
                certified[agent] |= (
                    b * (guard.mean - np.sign(b) * factor * guard.beta * guard.std) >= self.rules.c
                )
