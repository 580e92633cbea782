"""What a kind of sensor provides."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..jit.lanes import Lanes
from ..state import Knowledge, World

Bounds = Callable[[Knowledge, Any, int], tuple[Lanes, Lanes]]


class Sensor(NamedTuple):
    read: Callable[[Knowledge, World], None]  # the phase that fills `known.readings`
    bounds: Bounds  # from the belief along a strip to its lower and upper bounds
