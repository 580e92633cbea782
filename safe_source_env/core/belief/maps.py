"""The belief as maps of H * W, with no border."""

import math

from ...support.arrays import Array, Record
from ..jit.compiling import inline
from ..jit.lanes import LANES, Lanes, store, where
from ..sensors import counts, gaussian
from ..state import NOBODY, Knowledge
from . import ageing
from .cells import (
    AT_LEAST,
    AT_MOST,
    WEIGHT,
    certified,
    grid_of,
    limit_of,
    may_be_safe,
    place_of,
    safety_layer,
    strip,
)


@inline
def put(out: Array, start: int, values: Lanes) -> None:
    """A strip into a flat array that is filled in order, so that only its very end needs care."""
    if start + LANES <= len(out):
        store(out, start, values)
    else:
        for lane in range(len(out) - start):
            out[start + lane] = values[lane]


@inline
def fill_plane(known: Knowledge, layer: int, plane: int, out: Array) -> None:
    height, width = grid_of(known)
    for row in range(height):
        for col in range(0, width, LANES):
            put(out, row * width + col, strip(known, plane, place_of(known, layer, row, col)))


@inline
def fill_certified(known: Knowledge, agent: Record, out: Array) -> None:
    """Mark the agent's certified cells (18) in a map of booleans or bytes."""
    (height, width), limit = grid_of(known), limit_of(known, agent)
    for row in range(height):
        for col in range(0, width, LANES):
            place = place_of(known, safety_layer(known), row, col)
            put(out, row * width + col, certified(known, limit, place))


@inline
def fill_undecided(known: Knowledge, agent: Record, out: Array) -> None:
    """Mark the cells that are neither certified for the agent, nor proved unsafe, nor walls."""
    (height, width), limit = grid_of(known), limit_of(known, agent)
    for row in range(height):
        for col in range(0, width, LANES):
            place = place_of(known, safety_layer(known), row, col)
            put(out, row * width + col, may_be_safe(known, limit, place) & ~certified(known, limit, place))


@inline
def fill_bound(known: Knowledge, layer: int, side: float, out: Array) -> None:
    """Write each cell's upper (`side` 1) or lower (-1) bound (9) into a map.

    It is the current one or, where bounds also come from teammates or neighbours, the best so far.
    """
    (height, width), team = grid_of(known), known.team
    confidence = gaussian.confidence_of(team, layer)
    for row in range(height):
        for col in range(0, width, LANES):
            place = place_of(known, layer, row, col)
            valid = strip(known, WEIGHT, place) > 0.0
            if team.owner != NOBODY or (team.spreads and layer == safety_layer(known)):
                lower, upper = strip(known, AT_LEAST, place), strip(known, AT_MOST, place)
                valid = lower == lower
            elif team.drift[layer] > 0:
                lower, upper = ageing.bounds(known, confidence, place)
            elif team.counts:
                lower, upper = counts.bounds(known, confidence, place)
            else:
                lower, upper = gaussian.bounds(known, confidence, place)
            put(out, row * width + col, where(valid, upper if side > 0 else lower, side * math.inf))
