"""Allocating and copying the arrays that hold a team's knowledge."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.peaks import peak_places
from ..core.regions import blank_regions
from ..core.state import AGENT, AT_LEAST, AT_MOST, FIELD, HAZARD, PEAK_FACTS, PLANES, TEAM, Knowledge
from ..support.arrays import Array, read_only
from ..task.rules import Rules


def blank_cells(walls: Array) -> Array:
    """The belief before any reading."""
    cells = np.zeros((PLANES, *walls.shape))
    cells[AT_LEAST], cells[AT_MOST] = np.where(walls, np.nan, -math.inf), np.where(walls, np.nan, math.inf)
    return cells


def knowledge_layout(rules: Rules) -> dict[str, tuple[tuple[int, ...], Any]]:
    """The shape and dtype of each array that one environment has to itself."""
    layers, side = 1 + rules.has_hazard, 2 * int(rules.radii.max()) + 1
    return {
        "team": ((1,), TEAM),
        "agents": ((rules.num_agents,), AGENT),
        "cells": ((layers, PLANES, *rules.shape), np.float64),
        "readings": ((layers, rules.num_agents, side, side), np.float64),
        "regions": (blank_regions(rules.walls).shape, np.float32),
        "peaks": ((PEAK_FACTS, peak_places(rules.num_agents)), np.float32),
    }


def allocate_knowledge(rules: Rules, num_envs: int) -> Knowledge:
    """A batch that knows the rules. Its maps are still to be blanked, and its agents enlisted."""
    arrays = {
        name: np.zeros((num_envs, *shape), dtype) for name, (shape, dtype) in knowledge_layout(rules).items()
    }
    known = Knowledge(**arrays)
    team, agents = known.team, known.agents
    team["horizon"], team["c"], team["background"] = rules.horizon, rules.c, rules.background
    team["scale"], team["min_prominence"] = (rules.scale, rules.hazard_scale or 0.0), rules.min_prominence
    team["union_bound"] = 2 * (math.log(math.prod(rules.shape)) - math.log(rules.delta))
    team["beta"] = -1 if rules.beta is None else rules.beta
    team["has_walls"] = rules.walls.any()
    team["jumps"], team["by_source"] = rules.moves == "jump", rules.objective == "sources"
    agents["b"], agents["radius"], agents["variance"][..., FIELD] = rules.b, rules.radii, rules.variances
    agents["variance"][..., HAZARD] = rules.hazard_variances if rules.has_hazard else 1.0
    return known


def each_array(known: Knowledge, change: Callable[[Array], Array]) -> Knowledge:
    return Knowledge._make(map(change, known))


def frozen_copy(known: Knowledge) -> Knowledge:
    return each_array(known, lambda array: read_only(array.copy()))
