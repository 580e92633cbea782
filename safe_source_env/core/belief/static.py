"""The estimator (6), (7) of a field that does not change."""

from ..jit.compiling import inline
from ..jit.lanes import Lanes, multiply_add, where
from ..state import Knowledge
from .cells import MEAN, WEIGHT, put_strip, strip


@inline
def absorb(known: Knowledge, layer: int, place: int, readings: Lanes, weight: float) -> None:
    """Add readings of a strip, NaN where there is none.

    A running mean, unlike a sum, keeps its digits on a field with a large offset.
    """
    taken, before, mean = readings == readings, strip(known, WEIGHT, place), strip(known, MEAN, place)
    total = before + weight
    put_strip(known, MEAN, place, where(taken, multiply_add(readings - mean, weight / total, mean), mean))
    put_strip(known, WEIGHT, place, where(taken, total, before))


@inline
def prepare(known: Knowledge) -> None:
    """Its bounds hold for any number of readings."""
