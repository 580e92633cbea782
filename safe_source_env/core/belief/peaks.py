"""The few highest peaks on which the team has stood, highest first."""

import numpy as np

from ...support.arrays import Array, Record
from ..jit.compiling import inline
from ..jit.lanes import LANES, Lanes, bits_of, load, multiply_add
from ..jit.scalars import count_bits, item, lowest_bit, set_item
from ..sensors.windows import strip_width
from ..state import FIELD, Knowledge
from .cells import MEAN, certified, limit_of, place_of, safety_layer, strip

HEIGHT = 0  # the smoothed value over scale; 0 marks an empty slot
ROW, COL = 1, 2
PEAK_RADIUS = 6  # within it, two high points are one peak and an agent stands by it
RING = 2  # a cell is a top if the certified cells this far out are no higher
MOST_PEAKS = 32


def blank_peaks(num_agents: int) -> Array:
    return np.zeros((3, strip_width(min(num_agents + 5, MOST_PEAKS))), np.float32)


@inline
def slot_count(known: Knowledge) -> int:
    return min(len(known.agents) + 5, MOST_PEAKS)


@inline
def fact_of(known: Knowledge, fact: int, slot: int) -> float:
    return item(known.peaks, fact * known.peaks.shape[1] + slot)


@inline
def _facts(known: Knowledge, fact: int, first: int) -> Lanes:
    return load(known.peaks, fact * known.peaks.shape[1] + first)


@inline
def _sight(known: Knowledge, agent: Record) -> int:
    """Note which peaks there are, and which the agent stands by. Returns those that it stands on or above."""
    remembered, near, replaceable, first = 0, 0, 0, 0
    while True:
        down, across = _facts(known, ROW, first) - agent.row, _facts(known, COL, first) - agent.col
        heights, gaps = _facts(known, HEIGHT, first), multiply_add(down, down, across * across)
        remembered |= bits_of(heights > 0.0) << first
        near |= bits_of(gaps <= PEAK_RADIUS**2) << first
        replaceable |= bits_of((heights < agent.height) | ((gaps == 0.0) & (heights > 0.0))) << first
        first += LANES
        if first >= known.peaks.shape[1]:
            known.team.peaks, agent.peaks_by = remembered, near & remembered
            return replaceable


@inline
def note_peaks(known: Knowledge) -> None:
    """Each agent moves the peak by it uphill, or remembers a new one in place of the lowest."""
    moved = False
    for agent in known.agents:
        moved |= _note_peak(known, agent, False)
    if moved:
        for agent in known.agents:
            _sight(known, agent)


@inline
def adopt_peaks(known: Knowledge, other: Knowledge) -> None:
    """Remember another belief's peaks, as if the owner had stood on each."""
    agent = item(known.agents, known.team.owner)
    row, col = agent.row, agent.col
    for slot in range(slot_count(other)):
        if fact_of(other, HEIGHT, slot) > 0:
            agent.row, agent.col = int(fact_of(other, ROW, slot)), int(fact_of(other, COL, slot))
            agent.height = fact_of(other, HEIGHT, slot)
            _note_peak(known, agent, True)
    agent.row, agent.col = row, col


@inline
def _note_peak(known: Knowledge, agent: Record, is_top: bool) -> bool:
    replaceable = _sight(known, agent)
    slot = lowest_bit(agent.peaks_by | 1 << slot_count(known) - 1)
    if replaceable >> slot & 1 and (is_top or agent.peaks_by or _is_top(known, agent)):
        _move_peak(known, known.team.peaks & ~(agent.peaks_by | 1 << slot), agent)
        return True
    return False


@inline
def _is_top(known: Knowledge, agent: Record) -> bool:
    team, limit, reach = known.team, limit_of(known, agent), max(min(RING, agent.radius), 1)
    here, higher = team.background + agent.height * team.scale[FIELD], 0
    for down in range(-1, 2):
        row, left = agent.row + down * reach, agent.col - reach
        above = strip(known, MEAN, place_of(known, FIELD, row, left)) > here
        reachable = certified(known, limit, place_of(known, safety_layer(known), row, left))
        higher |= bits_of(above & reachable) & (1 | abs(down) << reach | 1 << 2 * reach)
    return higher == 0


@inline
def _move_peak(known: Knowledge, kept: int, agent: Record) -> None:
    """Keep only the peaks with these bits, and put one under the agent, in its place in the order."""
    slot = 0
    while kept:
        _copy_peak(known, lowest_bit(kept), slot)
        kept, slot = kept & (kept - 1), slot + 1
    for empty in range(slot + 1, count_bits(known.team.peaks)):
        set_item(known.peaks, HEIGHT * known.peaks.shape[1] + empty, 0.0)
    while slot > 0 and fact_of(known, HEIGHT, slot - 1) < agent.height:
        _copy_peak(known, slot - 1, slot)
        slot -= 1
    _set_peak(known, slot, (agent.height if agent.height > 0 else 0.0), agent.row, agent.col)


@inline
def _copy_peak(known: Knowledge, source: int, target: int) -> None:
    _set_peak(
        known,
        target,
        fact_of(known, HEIGHT, source),
        fact_of(known, ROW, source),
        fact_of(known, COL, source),
    )


@inline
def _set_peak(known: Knowledge, slot: int, height: float, row: float, col: float) -> None:
    set_item(known.peaks, HEIGHT * known.peaks.shape[1] + slot, height)
    set_item(known.peaks, ROW * known.peaks.shape[1] + slot, row)
    set_item(known.peaks, COL * known.peaks.shape[1] + slot, col)
