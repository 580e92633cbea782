"""Allocating the arrays that hold a team's knowledge."""

import math
from typing import Any

import numpy as np

from ..core.belief.cells import blank_cells
from ..core.belief.peaks import blank_peaks
from ..core.belief.regions import regions_of
from ..core.jit.bundles import zeros
from ..core.sensors.gaussian import set_mixture_beta
from ..core.sensors.windows import window_shape
from ..core.state import AGENT, GLIDER, TEAM, Knowledge
from ..support.arrays import Array
from ..task.rules import PRECISIONS, Rules
from .parts import parts_of


def blanks(rules: Rules) -> dict[str, Array]:
    """One layer's cells, the regions and the peaks, before any reading."""
    return {
        "cells": blank_cells(
            rules.walls, int(rules.radii.max()), parts_of(rules).belief.planes, PRECISIONS[rules.precision]
        ),
        "regions": regions_of(~rules.walls),
        "peaks": blank_peaks(rules.num_agents),
    }


def knowledge_layout(rules: Rules) -> dict[str, tuple[tuple[int, ...], Any]]:
    """The shape and dtype of each array that one environment has to itself."""
    layers, layout = (
        len(rules.layers),
        {name: (blank.shape, blank.dtype) for name, blank in blanks(rules).items()},
    )
    shape, real = layout["cells"]
    return layout | {
        "team": ((), TEAM),
        "agents": ((rules.num_agents,), AGENT),
        "gliders": ((rules.num_agents * (rules.moves == "glide"),), GLIDER),
        "cells": ((layers, *shape), real),
        "readings": ((layers, rules.num_agents, *window_shape(int(rules.radii.max()))), real),
    }


def allocate_knowledge(rules: Rules, num_envs: int) -> Knowledge:
    """A batch that knows the rules. Its maps are still to be blanked, and its agents enlisted."""
    batch = {
        name: zeros((num_envs, *shape), dtype) for name, (shape, dtype) in knowledge_layout(rules).items()
    }
    team, agents = batch["team"], batch["agents"]
    for name in ("horizon", "c", "background", "min_prominence", "frame_steps", "delta"):
        team[name] = getattr(rules, name)
    team["has_next"][:-1] = True
    team["actions"] = parts_of(rules).motion.action_count(rules.shape)
    team["jumps"], team["by_source"] = rules.moves == "jump", rules.objective == "sources"
    team["rounding"] = np.finfo(PRECISIONS[rules.precision]).eps / 2
    team["drift"], team["stitched"] = (rules.drift, rules.hazard_drift), rules.beta is None
    agents["b"], agents["radius"] = rules.b, rules.radii
    for layer, (variances, scale) in enumerate(rules.layers):
        team["scale"][:, layer], team["per_scale"][:, layer] = scale, 1 / scale
        agents["variance"][..., layer] = variances
        if rules.beta is not None:
            team["evidence"][:, layer] = rules.beta**2
        elif not team["drift"][0, layer]:  # an ageing belief finds its own
            set_mixture_beta(team, layer, math.prod(rules.shape), rules.delta)
    return Knowledge(batch | {"walls": rules.walls[None].copy()})
