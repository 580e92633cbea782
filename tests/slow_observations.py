"""The observations again, from the slow model's belief and the manual's words."""

import numpy as np

from slow_model import around

NO_WAY = [0, 0, 1, -1]


def shown(height):
    return np.clip(height / 0.625 - 1, -1, 1)


def gap(one, other):
    return (one[0] - other[0]) ** 2 + (one[1] - other[1]) ** 2


def way(here, there, height):
    offset = np.subtract(there, here)
    steps = np.abs(offset).max()
    return [*offset / max(steps, 1), min(steps / 40, 1), shown(height)]


class SlowObserver:
    """Call `follow` after each of the model's readings."""

    def __init__(self, model):
        self.model, self.rules = model, model.rules
        self.first_heights, self.peaks = {}, []  # by cell; and (height, cell), highest first

    def follow(self, view):
        """Certified and disproved cells come from the view's bounds, which the model has checked."""
        model, rules = self.model, self.rules
        self.step, self.certified = view.step, view.certified
        self.mean, self.weight = model.beliefs[0].mean, model.beliefs[0].weight
        for position, window in zip(model.positions, view.readings, strict=True):
            for place in np.argwhere(~np.isnan(window)):
                cell, reading = tuple(place + position - len(window) // 2), window[tuple(place)]
                self.first_heights.setdefault(cell, (reading - rules.background) / rules.scale)
        self.heights = [self.height_round(position) for position in model.positions]
        for agent in range(rules.num_agents):
            self.note_peak(agent)

    def height_round(self, position):
        cells = tuple(np.transpose(around(position, 1, self.rules.shape)))
        return (
            np.average(self.mean[cells], weights=self.weight[cells]) - self.rules.background
        ) / self.rules.scale

    def peaks_by(self, agent):
        return [peak for peak in self.peaks if gap(peak[1], self.model.positions[agent]) <= 36]

    def note_peak(self, agent):
        here, height, near = self.model.positions[agent], self.heights[agent], self.peaks_by(agent)
        if near:
            if height <= near[0][0] and near[0][1] != here:
                return
        else:
            near = self.peaks[self.rules.num_agents + 4 :]
            reach, value = min(2, self.rules.radii[agent]), self.rules.background + height * self.rules.scale
            ring = [
                c
                for c in around(here, reach, self.rules.shape)
                if c != here and not (np.subtract(c, here) % reach).any()
            ]
            if height <= (near[0][0] if near else 0) or any(
                self.certified[agent][c] and self.mean[c] > value for c in ring
            ):
                return
        kept = [peak for peak in self.peaks if peak not in near] + [(height, here)] * bool(height > 0)
        self.peaks = sorted(kept, key=lambda peak: -peak[0])

    def safety(self, agent, cell):
        if cell not in self.model.labels:
            return -1
        return 1 if self.certified[agent][cell] else 0 if self.model.may_be_safe(agent, cell) else -1

    def window(self, agent):
        model, rules = self.model, self.rules
        here, b = model.positions[agent], rules.b[agent]
        cells = [(here[0] + down - 2, here[1] + across - 2) for down, across in np.ndindex(5, 5)]
        weights = np.array([self.weight[cell] if cell in model.labels else 0 for cell in cells])
        rises = [
            (self.mean[c] - self.mean[here]) * 4 / rules.scale if w else 0
            for c, w in zip(cells, weights, strict=True)
        ]
        scale, origin = (rules.hazard_scale, 0) if rules.has_hazard else (rules.scale, rules.background)
        margin = (b * model.beliefs[-1].mean[here] - rules.c) / abs(b)
        own = [shown(self.heights[agent]), (rules.c / b - origin) / scale, margin / scale, np.sign(b)]
        place = (2 * np.array(here) + 1) / rules.shape - 1
        safeties = [self.safety(agent, cell) for cell in cells]
        return np.clip(
            [*rises, *1 / (1 + weights), *safeties, *own, *place, self.step / rules.horizon], -1, 1
        )

    def local(self, agent):
        positions, here = self.model.positions, self.model.positions[agent]
        regions = []
        for offset in np.ndindex(5, 5):
            centre = np.array(here) // 4 + 2 * (np.array(offset) - 2)
            cells = [
                c
                for c in self.model.labels
                if max(abs(c[0] // 4 - centre[0]), abs(c[1] // 4 - centre[1])) <= 1
            ]
            seen = np.clip([self.first_heights[cell] for cell in cells if cell in self.first_heights], 0, 1)
            regions += [7 / 1024 * (len(cells) - len(seen)), 7 / 1024 * np.floor(256 * seen).sum() / 256]

        holders = {}
        for other, position in enumerate(positions):
            for peak in self.peaks_by(other)[:1]:
                holders[peak] = min(holders.get(peak, (99, 0)), (gap(peak[1], position), other))
        by = [[1 if holders[peak][1] == agent else -1, shown(peak[0])] for peak in self.peaks_by(agent)[:1]]
        free = [way(here, p[1], p[0]) for p in self.peaks if holders.get(p, (0, agent))[1] == agent]
        others = sorted(
            set(range(len(positions))) - {agent}, key=lambda other: (gap(here, positions[other]), other)
        )
        mates = [way(here, positions[other], self.heights[other]) for other in others]
        ways = (free + [NO_WAY] * 3)[:3] + (mates + [NO_WAY] * 2)[:2]
        return np.concatenate([self.window(agent), regions, [*by, [0, -1]][0], *ways])

    def map(self, agent):
        rules, positions = self.rules, self.model.positions
        channels = np.zeros((6, *rules.shape))
        channels[0] = np.clip((self.mean - rules.background) / (1.25 * rules.scale), 0, 1) * (self.weight > 0)
        channels[1], channels[5] = ~rules.walls / (1 + self.weight), self.step / rules.horizon
        for cell in self.model.labels:
            channels[2][cell] = (self.safety(agent, cell) + 1) / 2
        for other, position in enumerate(positions):
            channels[3 if other == agent else 4][position] = 1
        return channels
