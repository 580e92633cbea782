"""The estimator of a field that may change by `drift` in each frame. docs/moving.md has the proof.

A cell's WEIGHT is the inverse of its mean's variance, and its BIAS the most that the field can have moved
from what that mean estimates. A layer that does not drift keeps the static estimator.
"""

import math

from ..jit.compiling import inline, phase
from ..jit.lanes import LANES, Lanes, bits_of, multiply_add, sqrt, where
from ..sensors import gaussian
from ..sensors.gaussian import Confidence
from ..state import NOBODY, Knowledge
from . import static
from .cells import (
    AT_LEAST,
    AT_MOST,
    MEAN,
    PLANES,
    WEIGHT,
    end_trust,
    grid_of,
    place_of,
    put_strip,
    safety_layer,
    strip,
)
from .firsthand import firsthand_place
from .tiles import is_untouched

BIAS = PLANES
MOST_GAIN = 0.9  # of one reading, so that a variance falls at most a hundredfold
_STITCHING = (2**0.25 + 2**-0.25) / math.sqrt(2)
_SPARE_DELTA = 0.01  # of δ, for cells that get more readings than the horizon foresaw


@inline
def absorb(known: Knowledge, layer: int, place: int, readings: Lanes, weight: float) -> None:
    """Add readings of a strip, NaN where there is none. The staler a mean, the more they count."""
    team = known.team
    if team.drift[layer] == 0:
        static.absorb(known, layer, place, readings, weight)
        return
    mean, before, bias = strip(known, MEAN, place), strip(known, WEIGHT, place), strip(known, BIAS, place)
    seen, taken = before > 0.0, readings == readings
    variance = where(seen, 1.0 / before, 0.0)
    doubt = multiply_add(bias * sqrt(variance), team.per_reach[layer], variance)
    gain = 1.0 - (1 / weight) / (doubt + 1 / weight)
    gain = where(seen, where(gain < MOST_GAIN, gain, MOST_GAIN), 1.0)
    kept = 1.0 - gain
    rounding = 4 * team.rounding * (abs(mean) + abs(readings) + bias)
    put_strip(known, MEAN, place, where(taken, multiply_add(readings - mean, gain, mean), mean))
    put_strip(
        known,
        WEIGHT,
        place,
        where(taken, 1.0 / (kept * kept * variance + gain * gain * (1 / weight)), before),
    )
    put_strip(known, BIAS, place, where(taken, multiply_add(kept, bias, rounding), bias))


@inline
def bounds(known: Knowledge, confidence: Confidence, place: int) -> tuple[Lanes, Lanes]:
    lower, upper = gaussian.bounds(known, confidence, place)
    return lower - strip(known, BIAS, place), upper + strip(known, BIAS, place)


@inline
def prepare(known: Knowledge) -> None:
    """Make β valid for as many readings as a cell can have had. Each doubling takes half the spare δ left."""
    team = known.team
    if team.most_readings <= team.covered_readings:
        return
    share = 1 - _SPARE_DELTA
    if team.covered_readings == 0:
        team.foreseen_readings = team.covered_readings = (team.horizon + 1) * len(known.agents)
    while team.covered_readings < team.most_readings:
        team.covered_readings *= 2
        share = _SPARE_DELTA * team.foreseen_readings / team.covered_readings
    for layer in range(len(known.cells)):
        if team.drift[layer] > 0:
            team.evidence[layer] = (
                _beta_squared(known, layer, share) if team.stitched else team.evidence[layer]
            )
            team.per_reach[layer] = 2 / max(math.sqrt(team.evidence[layer]) * team.noise[layer], 1e-30)


@inline
def _beta_squared(known: Knowledge, layer: int, share: float) -> float:
    heaviest = 1.0
    for agent in known.agents:
        heaviest = max(heaviest, agent.weight[layer])
    doublings = 1 + math.ceil(
        -2 * known.team.covered_readings * math.log2(1 - MOST_GAIN) + math.log2(heaviest)
    )
    return _STITCHING**2 * math.log(2 * known.walls.size * doublings / (share * known.team.delta))


@phase
def age(known: Knowledge) -> None:
    """If the coming step is in a new frame, allow for all that it may change."""
    team = known.team
    if (team.step + 1) % team.frame_steps:
        return
    for layer in range(len(known.cells)):
        if team.drift[layer] > 0:
            _loosen(known, layer, team.drift[layer] * (1 + 4 * team.rounding), 4 * team.rounding)
    if team.drift[safety_layer(known)] > 0:
        for agent in known.agents:
            end_trust(known, agent)


@inline
def _loosen(known: Knowledge, layer: int, drift: float, rounding: float) -> None:
    (height, width), spreads, has_radio = grid_of(known), known.team.spreads, known.team.owner != NOBODY
    for row in range(height):
        start = place_of(known, layer, row, 0)
        for col in range(0, width, LANES):
            place = start + col
            if has_radio and is_untouched(known, row, col):
                continue
            if not (bits_of(strip(known, WEIGHT, place) > 0.0) or spreads):
                continue  # unread cells have no bounds to loosen
            at_least, at_most = strip(known, AT_LEAST, place), strip(known, AT_MOST, place)
            _add_bias(known, place, drift, rounding)
            if has_radio:
                _add_bias(known, firsthand_place(known, place), drift, rounding)
            put_strip(known, AT_LEAST, place, at_least - multiply_add(abs(at_least), rounding, drift))
            put_strip(known, AT_MOST, place, at_most + multiply_add(abs(at_most), rounding, drift))


@inline
def _add_bias(known: Knowledge, place: int, drift: float, rounding: float) -> None:
    size, bias = abs(strip(known, MEAN, place)), strip(known, BIAS, place)
    put_strip(known, BIAS, place, bias + multiply_add(bias + size, rounding, drift))
