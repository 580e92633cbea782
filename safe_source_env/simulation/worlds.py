"""From a Scenario to the arrays that the kernels need."""

import math

import numpy as np

from ..core.assignment import table_size
from ..core.compiling import in_python
from ..core.level import AGENT_PLAN, UNLABELLED, LevelPlan
from ..core.painting import BRUSH
from ..core.regions import blank_regions
from ..core.state import CLAIM, FIELD, GAME, HAZARD, NOBODY, PLAYER, REWARDS, World
from ..fields.generators import load_brush
from ..support.checks import bounds_of
from ..support.memory import require_memory
from ..task.rules import Rules
from ..task.scenario import Scenario
from ..team.knowledge import blank_cells, knowledge_layout

MAX_ATTEMPTS = 100
_REDRAW_BUDGET = 2 * 10**7  # cells times agents, so that a hopeless search for a large level ends soon
_SCRATCH_BYTES_PER_CELL = 128  # while a level is drawn


def widest_rules(scenario: Scenario) -> Rules:
    """The rules that all levels share, with each drawn setting at the top of its range."""
    count, hazard = scenario.num_agents, scenario.hazard
    shared = (
        "shape",
        "walls",
        "num_agents",
        "c",
        "scale",
        "background",
        "noise_correlation",
        "delta",
        "beta",
    )
    shared_too = ("moves", "objective", "min_prominence", "observation")
    return Rules(
        **{name: getattr(scenario, name) for name in shared + shared_too},
        b=bounds_of(scenario.b, count)[:, 1],
        radii=bounds_of(scenario.sensor_radius, count)[:, 1].astype(int),
        variances=bounds_of(scenario.noise_variance, count)[:, 1],
        hazard_variances=bounds_of(hazard.noise_variance, count)[:, 1] if hazard else None,
        hazard_scale=hazard.scale if hazard else None,
        horizon=scenario.max_cycles,
    )


def check_memory(scenario: Scenario, rules: Rules, num_envs: int, output_bytes: int) -> None:
    """Refuse a batch that cannot fit. `output_bytes` is one environment's; a loop holds two steps' worth."""
    cells = math.prod(rules.shape)
    known = sum(
        math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in knowledge_layout(rules).values()
    )
    level = cells * (8 * len(scenario.layers) + 4) * scenario.is_generated
    require_memory(
        num_envs * (known + level + 2 * output_bytes) + cells * _SCRATCH_BYTES_PER_CELL,
        f"{num_envs:,} environments of {rules.shape} cells with {rules.num_agents:,} agents and the "
        f"{rules.observation!r} observation",
    )


def allocate_worlds(scenario: Scenario, num_envs: int) -> World:
    levels = num_envs if scenario.is_generated else 1
    worlds = World(
        game=np.zeros((num_envs, 1), GAME),
        players=np.zeros((num_envs, scenario.num_agents), PLAYER),
        claims=np.zeros((num_envs, in_python(table_size)(scenario.num_agents)), CLAIM),
        fields=np.zeros((levels, len(scenario.layers), *scenario.shape)),
        labels=np.zeros((levels, *scenario.shape), np.int32),
    )
    game, shared = worlds.game, scenario.noise_correlation
    game["own_noise"], game["shared_noise"] = math.sqrt(1 - shared), math.sqrt(shared)
    game["reward"], game["shield"] = REWARDS.index(scenario.reward), scenario.shield
    worlds.claims["label"] = NOBODY
    if not scenario.is_generated:
        worlds.fields[0], worlds.labels[0] = (
            np.where(scenario.walls, np.nan, np.array(scenario.layers)),
            UNLABELLED,
        )
    return worlds


def plan_levels(scenario: Scenario) -> LevelPlan:
    count, (height, width) = scenario.num_agents, scenario.shape
    agents = np.zeros(count, AGENT_PLAN)
    agents["b"], agents["radius"] = bounds_of(scenario.b, count), bounds_of(scenario.sensor_radius, count)
    agents["variance"][:, FIELD] = bounds_of(scenario.noise_variance, count)
    agents["variance"][:, HAZARD] = bounds_of(scenario.hazard.noise_variance if scenario.hazard else 1, count)
    agents["start"] = [row * width + col for row, col in scenario.starts] if scenario.starts else NOBODY
    brushes = np.zeros(len(scenario.layers), BRUSH)
    canvases = list(map(load_brush, brushes, scenario.layers))
    # Where each cell is a source, all agents want the same ones, and assigning them takes cubic time.
    work = height * width * count + (count**3 // 64 if scenario.objective == "cells" else 0)
    return LevelPlan(
        agents=agents,
        brushes=brushes,
        canvases=(canvases[FIELD], canvases[-1]),
        blank_cells=blank_cells(scenario.walls),
        blank_regions=blank_regions(scenario.walls),
        generated=scenario.is_generated,
        attempts=min(max(_REDRAW_BUDGET // work, 1), MAX_ATTEMPTS),
    )
