"""Compiling the phases that a scenario's parts chose, and the step that calls them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.jit.calls import address_of, pointer_to
from ..core.jit.compiling import compile_together, unchecked
from ..core.levels.drawing import LevelPlan, draw_levels
from ..core.levels.survey import survey
from ..core.state import Knowledge, World
from ..core.step import HINTED, PHASES, advance
from ..support.arrays import Array
from ..team.parts import Parts

SIZED_FROM = (
    128  # agents in a batch; then a seventh more speed is worth compiling for each grid and team size
)


def link(
    knowledge: Knowledge, worlds: World, plan: LevelPlan, parts: Parts, observed: bool, sized: bool
) -> Callable[..., int]:
    """Write the addresses into `worlds` and `plan`. Returns `advance`, which trusts its arguments' types."""
    known, world = (knowledge.sized(), worlds.sized()) if sized else (knowledge, worlds)
    phases: dict[str, tuple[Any, ...]] = {
        "survey": (survey, knowledge, worlds, True),
        "learn": (parts.learner.windows, known),
        "read": (parts.sensor.read, known, world),
        "move": (parts.motion.move, known, world, _like(1, np.int64)),
    }
    if observed:
        phases["observe"] = (parts.observer.observe, known, _like(2, np.float32))
        phases["mask"] = (parts.motion.mask, known, _like(2, np.int8))
    paints = [(paint, brush[0], _like(2), _like(1, np.uint64), _like(3), 0) for paint, brush in plan.paints]
    step = (
        advance,
        known,
        world,
        _like(2, np.int64),
        (_like(3, np.float32), _like(3, np.int8), _like(3)),
        0,
        0,
    )
    draw = (draw_levels, knowledge, worlds, plan, _like(1, bool), 0, 0)
    compile_together([phases["survey"], draw, step, *paints, *phases.values()])

    worlds.batch["phases"][:] = np.zeros(1, PHASES)
    for name, call in phases.items():
        worlds.phases[name] = (address_of(*call), HINTED.index(name)) if name in HINTED else address_of(*call)
    for layer, (_, brush) in enumerate(plan.paints):
        plan.painters[layer] = address_of(*paints[layer]), pointer_to(brush)
    return unchecked(*step)


def _like(dimensions: int, dtype: Any = float) -> Array:
    return np.empty((0,) * dimensions, dtype)
