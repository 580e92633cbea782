"""Time every public feature, small and large: python benchmarks/features.py [TABLE ...]

It is for finding whatever is out of proportion. Times are in milliseconds, with the kernels compiled.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rasterio
import rasterio.shutil

import safe_source_env as sse

Settings = dict[str, Any]

STEPS = 200
SIZES: dict[str, Settings] = {
    "usual": {"max_cycles": STEPS},
    "10 x the cells": {"max_cycles": STEPS, "field": {"shape": [158, 158], "count": 40}},
    "100 x the cells": {"max_cycles": STEPS, "field": {"shape": [500, 500], "count": 400}},
    "10 x the team": {"max_cycles": STEPS, "num_agents": 30},
    "10 x the steps": {"max_cycles": 10 * STEPS},
}


def milliseconds(call: Callable[[], Any]) -> float:
    began = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - began)


def step_and_reset(name: str, **settings: Any) -> tuple[float, float]:
    env = sse.parallel_env(name, **settings)
    env.reset(seed=0)
    reset = np.mean([milliseconds(env.reset) for _ in range(10)])
    moves = [{agent: env.action_space(agent).sample() for agent in env.agents} for _ in range(STEPS)]
    return float(np.mean([milliseconds(partial(env.step, actions)) for actions in moves])), float(reset)


def policy_step(name: str, settings: Settings) -> float:
    sse.evaluate(name, "peaks", 1, max_cycles=40)  # loads its kernels
    return milliseconds(partial(sse.evaluate, name, "peaks", 1, **settings)) / settings["max_cycles"]


def frame(mode: str, settings: Settings) -> float:
    env = sse.parallel_env(render_mode=mode, **settings)
    env.reset(seed=0)
    env.render()
    return milliseconds(env.render)


def mission_step(policy: str, settings: Settings) -> float:
    """Real robots' readings, here all from the cells on which they stand."""
    env = sse.parallel_env(**settings)
    env.reset(seed=0)
    mission, cells, field = sse.Mission(env.view().rules, policy), env.view().positions, env.truth().field
    readings = [([cell], [field[*cell]]) for cell in cells]
    mission.step(cells, readings)
    return float(
        np.mean([milliseconds(partial(mission.step, cells, readings)) for _ in range(env.max_cycles)])
    )


def loads(side: int, folder: Path) -> dict[str, float]:
    rng = np.random.default_rng(0)
    field, (y, x) = rng.normal(50, 5, (side, side)).round(3), np.indices((side, side)).reshape(2, -1)
    np.save(folder / "array.npy", field)
    np.savez_compressed(folder / "array.npz", field)
    np.savetxt(folder / "grid.csv", field, "%.3f", ",")
    points = pd.DataFrame({"x": x, "y": y, "depth": field.ravel()})
    points.to_csv(folder / "points.csv", index=False)
    (points[::4] + rng.random((1 + (side**2 - 1) // 4, 3))).to_csv(folder / "scattered.csv", index=False)
    north_up = rasterio.Affine(10, 0, 500, 0, -10, 900)
    with rasterio.open(
        folder / "raster.tif", "w", "GTiff", side, side, 1, None, north_up, field.dtype
    ) as raster:
        raster.write(field, 1)
    for suffix, driver in (".asc", "AAIGrid"), (".nc", "netCDF"):
        rasterio.shutil.copy(folder / "raster.tif", folder / f"raster{suffix}", driver)
    files = sorted(file for file in folder.iterdir() if file.suffix != ".xml")
    return {file.name: milliseconds(partial(sse.load_field, file)) for file in files}


def commands(episodes: int, folder: Path) -> dict[str, float]:
    lines = {
        "list": "list",
        "run": f"run --set max_cycles={8 * episodes}",
        "run --gif": f"run --set max_cycles={8 * episodes} --gif episode.gif",
        "bench": f"bench --episodes {episodes} --out {episodes}",
        "report": f"report {episodes}",
    }
    call = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
    return {
        name: milliseconds(partial(call, [sys.executable, "-m", "safe_source_env", *line.split()]))
        for name, line in lines.items()
    }


def by_size(measure: Callable[[str, Settings], float], *names: str) -> pd.DataFrame:
    return pd.DataFrame(
        {size: {name: measure(name, given) for name in names} for size, given in SIZES.items()}
    )


def in_a_folder(measure: Callable[[int, Path], dict[str, float]], label: str, *sizes: int) -> pd.DataFrame:
    """The first size only warms up."""
    with tempfile.TemporaryDirectory() as folder:
        return pd.DataFrame({label.format(size): measure(size, Path(folder)) for size in sizes}).iloc[:, 1:]


TABLES: dict[str, Callable[[], pd.DataFrame]] = {
    "scenarios": lambda: (
        pd.DataFrame({n: step_and_reset(n) for n in sse.scenario_names()}, ["step", "reset"]).T
    ),
    "observations": lambda: by_size(
        lambda kind, given: step_and_reset("peaks", observation=kind, **given)[0], "window", "local", "map"
    ),
    "policies": lambda: by_size(policy_step, *sse.policy_names()),
    "frames": lambda: by_size(frame, "ansi", "rgb_array"),
    "missions": lambda: by_size(mission_step, "frontier", "learned"),
    "loaders": lambda: in_a_folder(loads, "{}² cells", 20, 100, 316, 1000),
    "commands": lambda: in_a_folder(commands, "{} episodes", 2, 100, 1000),
}

if __name__ == "__main__":
    for title in sys.argv[1:] or TABLES:
        print(f"\n{title}\n{TABLES[title]().to_string(float_format='{:.3f}'.format)}", flush=True)
