"""From a Scenario to the arrays that the kernels need."""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np

from ..core.belief.cells import with_border
from ..core.jit.bundles import zeros
from ..core.levels.assignment import table_size
from ..core.levels.drawing import AGENT_PLAN, LevelPlan
from ..core.scoring import REWARDS
from ..core.state import AGENT, CLAIM, FIELD, GAME, HAZARD, NOBODY, PAINTER, PLACEMENT, TALLY, World
from ..core.step import PHASES
from ..fields.generators import Generator
from ..fields.generators.base import Paint
from ..fields.generators.crops import paint_given
from ..support.arrays import Array
from ..support.checks import bounds_of
from ..support.memory import require_memory
from ..task.rules import PRECISIONS, Rules
from ..task.scenario import Scenario, moves
from ..task.settings import PROMINENCE
from ..team.knowledge import Layout, belief_layout, beliefs_per_team, blanks, size_of
from ..team.precision import precision_for

MAX_ATTEMPTS = 100
_NO_CANVAS = np.zeros((1, 1))
_REDRAW_BUDGET = 2 * 10**7  # cells times agents, so that a hopeless search for a large level ends soon
_SCRATCH_BYTES_PER_CELL = 128  # while a level is drawn


class Painter(NamedTuple):
    paint: Paint
    brush: Array
    canvas: Array


def painters_of(scenario: Scenario) -> list[Painter]:
    """One for each layer; or none, if every environment can share the same maps."""
    return list(map(_painter, scenario.layers)) if scenario.is_generated or scenario.is_moving else []


def _painter(layer: Array | Generator) -> Painter:
    if isinstance(layer, Generator):
        return Painter(type(layer).paint, layer.brush(), layer.canvas)
    return Painter(paint_given, np.zeros(1, [("unused", "i8")]), layer.reshape(-1, layer.shape[-1]))


def widest_rules(scenario: Scenario) -> Rules:
    """The rules that all levels share, with each drawn setting at the top of its range."""
    hazard = scenario.hazard

    def widest(setting: Any, end: int = 1) -> Any:
        return None if setting is None else bounds_of(setting, scenario.num_agents)[:, end]

    names = [field.name for field in dataclasses.fields(Rules) if hasattr(scenario, field.name)]
    settings: dict[str, Any] = {name: getattr(scenario, name) for name in names} | {
        "b": widest(scenario.b),
        "radii": widest(scenario.sensor_radius).astype(int),
        "variances": widest(scenario.noise_variance),
        "hazard_variances": widest(hazard.noise_variance) if hazard else None,
        "hazard_scale": hazard.scale if hazard else None,
        "hazard_drift": hazard.drift if hazard else 0.0,
        "horizon": scenario.max_cycles,
    }
    if scenario.min_prominence is None:
        settings["min_prominence"] = PROMINENCE * scenario.scale
    quietest: dict[str, Any] = {
        "variances": widest(scenario.noise_variance, 0),
        "hazard_variances": widest(hazard.noise_variance, 0) if hazard else None,
    }
    largest = [np.abs(ends).max() for ends in scenario.value_ranges]
    needs = {precision_for(Rules(**settings | change), largest) for change in ({}, quietest)}
    return Rules(**settings, precision="double" if "double" in needs else "single")


def check_memory(scenario: Scenario, rules: Rules, num_envs: int, output_bytes: int) -> None:
    """Refuse a batch that cannot fit. `output_bytes` is one environment's; a loop holds two steps' worth."""
    own = beliefs_per_team(rules) * size_of(belief_layout(rules))
    own += size_of(_maps_layout(rules)) if painters_of(scenario) else 0
    apart = ", a belief for each," if rules.has_radio else ""
    require_memory(
        num_envs * (own + 2 * output_bytes) + math.prod(rules.shape) * _SCRATCH_BYTES_PER_CELL,
        f"{num_envs:,} environments of {rules.shape} cells with {rules.num_agents:,} agents{apart} and the "
        f"{rules.observation!r} observation",
    )


def _maps_layout(rules: Rules) -> Layout:
    bordered = with_border(np.zeros(rules.shape, np.float16), int(rules.radii.max())).shape
    return {
        "fields": ((len(rules.layers), *rules.shape), np.float64),
        "labels": (rules.shape, np.int32),
        "summits": ((1 + math.prod(rules.shape),), np.int32),
        "sensed": ((len(rules.layers), *bordered), PRECISIONS[rules.precision]),
    }


def allocate_worlds(scenario: Scenario, rules: Rules, num_envs: int) -> World:
    painters, agents = painters_of(scenario), scenario.num_agents
    levels, canvases = (
        num_envs if painters else 1,
        [painter.canvas for painter in painters] + [_NO_CANVAS] * 2,
    )
    batch = {
        "phases": zeros((1,), PHASES),
        "painters": zeros((1, len(painters)), PAINTER),
        "canvas": canvases[FIELD][None].copy(),
        "hazard_canvas": canvases[HAZARD][None].copy(),
        "game": zeros((num_envs,), GAME),
        "tallies": zeros((num_envs, agents), TALLY),
        "before": zeros((num_envs, agents * (scenario.collisions == "block")), AGENT),
        "groups": zeros((num_envs, agents * scenario.has_radio), np.int64),
        "claims": zeros((num_envs, table_size(agents)), CLAIM),
        "best": zeros((num_envs, agents), PLACEMENT),
    } | {name: zeros((levels, *shape), dtype) for name, (shape, dtype) in _maps_layout(rules).items()}
    game, shared = batch["game"], scenario.noise_correlation
    game["own_noise"], game["shared_noise"] = math.sqrt(1 - shared), math.sqrt(shared)
    game["reward"], game["shield"] = REWARDS.index(scenario.reward), scenario.shield
    batch["claims"]["label"], batch["sensed"][:] = NOBODY, math.nan
    batch["painters"]["moves"] = [moves(layer) for layer in scenario.layers if painters]
    if not painters:
        batch["fields"][0] = np.where(scenario.walls, np.nan, np.array(scenario.layers))
        batch["sensed"][0] = [with_border(layer, int(rules.radii.max())) for layer in batch["fields"][0]]
    return World(batch)


def plan_levels(scenario: Scenario, rules: Rules) -> LevelPlan:
    count, (height, width) = scenario.num_agents, scenario.shape
    agents = np.zeros(count, AGENT_PLAN)
    agents["b"], agents["radius"] = bounds_of(scenario.b, count), bounds_of(scenario.sensor_radius, count)
    agents["variance"] = 1  # of a layer that is not there
    given = scenario.noise_variance, scenario.hazard and scenario.hazard.noise_variance
    for layer, (nominal, _) in enumerate(rules.layers):
        agents["variance"][:, layer] = (
            nominal[:, None] if given[layer] is None else bounds_of(given[layer], count)
        )
    agents["start"] = [row * width + col for row, col in scenario.starts] if scenario.starts else NOBODY

    # Where each cell is a source, all agents want the same ones, and assigning them takes cubic time.
    work = height * width * count + (count**3 // 64 if scenario.objective == "cells" else 0)
    arrays = {
        "agents": agents,
        "generated": scenario.is_generated,
        "has_walls": scenario.walls.any() or scenario.is_supplied,
        "attempts": min(max(_REDRAW_BUDGET // work, 1), MAX_ATTEMPTS),
    } | {f"blank_{name}": blank for name, blank in blanks(rules).items()}
    return LevelPlan.of(**{name: np.asarray(array)[None] for name, array in arrays.items()})
