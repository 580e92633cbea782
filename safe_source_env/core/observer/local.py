"""The window, and then what lies further off: regions, remembered peaks and teammates."""

import itertools

import numpy as np

from ...support.arrays import Array, Record
from ..belief.peaks import COL, HEIGHT, MOST_PEAKS, ROW, fact_of
from ..belief.regions import REGION_BORDER, region_of
from ..jit.compiling import inline, phase
from ..jit.lanes import between, clip, packed, store_in_turn, where
from ..jit.scalars import copy_items, count_bits, item, lowest_bit, scratch, set_item, signed
from ..state import Knowledge
from . import window
from .window import RADIUS, SIDE, observe_window, shown

REGION_STRIDE = REGION_BORDER // RADIUS
PEAKS_SHOWN = 3
TEAMMATES_SHOWN = 2
FAR = 40.0  # cells; anything this far away reads 1

PARTS = window.PARTS | {
    "regions": 2 * SIDE * SIDE,
    "peaks": 2 + 4 * PEAKS_SHOWN,
    "teammates": 4 * TEAMMATES_SHOWN,
}
_, _REGIONS, _PEAKS, _TEAMMATES, SIZE = itertools.accumulate(PARTS.values())
# A squared distance and an agent's index in one number, so that the least is the nearest agent.
_INDEX_BITS = 16
_INDEX, _NONE = 2**_INDEX_BITS - 1, 1 << 60


@phase
def observe(known: Knowledge, observations: Array, first: int, last: int) -> None:
    holders, agents = scratch(), known.agents
    held = _find_holders(known, holders)
    for index in range(first, last):
        observe_window(known, item(agents, index), observations[index])
        _regions(known, item(agents, index), observations[index])
    for rank in range(len(observations)):
        index = signed(np.uint32(item(agents, rank).by_row))  # which shows that it is not negative
        if first <= index < last:
            free = _peak_by(known, index, holders, held, observations[index])
            _ways(known, item(agents, index), free, _nearest_two(agents, rank), observations[index])


@inline
def _regions(known: Knowledge, agent: Record, out: Array) -> None:
    """For each of 5 x 5 regions round the agent: how much is unseen, and how much value was seen."""
    for down in range(SIDE):
        start = region_of(known, agent.row, agent.col, REGION_STRIDE * down - REGION_BORDER, -REGION_BORDER)
        for across in range(SIDE):
            place = _REGIONS + 2 * (down * SIDE + across)
            copy_items(known.regions, start + 2 * REGION_STRIDE * across, out, place, 2)


@inline
def _find_holders(known: Knowledge, holders: Array) -> int:
    """For each peak, find the nearest agent that stands by it. Returns a bit for each peak that has one."""
    held = 0
    for slot in range(known.peaks.shape[1]):
        set_item(holders, slot, _NONE)
    for index in range(len(known.agents)):
        agent = item(known.agents, index)
        near = agent.peaks_by
        slot = _first(near)
        down, across = fact_of(known, ROW, slot) - agent.row, fact_of(known, COL, slot) - agent.col
        key = int(down * down + across * across) << _INDEX_BITS | index | _NONE * (not near)
        set_item(holders, slot, min(item(holders, slot), key))
        held |= near & -near
    return held


@inline
def _first(slots: int) -> int:
    """The first of these slots, or 0 if there is none."""
    return lowest_bit(slots) % MOST_PEAKS


@inline
def _peak_by(known: Knowledge, index: int, holders: Array, held: int, out: Array) -> int:
    """Show who holds the peak by the agent and how high it is. Returns the peaks that no teammate holds."""
    near = item(known.agents, index).peaks_by
    slot, present = _first(near), near != 0
    holds = present & (item(holders, slot) & _INDEX == index)
    out[_PEAKS], out[_PEAKS + 1] = 2 * holds - present, shown(present * fact_of(known, HEIGHT, slot))
    return int(known.team.peaks & ~held | holds << slot)


@inline
def _nearest_two(agents: Array, rank: int) -> tuple[Record, Record]:
    """Of the agent that is `rank`th from the north. The first agent stands in for a missing teammate."""
    agent, nearest, second = item(agents, item(agents, rank).by_row), _NONE, _NONE
    for direction in (-1, 1):
        other_rank = rank + direction
        while 0 <= other_rank < len(agents):
            other = item(agents, other_rank).by_row
            down, across = item(agents, other).row - agent.row, item(agents, other).col - agent.col
            if down * down > second >> _INDEX_BITS:
                break
            key = (down * down + across * across) << _INDEX_BITS | other
            nearest, second = min(nearest, key), min(second, max(nearest, key))
            other_rank += direction
    return item(agents, nearest & _INDEX), item(agents, second & _INDEX)


@inline
def _ways(known: Knowledge, agent: Record, free: int, mates: tuple[Record, Record], out: Array) -> None:
    """To the best free peaks and the teammates: a direction, a distance and a height; or (0, 0, 1, -1)."""
    rest = free & (free - 1)
    slots, (one, two) = (_first(free), _first(rest), _first(rest & (rest - 1))), mates
    present = between(0, min(count_bits(free), PEAKS_SHOWN)) | between(
        PEAKS_SHOWN, PEAKS_SHOWN + len(known.agents) - 1
    )
    down = where(present, packed((*_facts(known, ROW, slots), one.row, two.row)) - agent.row, 0.0)
    across = where(present, packed((*_facts(known, COL, slots), one.col, two.col)) - agent.col, 0.0)
    heights = packed((*_facts(known, HEIGHT, slots), one.height, two.height))
    steps = where(abs(down) > abs(across), abs(down), abs(across))
    per_step, distances = 1.0 / where(steps > 1.0, steps, 1.0), clip(steps * (1 / FAR), 0.0, 1.0)
    columns = (
        down * per_step,
        across * per_step,
        where(present, distances, 1.0),
        where(present, shown(heights), -1.0),
    )
    store_in_turn(out, _PEAKS + 2, PEAKS_SHOWN + TEAMMATES_SHOWN, columns)


@inline
def _facts(known: Knowledge, fact: int, slots: tuple[int, int, int]) -> tuple[float, float, float]:
    return fact_of(known, fact, slots[0]), fact_of(known, fact, slots[1]), fact_of(known, fact, slots[2])
