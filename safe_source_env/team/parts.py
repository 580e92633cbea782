"""The variant of each part that a team's rules choose."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple

from ..core.belief import ageing, static
from ..core.belief.cells import PLANES
from ..core.belief.firsthand import planes_with_firsthand, with_firsthand
from ..core.belief.learning import Learner, learner
from ..core.motion import MOTIONS, Motion
from ..core.observer import Observer, observer_of
from ..core.sensors import counts, gaussian
from ..core.state import Knowledge
from ..task.rules import Rules

SENSORS = {"gaussian": gaussian, "counts": counts}


class BeliefKind(NamedTuple):
    planes: int
    learner: Learner
    age: Callable[[Knowledge], None] | None  # after each step; then certificates can expire


class Parts(NamedTuple):
    motion: Motion
    sensor: ModuleType  # with the phase `read`, and `bounds` and `set_confidence`
    belief: BeliefKind
    observer: Observer


def parts_of(rules: Rules) -> Parts:
    sensor = SENSORS[rules.sensor]
    belief = _belief_kind(sensor, rules.drifts, rules.has_radio)
    return Parts(MOTIONS[rules.moves], sensor, belief, observer_of(rules.observation, rules.moves))


@functools.cache
def _belief_kind(sensor: ModuleType, drifts: bool, has_radio: bool) -> BeliefKind:
    if drifts:
        planes, age, prepare, ways = (
            ageing.BIAS + 1,
            ageing.age,
            ageing.prepare,
            (ageing.absorb, ageing.bounds),
        )
    else:
        planes, age, prepare, ways = PLANES, None, static.prepare, (static.absorb, sensor.bounds)
    if has_radio:
        return BeliefKind(planes_with_firsthand(planes), learner(prepare, *with_firsthand(*ways), True), age)
    return BeliefKind(planes, learner(prepare, *ways), age)
