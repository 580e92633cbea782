"""Readings that are reported one by one, from outside the simulator. They may break the assumptions."""

import math
from collections.abc import Callable

import numpy as np

from ...support.arrays import Array, Record, record
from ..jit.compiling import inline
from ..jit.lanes import Lanes, between, bits_of, repeat, where
from ..sensors.counts import chernoff
from ..sensors.gaussian import Confidence, confidence_of
from ..state import FIELD, Knowledge
from .cells import (
    AT_LEAST,
    AT_MOST,
    WEIGHT,
    end_trust,
    keep_best_bounds,
    limit_of,
    may_be_safe,
    place_of,
    put_strip,
    strip,
    value_at,
)
from .regions import count_as_seen

Absorb = Callable[[Knowledge, int, int, Lanes, float], None]
Bounds = Callable[[Knowledge, Confidence, int], tuple[Lanes, Lanes]]

READING = record(
    ("layer", "i4"), ("agent", "i4"), ("row", "i4"), ("col", "i4"), ("value", "f8"), ("weight", "f8")
)


@inline
def _place(known: Knowledge, reading: Record) -> int:
    return place_of(known, reading.layer, reading.row, reading.col)


@inline
def _set(known: Knowledge, plane: int, place: int, value: float) -> None:
    put_strip(known, plane, place, where(between(0, 1), value, strip(known, plane, place)))


@inline
def absorb_one(known: Knowledge, reading: Record, absorb: Absorb) -> None:
    place, values = _place(known, reading), where(between(0, 1), repeat(reading.value, known.cells), math.nan)
    if reading.layer == FIELD and value_at(known, WEIGHT, place) == 0:
        count_as_seen(known, reading.row, reading.col, np.float64(values[0]))
    absorb(known, reading.layer, place, values, reading.weight)


@inline
def tighten_one(known: Knowledge, reading: Record, bounds: Bounds) -> None:
    lower, upper = bounds(known, confidence_of(known.team, reading.layer), _place(known, reading))
    keep_best_bounds(
        known,
        _place(known, reading),
        where(between(0, 1), lower, math.nan),
        where(between(0, 1), upper, math.nan),
    )


@inline
def withdraw_disproved(known: Knowledge, readings: Array, bounds: Bounds) -> None:
    """Where a cell's best bounds have crossed, keep its current ones. Trust no disproved start."""
    for reading in readings:
        place = _place(known, reading)
        if _has_crossed(known, place):
            _unbound(known, place)
            tighten_one(known, reading, bounds)
    for agent in known.agents:
        if _start_is_disproved(known, agent):
            end_trust(known, agent)


@inline
def audit_one(known: Knowledge, reading: Record, tolerance: float, absorb: Absorb, bounds: Bounds) -> bool:
    """Learn from a reading, or drop its cell's record if the two disagree. `tolerance` is in deviations."""
    place, (least, most) = _place(known, reading), left_open(known, reading, tolerance)
    far = most < value_at(known, AT_LEAST, place) or least > value_at(known, AT_MOST, place)
    absorb_one(known, reading, absorb)
    tighten_one(known, reading, bounds)
    contradicts = far or _has_crossed(known, place)
    for agent in known.agents:
        contradicts |= limit_of(known, agent).start == place and _start_is_disproved(known, agent)
    if contradicts:
        forget(known, reading)
    return contradicts


@inline
def left_open(known: Knowledge, reading: Record, tolerance: float) -> tuple[float, float]:
    """The true values that could have given this one reading."""
    if known.team.counts:
        surprise = repeat(tolerance * tolerance / (2 * reading.weight), known.cells)
        least, most = chernoff(repeat(reading.value, known.cells), surprise)
        return np.float64(least[0]), np.float64(most[0])
    noise = known.team.noise[reading.layer] / math.sqrt(reading.weight)
    reach = tolerance * noise + 2 * known.team.rounding * abs(reading.value)
    return reading.value - reach, reading.value + reach


@inline
def forget(known: Knowledge, reading: Record) -> None:
    """Drop all that is known of a reading's cell, and any trust in it as a start."""
    place = _place(known, reading)
    for plane in range(known.cells.shape[2]):
        _set(known, plane, place, 0.0)
    _unbound(known, place)
    for agent in known.agents:
        if limit_of(known, agent).start == place:
            end_trust(known, agent)


@inline
def _unbound(known: Knowledge, place: int) -> None:
    _set(known, AT_LEAST, place, -math.inf)
    _set(known, AT_MOST, place, math.inf)


@inline
def _has_crossed(known: Knowledge, place: int) -> bool:
    return value_at(known, AT_LEAST, place) > value_at(known, AT_MOST, place)


@inline
def _start_is_disproved(known: Knowledge, agent: Record) -> bool:
    limit = limit_of(known, agent)
    return agent.start_row >= 0 and not bits_of(may_be_safe(known, limit, limit.start)) & 1
