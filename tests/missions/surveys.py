"""Stand-ins for real robots."""

import numpy as np


def stay(observations, masks):
    return [4] * len(masks)


def kinds(mission):
    return [alarm.kind for alarm in mission.alarms]


def hills(shape, *summits, width=30):
    rows, cols = np.indices(shape)
    return 20 + sum(
        top * np.exp(-((rows - row) ** 2 + (cols - col) ** 2) / width) for row, col, top in summits
    )


def sense(field, position, rng, radius, deviation):
    """The cells round a position, with Gaussian noise; or with counts if there is no deviation."""
    cells = np.argwhere(radius >= np.abs(np.indices(field.shape).T - position).max(axis=2).T)
    values = field[tuple(cells.T)]
    return cells, rng.poisson(values) if deviation is None else values + rng.normal(0, deviation, len(cells))


def survey(mission, field, positions, steps, *, radius=None, silent=(), seed=0):
    """Obedient robots with the declared sensors. Returns their cells, shaped (steps, agents, 2)."""
    rules, rng, path = mission.rules, np.random.default_rng(seed), []
    radii = rules.radii if radius is None else [radius] * rules.num_agents
    deviations = [None] * rules.num_agents if rules.variances is None else np.sqrt(rules.variances)
    for _ in range(steps):
        heard = [None if agent in silent else cell for agent, cell in enumerate(positions)]
        readings = [
            None if cell is None else sense(field, cell, rng, *sensor)
            for cell, *sensor in zip(heard, radii, deviations, strict=True)
        ]
        path.append(positions := mission.step(heard, readings))
    return np.array(path)
