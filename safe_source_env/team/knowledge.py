"""Allocating the arrays that hold a team's knowledge."""

import math
from typing import Any

import numpy as np

from ..core.belief.cells import blank_cells
from ..core.belief.peaks import blank_peaks
from ..core.belief.regions import regions_of
from ..core.belief.spreading import set_slope
from ..core.belief.summaries import enlist
from ..core.belief.tiles import blank_changes
from ..core.jit.bundles import zeros
from ..core.sensors.windows import window_shape
from ..core.state import AGENT, GLIDER, NOBODY, TEAM, Knowledge
from ..support.arrays import Array
from ..task.rules import PRECISIONS, Rules
from .parts import parts_of

Layout = dict[str, tuple[tuple[int, ...], Any]]  # the shape and dtype of each array of one member


def blanks(rules: Rules) -> dict[str, Array]:
    """One layer's cells, and the other maps of a belief, before any reading."""
    return {
        "cells": blank_cells(
            rules.walls, int(rules.radii.max()), parts_of(rules).belief.planes, PRECISIONS[rules.precision]
        ),
        "regions": regions_of(~rules.walls),
        "peaks": blank_peaks(rules.num_agents),
        "changes": blank_changes(rules.shape if rules.has_radio else (0, 0)),
    }


def belief_layout(rules: Rules) -> Layout:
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


def size_of(layout: Layout) -> int:
    """In bytes."""
    return sum(math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in layout.values())


def begin_at(known: Knowledge, rules: Rules, starts: Array) -> None:
    """Blank a belief that has no simulator, and put its agents on their starts."""
    for name, blank in (blanks(rules) | {"readings": math.nan}).items():
        getattr(known, name)[:] = blank
    known.agents["start_row"], known.agents["start_col"] = starts.T
    enlist(known)


def beliefs_per_team(rules: Rules) -> int:
    return rules.num_agents if rules.has_radio else 1


def allocate_beliefs(rules: Rules, teams: int) -> Knowledge:
    """A batch that knows the rules. Its maps are still to be blanked, and its agents enlisted."""
    beliefs = _allocate(rules, belief_layout(rules), teams * beliefs_per_team(rules))
    if rules.has_radio:
        beliefs.batch["team"]["owner"] = np.tile(np.arange(rules.num_agents), teams)
    return beliefs


def allocate_roster(rules: Rules, teams: int) -> Knowledge:
    """Under radio, where each team's agents truly are and what they read. It has no maps."""
    layout = belief_layout(rules)
    (layers, rows, _, cols), real = layout["cells"]
    empty = {name: ((0, 0), layout[name][1]) for name in ("regions", "peaks", "changes")}
    return _allocate(rules, layout | empty | {"cells": ((layers, rows, 0, cols), real)}, teams)


def _allocate(rules: Rules, layout: Layout, members: int) -> Knowledge:
    batch = {name: zeros((members, *shape), dtype) for name, (shape, dtype) in layout.items()}
    team, agents, parts = batch["team"], batch["agents"], parts_of(rules)
    for name in ("horizon", "c", "background", "min_prominence", "frame_steps", "radio_loss"):
        team[name] = getattr(rules, name)
    team["has_next"][:-1], team["owner"] = True, NOBODY
    team["delta"] = delta = rules.delta / beliefs_per_team(rules)  # so that all beliefs hold together
    team["radio_range"] = rules.radio_range if rules.has_radio else math.inf
    team["actions"] = parts.motion.code_count(rules.shape)
    team["jumps"], team["by_source"] = rules.moves == "jump", rules.objective == "sources"
    team["blocks"], team["counts"] = rules.collisions == "block", rules.sensor == "counts"
    team["rounding"] = np.finfo(PRECISIONS[rules.precision]).eps / 2
    team["drift"], team["stitched"] = (rules.drift, rules.hazard_drift), rules.beta is None
    agents["b"], agents["radius"] = rules.b, rules.radii
    if rules.has_slope:
        set_slope(team, rules.slope or 0.0, rules.log_slope or 0.0)
    for layer, (variances, scale) in enumerate(rules.layers):
        team["scale"][:, layer], team["per_scale"][:, layer] = scale, 1 / scale
        agents["variance"][..., layer] = variances
        if rules.beta is not None:
            team["evidence"][:, layer] = rules.beta**2
        elif not team["drift"][0, layer]:  # an ageing belief finds its own
            parts.sensor.set_confidence(team, layer, math.prod(rules.shape), delta)
    return Knowledge(batch | {"walls": rules.walls[None].copy()})
