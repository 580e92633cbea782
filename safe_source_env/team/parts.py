"""The variant of each part that a team's rules choose."""

from collections.abc import Callable
from typing import NamedTuple

from ..core.belief import ageing, static
from ..core.belief.cells import PLANES
from ..core.belief.learning import Learner, learner
from ..core.motion import MOTIONS, Motion
from ..core.observer import OBSERVERS, Observer
from ..core.sensors import gaussian
from ..core.state import Knowledge, World
from ..task.rules import Rules


class BeliefKind(NamedTuple):
    planes: int
    learner: Learner
    age: Callable[[Knowledge], None] | None  # after each step; then certificates can expire


class Parts(NamedTuple):
    motion: Motion
    read: Callable[[Knowledge, World], None]  # the sensor's phase, which fills `known.readings`
    belief: BeliefKind
    observer: Observer


STATIC = BeliefKind(PLANES, learner(static.prepare, static.absorb, gaussian.bounds), None)
AGEING = BeliefKind(ageing.BIAS + 1, learner(ageing.prepare, ageing.absorb, ageing.bounds), ageing.age)


def parts_of(rules: Rules) -> Parts:
    belief = AGEING if rules.drifts else STATIC
    return Parts(MOTIONS[rules.moves], gaussian.read, belief, OBSERVERS[rules.observation])
