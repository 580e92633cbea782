"""Compiling the phases that a scenario's parts chose, and the step that calls them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..core.jit.calls import address_of, pointer_to
from ..core.jit.compiling import compile_together, unchecked
from ..core.levels.drawing import LevelPlan, draw_levels
from ..core.levels.frames import advance_frame
from ..core.levels.survey import survey
from ..core.motion.retreat import find_refuges
from ..core.state import Knowledge, World
from ..core.step import HINTED, PHASES, advance
from ..support.arrays import Array
from ..task.rules import Rules
from ..task.scenario import Scenario
from ..team.parts import parts_of
from .worlds import Painter, painters_of, plan_levels

SIZED_FROM = (
    128  # agents in a batch; then a seventh more speed is worth compiling for each grid and team size
)


class Linked(NamedTuple):
    advance: Callable[..., int]  # it trusts the types of its arguments
    plan: LevelPlan
    painters: list[Painter]  # whose brushes the world points to


def link(
    scenario: Scenario, rules: Rules, knowledge: Knowledge, worlds: World, observed: bool, sized: bool
) -> Linked:
    """Compile what the scenario uses, and write its addresses into `worlds`."""
    parts, plan, painters = parts_of(rules), plan_levels(scenario, rules), painters_of(scenario)
    known, world = (knowledge.sized(), worlds.sized()) if sized else (knowledge, worlds)
    phases: dict[str, tuple[Any, ...]] = {
        "survey": (survey, knowledge, worlds, True),
        "learn": (parts.belief.learner.windows, known),
        "read": (parts.read, known, world),
        "move": (parts.motion.move, known, world, _like(1, np.int64)),
    }
    if scenario.is_moving:
        phases["advance_frame"] = (advance_frame, knowledge, worlds)
    if parts.belief.age:
        phases["age"] = (parts.belief.age, knowledge)
    if rules.certificates_expire:
        phases["find_refuges"] = (find_refuges, knowledge)
    if observed:
        phases["observe"] = (parts.observer.observe, known, _like(2, np.float32))
        phases["mask"] = (parts.motion.mask, known, _like(2, np.int8))
    paints = [
        (paint, brush[0], _like(2), _like(1, np.uint64), _like(3), 0, 0) for paint, brush, _ in painters
    ]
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
    for record, painter, call in zip(worlds.painters, painters, paints, strict=True):
        record["paint"], record["brush"] = address_of(*call), pointer_to(painter.brush)
    return Linked(unchecked(*step), plan, painters)


def _like(dimensions: int, dtype: Any = float) -> Array:
    return np.empty((0,) * dimensions, dtype)
