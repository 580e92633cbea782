"""From readings to certified cells: absorb them all, then tighten the bounds (18).

Readings prompt one another, so no bound may rest on a part of those that arrive together.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...support.arrays import Array
from ..jit.compiling import inline, phase
from ..jit.lanes import LANES, bits_of, load
from ..jit.scalars import item, lowest_bit
from ..sensors.gaussian import confidence_of
from ..sensors.windows import USUAL_SIDE, side_of, strip_width, window_start
from ..state import FIELD, Knowledge
from .cells import WEIGHT, is_heard, keep_best_bounds, place_of, row_length, safety_layer, strip
from .regions import count_as_seen
from .reported import Absorb, Bounds, absorb_one, audit_one, tighten_one, withdraw_disproved

_ROWS_IN_WORD = 64 // LANES - 1  # whose bits fit beside the sign


class Learner(NamedTuple):
    """The entries that feed one kind of belief."""

    windows: Callable[[Knowledge], None]  # learns from `known.readings`
    cells: Callable[[Knowledge, Array], None]  # learns from any READINGs
    screen: Callable[[Knowledge, Array, Array, Array], None]  # the same, and marks those that contradict


def learner(
    prepare: Callable[[Knowledge], None], absorb: Absorb, bounds: Bounds, every_layer: bool = False
) -> Learner:
    """From a belief's ways to prepare for readings, to absorb a strip of them and to bound the result.

    From windows it keeps the best bounds of the safety layer alone, unless it needs those of `every_layer`.
    """

    @phase
    def learn_windows(known: Knowledge) -> None:
        known.team.most_readings += len(known.agents)
        prepare(known)
        if side_of(known) == USUAL_SIDE:
            _learn_windows(known, USUAL_SIDE, absorb, bounds, every_layer)
        else:
            _learn_windows(known, side_of(known), absorb, bounds, every_layer)

    @phase
    def learn_cells(known: Knowledge, readings: Array) -> None:
        prepare(known)
        for reading in readings:
            absorb_one(known, reading, absorb)
        for reading in readings:
            tighten_one(known, reading, bounds)
        withdraw_disproved(known, readings, bounds)

    @phase
    def screen(known: Knowledge, readings: Array, tolerances: Array, contradicts: Array) -> None:
        for index, reading in enumerate(readings):
            known.team.most_readings += 1
            prepare(known)
            contradicts[index] = audit_one(known, reading, tolerances[index], absorb, bounds)

    return Learner(learn_windows, learn_cells, screen)


@inline
def _learn_windows(known: Knowledge, side: int, absorb: Absorb, bounds: Bounds, every_layer: bool) -> None:
    step, guard = known.team.step + 1, safety_layer(known)
    for layer in range(len(known.cells)):
        for index in range(len(known.agents)):
            if is_heard(item(known.agents, index), step):
                for first in range(0, side, LANES):
                    for top in range(0, side, _ROWS_IN_WORD):
                        _absorb_block(known, layer, index, side, top, first, absorb)
    for layer in range(0 if every_layer else guard, guard + 1):
        confidence = confidence_of(known.team, layer)
        for agent in known.agents:
            if is_heard(agent, step):
                corner = place_of(known, layer, agent.row - side // 2, agent.col - side // 2)
                for first in range(0, side, LANES):
                    for down in range(side):
                        place = corner + down * row_length(known) + first
                        lower, upper = bounds(known, confidence, place)  # unread cells keep theirs
                        keep_best_bounds(known, place, lower, upper)


@inline
def _absorb_block(
    known: Knowledge, layer: int, index: int, side: int, top: int, first: int, absorb: Absorb
) -> None:
    """Some strips of a window, one under another. New cells gather as bits, to spare branches."""
    agent, width = item(known.agents, index), strip_width(side)
    row, col, weight = agent.row - side // 2 + top, agent.col - side // 2 + first, agent.weight[layer]
    corner, start = place_of(known, layer, row, col), window_start(known, layer, index, side)
    start, new = start + top * width + first, 0
    for down in range(min(side - top, _ROWS_IN_WORD)):
        place, readings = corner + down * row_length(known), load(known.readings, start + down * width)
        new |= bits_of((readings == readings) & (strip(known, WEIGHT, place) == 0.0)) << down * LANES
        absorb(known, layer, place, readings, weight)
    while new and layer == FIELD:
        down, across = divmod(lowest_bit(new), LANES)
        reading = np.float64(item(known.readings, start + down * width + across))
        count_as_seen(known, row + down, col + across, reading)
        new &= new - 1
