"""The variant of each part that a team's rules choose."""

import functools
from typing import NamedTuple

from ..core.belief import static
from ..core.belief.learning import Learner, learner
from ..core.motion import MOTIONS, Motion
from ..core.observer import OBSERVERS, Observer
from ..core.sensors import gaussian
from ..core.sensors.sensor import Sensor
from ..task.rules import Rules


class Parts(NamedTuple):
    motion: Motion
    sensor: Sensor
    learner: Learner
    observer: Observer


_learner = functools.cache(learner)


def parts_of(rules: Rules) -> Parts:
    sensor = gaussian.SENSOR
    return Parts(
        MOTIONS[rules.moves], sensor, _learner(static.absorb, sensor.bounds), OBSERVERS[rules.observation]
    )
