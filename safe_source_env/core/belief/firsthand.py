"""The second estimate of an agent with a radio. docs/teams.md says why it needs one.

The usual estimate guides, and may be taken over from a teammate. The *first-hand* one lies in the planes
after it, holds only the readings that arrived in the step when they were taken, and alone gives bounds.
"""

from ..jit.compiling import inline
from ..jit.lanes import Lanes
from ..sensors.gaussian import Confidence
from ..state import Knowledge
from .cells import MEAN
from .reported import Absorb, Bounds


def planes_with_firsthand(planes: int) -> int:
    return 2 * planes - MEAN


def with_firsthand(absorb: Absorb, bounds: Bounds) -> tuple[Absorb, Bounds]:
    @inline
    def absorb_twice(known: Knowledge, layer: int, place: int, readings: Lanes, weight: float) -> None:
        absorb(known, layer, place, readings, weight)
        absorb(known, layer, firsthand_place(known, place), readings, weight)

    @inline
    def firsthand_bounds(known: Knowledge, confidence: Confidence, place: int) -> tuple[Lanes, Lanes]:
        return bounds(known, confidence, firsthand_place(known, place))

    return absorb_twice, firsthand_bounds


@inline
def firsthand_place(known: Knowledge, place: int) -> int:
    return place + ((known.cells.shape[2] - MEAN) >> 1) * known.cells.shape[3]
