"""The time of a mission's step, early and late: python benchmarks/mission_step.py [STEPS] [POLICY ...]

Eight robots survey 256 x 256 cells. Each row gives the mean milliseconds a step in each fifth of the mission,
and the slowest step. The policy "stay" shows the mission's own share.
"""

import sys
import time
from typing import Any

import numpy as np
import pandas as pd

import safe_source_env as sse

SIDE, ROBOTS, PARTS = 256, 8, 5
SENSORS: dict[str, dict[str, Any]] = {
    "5 x 5 windows": {"radii": 2, "variances": 1.0},
    "points, slope": {"radii": 0, "variances": 1.0, "slope": 4.0},
    "points, slope, drift": {"radii": 0, "variances": 1.0, "slope": 4.0, "drift": 0.02},
    "counts, log_slope": {"radii": 0, "sensor": "counts", "log_slope": 0.05},
}


def stay(observations: np.ndarray, masks: np.ndarray) -> list[int]:
    return [4] * len(masks)


def milliseconds(policy: Any, sensor: dict[str, Any], steps: int) -> np.ndarray:
    rng, (rows, cols) = np.random.default_rng(0), np.indices((SIDE, SIDE))
    field = 100 + 25 * np.sin(rows / 17) * np.cos(cols / 23) + 0.1 * (rows + cols)
    rules = sse.Rules(shape=field.shape, num_agents=ROBOTS, b=1, c=50, scale=200, horizon=steps, **sensor)
    mission, positions = sse.Mission(rules, policy), rng.integers(0, SIDE, (ROBOTS, 2))
    window = np.argwhere(np.ones((2 * sensor["radii"] + 1,) * 2)) - sensor["radii"]
    noisy, times = rng.poisson if rules.sensor == "counts" else rng.normal, []
    for _ in range(steps):
        windows = [
            cells[((cells >= 0) & (cells < SIDE)).all(axis=1)] for cells in positions[:, None] + window
        ]
        readings = [(cells, noisy(field[*cells.T])) for cells in windows]
        start = time.perf_counter()
        positions = mission.step(positions, readings)
        times.append(time.perf_counter() - start)
    return 1000 * np.array(times)


if __name__ == "__main__":
    steps, names = int(sys.argv[1]) if sys.argv[1:] else 5000, sys.argv[2:] or ["stay", "random", "frontier"]
    table = {}
    for name in names:
        for title, sensor in SENSORS.items():
            policy = stay if name == "stay" else name
            milliseconds(policy, sensor, 2)  # compiles
            times = milliseconds(policy, sensor, steps)
            table[name, title] = [*map(np.mean, np.array_split(times, PARTS)), times.max()]
    columns = [*(f"to step {steps * (part + 1) // PARTS:,}" for part in range(PARTS)), "slowest"]
    print(pd.DataFrame(table, columns).T.to_string(float_format="{:.2f}".format))
