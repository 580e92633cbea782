"""The square of cells that an agent reads (4), and where its readings are kept."""

from ...support.arrays import Array
from ..jit.compiling import inline
from ..jit.lanes import LANES
from ..state import Knowledge

USUAL_SIDE = 5  # kernels branch on it, since as a constant it unrolls their loops


def window_shape(radius: int) -> tuple[int, int]:
    """Rows of whole strips. The spare row gives room to draw a window's noise in place."""
    side = 2 * radius + 1
    return side + 1, strip_width(side)


def windows_of(known: Knowledge) -> Array:
    """(layers, agents, side, side), on the knowledge's own memory."""
    return known.readings[:, :, : side_of(known), : side_of(known)]


@inline
def side_of(known: Knowledge) -> int:
    return known.readings.shape[2] - 1


@inline
def strip_width(side: int) -> int:
    return (side + LANES - 1) & -LANES


@inline
def window_start(known: Knowledge, layer: int, index: int, side: int) -> int:
    """The flat index of an agent's first reading."""
    return (layer * len(known.agents) + index) * (side + 1) * strip_width(side)
