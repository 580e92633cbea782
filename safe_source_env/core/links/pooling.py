"""What agents knew before they met. *Speakers* and *listeners* are lists of members of a batch of beliefs.

Each listener takes the speakers' best bounds and, cell by cell, their most precise estimate. Estimates are
chosen and never added, so no reading counts twice. Each listener, or a copy, must be a speaker.
"""

import math

import numpy as np

from ...support.arrays import Array, Record
from ..belief.ageing import BIAS
from ..belief.cells import (
    AT_LEAST,
    AT_MOST,
    MEAN,
    WEIGHT,
    grid_of,
    keep_best_bounds,
    place_of,
    put_strip,
    row_length,
    strip,
)
from ..belief.peaks import adopt_peaks
from ..belief.regions import count_as_seen
from ..jit.compiling import inline
from ..jit.lanes import LANES, Lanes, bits_of, multiply_add, sqrt, where
from ..jit.scalars import copy_items, item, lowest_bit, set_item
from ..sensors.windows import side_of
from ..state import FIELD, Knowledge


@inline
def catch_up(beliefs: Knowledge, speakers: Array, listeners: Array, since: int, step: int) -> None:
    """Share all that may have changed after step `since`."""
    hub = beliefs[listeners[0]]
    for tile in range(hub.changes.size):
        latest = since
        for speaker in speakers:
            latest = max(latest, item(beliefs[speaker].changes, tile))
        if latest > since and _pool_tile(beliefs, speakers, listeners, tile):
            for listener in listeners:
                set_item(beliefs[listener].changes, tile, step)
    for speaker in speakers:
        if speaker != hub.index:
            adopt_peaks(hub, beliefs[speaker])
            _take_sightings(hub, beliefs[speaker])
    for listener in listeners[1:]:
        copy_items(hub.peaks, 0, beliefs[listener].peaks, 0, hub.peaks.size)
        _take_sightings(beliefs[listener], hub)


@inline
def pool_bounds(beliefs: Knowledge, group: Array, agent: Record) -> None:
    """Share the bounds of an agent's window. That is all in which a group that was together can differ."""
    hub = beliefs[group[0]]
    side = side_of(hub)
    for layer in range(len(hub.cells)):
        corner = place_of(hub, layer, agent.row - side // 2, agent.col - side // 2)
        for first in range(0, side, LANES):
            for down in range(side):
                place = corner + down * row_length(hub) + first
                lower, upper, _ = _best_bounds(beliefs, group, place)
                for member in group:
                    put_strip(beliefs[member], AT_LEAST, place, lower)
                    put_strip(beliefs[member], AT_MOST, place, upper)


@inline
def _take_sightings(known: Knowledge, other: Knowledge) -> None:
    """Where and when each teammate was last heard."""
    for index in range(len(known.agents)):
        mine, theirs = item(known.agents, index), item(other.agents, index)
        if theirs.heard > mine.heard:
            mine.row, mine.col, mine.heard = theirs.row, theirs.col, theirs.heard


@inline
def _pool_tile(beliefs: Knowledge, speakers: Array, listeners: Array, tile: int) -> bool:
    """Returns whether the speakers differed."""
    hub, differed = beliefs[listeners[0]], False
    down, across = divmod(tile, hub.changes.shape[1])
    for layer in range(len(hub.cells)):
        for row in range(down * LANES, min((down + 1) * LANES, grid_of(hub)[0])):
            place = place_of(hub, layer, row, across * LANES)
            lower, upper, bounds_differ = _best_bounds(beliefs, speakers, place)
            mean, weight, bias, estimates_differ = _best_estimate(beliefs, speakers, layer, place)
            if bounds_differ or estimates_differ:
                differed = True
                for listener in listeners:
                    keep_best_bounds(beliefs[listener], place, lower, upper)
                    _take_estimate(beliefs[listener], layer, row, across * LANES, mean, weight, bias)
    return differed


@inline
def _best_bounds(beliefs: Knowledge, speakers: Array, place: int) -> tuple[Lanes, Lanes, bool]:
    lower, upper = strip(beliefs[speakers[0]], AT_LEAST, place), strip(beliefs[speakers[0]], AT_MOST, place)
    differ = 0
    for speaker in speakers[1:]:
        at_least, at_most = strip(beliefs[speaker], AT_LEAST, place), strip(beliefs[speaker], AT_MOST, place)
        differ |= bits_of((at_least > lower) | (at_least < lower) | (at_most < upper) | (at_most > upper))
        lower, upper = where(at_least > lower, at_least, lower), where(at_most < upper, at_most, upper)
    return lower, upper, differ != 0


@inline
def _best_estimate(
    beliefs: Knowledge, speakers: Array, layer: int, place: int
) -> tuple[Lanes, Lanes, Lanes, bool]:
    """The choice goes by precision, since one by value would flatter. The first speaker wins a tie."""
    mean, weight, bias, doubt = _estimate(beliefs[speakers[0]], layer, place)
    differ = 0
    for speaker in speakers[1:]:
        other_mean, other_weight, other_bias, other_doubt = _estimate(beliefs[speaker], layer, place)
        differ |= bits_of(~((other_mean == mean) & (other_weight == weight) & (other_bias == bias)))
        better = other_doubt < doubt
        mean, weight = where(better, other_mean, mean), where(better, other_weight, weight)
        bias, doubt = where(better, other_bias, bias), where(better, other_doubt, doubt)
    return mean, weight, bias, differ != 0


@inline
def _estimate(known: Knowledge, layer: int, place: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Its mean, weight and bias, and a measure of doubt that grows with its half-width."""
    team, mean, weight = known.team, strip(known, MEAN, place), strip(known, WEIGHT, place)
    if team.drift[layer] == 0:
        return mean, weight, 0.0 * weight, 0.0 - weight
    bias = strip(known, BIAS, place)
    doubt = multiply_add(bias, team.per_reach[layer], 2.0 / sqrt(weight))
    return mean, weight, bias, where(weight > 0.0, doubt, math.inf)


@inline
def _take_estimate(
    known: Knowledge, layer: int, row: int, col: int, mean: Lanes, weight: Lanes, bias: Lanes
) -> None:
    place = place_of(known, layer, row, col)
    new = bits_of((weight > 0.0) & (strip(known, WEIGHT, place) == 0.0))
    put_strip(known, MEAN, place, mean)
    put_strip(known, WEIGHT, place, weight)
    if known.team.drift[layer] > 0:
        put_strip(known, BIAS, place, bias)
    while new and layer == FIELD:
        count_as_seen(known, row, col + lowest_bit(new), np.float64(mean[lowest_bit(new)]))
        new &= new - 1
