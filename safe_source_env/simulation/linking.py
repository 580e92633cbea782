"""Compiling the phases that a scenario's parts chose, and the step that calls them."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..core.belief.spreading import spread_windows
from ..core.jit.calls import address_of, pointer_to
from ..core.jit.compiling import compile_together, unchecked
from ..core.levels.declarations import breaks_rules
from ..core.levels.drawing import LevelPlan, draw_levels
from ..core.levels.frames import advance_frame
from ..core.levels.survey import survey
from ..core.links import radio, shared
from ..core.motion.collisions import hold_back, note_places
from ..core.motion.retreat import find_refuges
from ..core.state import Knowledge, World
from ..core.step import HINTED, PHASES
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
    scenario: Scenario,
    rules: Rules,
    beliefs: Knowledge,
    knowledge: Knowledge,
    worlds: World,
    observed: bool,
    sized: bool,
) -> Linked:
    """Compile what the scenario uses, and write its addresses into `worlds`."""
    parts, plan, painters = parts_of(rules), plan_levels(scenario, rules), painters_of(scenario)
    belief, known, world = (
        (beliefs.sized(), knowledge.sized(), worlds.sized()) if sized else (beliefs, knowledge, worlds)
    )
    phases: dict[str, tuple[Any, ...]] = {
        "survey": (survey, knowledge, worlds, True),
        "learn": (parts.belief.learner.windows, belief),
        "read": (parts.sensor.read, known, world),
        "move": (parts.motion.move, belief, world, _like(1, np.int64), 0, 0),
    }
    if scenario.is_moving:
        phases["advance_frame"] = (advance_frame, knowledge, worlds)
    if parts.belief.age:
        phases["age"] = (parts.belief.age, beliefs)
    if rules.certificates_expire:
        phases["find_refuges"] = (find_refuges, beliefs)
    if rules.collisions == "block":
        phases["note_places"] = (note_places, beliefs, worlds)
        phases["hold_back"] = (hold_back, beliefs, worlds)
    if rules.has_slope:
        phases["spread"] = (spread_windows, beliefs)
    if painters and (rules.has_slope or rules.sensor == "counts"):
        phases["breaks_rules"] = (breaks_rules, knowledge, worlds)
    if observed:
        phases["observe"] = (parts.observer.observe, belief, _like(2, np.float32), 0, 0)
        phases["mask"] = (parts.motion.mask, belief, _like(2, np.int8), 0, 0)
    paints = [
        (paint, brush[0], _like(2), _like(1, np.uint64), _like(3), 0, 0) for paint, brush, _ in painters
    ]
    step: tuple[Any, ...] = (
        *((radio.advance, belief) if rules.has_radio else (shared.advance,)),
        known,
        world,
        _like(2, np.int64),
        (_like(3, np.float32), _like(3, np.int8), _like(3)),
        0,
        0,
    )
    draws = [] if scenario.is_supplied else [(draw_levels, knowledge, worlds, plan, _like(1, bool), 0, 0)]
    compile_together([phases["survey"], *draws, step, *paints, *phases.values()])

    worlds.batch["phases"][:] = np.zeros(1, PHASES)
    for name, call in phases.items():
        worlds.phases[name] = (address_of(*call), HINTED.index(name)) if name in HINTED else address_of(*call)
    for record, painter, call in zip(worlds.painters, painters, paints, strict=True):
        record["paint"], record["brush"] = address_of(*call), pointer_to(painter.brush)
    advance = functools.partial(unchecked(*step), beliefs) if rules.has_radio else unchecked(*step)
    return Linked(advance, plan, painters)


def _like(dimensions: int, dtype: Any = float) -> Array:
    return np.empty((0,) * dimensions, dtype)
