"""What a glider observes beyond a walker: its offset within its cell, down and then across."""

from collections.abc import Callable

from ...support.arrays import Array
from ..jit.compiling import phase
from ..jit.scalars import item
from ..motion.gliding import CELL
from ..state import Knowledge

Observe = Callable[[Knowledge, Array, int, int], None]


def with_offsets(observe: Observe, as_maps: bool) -> Observe:
    """Two more numbers, from -0.5 to 0.5; or two more maps, each with one value from 0 to 1."""

    @phase
    def observe_gliders(known: Knowledge, observations: Array, first: int, last: int) -> None:
        observe(known, observations, first, last)
        size = known.walls.size if as_maps else 1
        for index in range(first, last):
            for axis in range(2):
                start, offset = observations.shape[1] - (2 - axis) * size, item(known.gliders, index).offset
                observations[index, start : start + size] = offset[axis] / CELL + 0.5 * as_maps

    return observe_gliders
