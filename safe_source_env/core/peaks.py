"""The few highest peaks on which the team has stood, and who holds each."""

from ..support.arrays import Array, Record
from .belief import grid_of, is_certified, is_open
from .compiling import inline
from .lanes import LANES, Lanes, between, first_of, load
from .state import FIELD, HOLDER, HOLDER_GAP, MEAN, NOBODY, PEAK_COL, PEAK_LEVEL, PEAK_ROW, Knowledge

PEAK_RADIUS = 6  # within it, two high points are one peak and an agent stands by it
RING = 2  # a cell is a top if the certified cells this far out are no higher


def peak_places(num_agents: int) -> int:
    return min(num_agents + 5, 32)


@inline
def note_peak(known: Knowledge, agent: Record) -> None:
    """Move the peak by the agent uphill, or remember a new one in place of the lowest."""
    peaks = known.peaks
    place = _peak_by(peaks, agent)
    if place == NOBODY:
        place = peaks.shape[1] - 1
        if agent.level <= peaks[PEAK_LEVEL, place] or not _is_top(known, agent):
            return
    elif agent.level <= peaks[PEAK_LEVEL, place] and _gap_to(peaks, place, agent) > 0:
        return
    _move_peak(peaks, place, agent)


@inline
def find_holders(known: Knowledge) -> None:
    peaks = known.peaks
    for place in range(peaks.shape[1]):
        peaks[HOLDER, place], peaks[HOLDER_GAP, place] = NOBODY, PEAK_RADIUS**2 + 1
    for index, agent in enumerate(known.agents):
        place = agent.peak = _peak_by(peaks, agent)
        if place != NOBODY and _gap_to(peaks, place, agent) < peaks[HOLDER_GAP, place]:
            peaks[HOLDER, place], peaks[HOLDER_GAP, place] = index, _gap_to(peaks, place, agent)


@inline
def _facts(peaks: Array, fact: int, first: int) -> Lanes:
    return load(peaks[fact], first, between(0, peaks.shape[1] - first), 0.0)


@inline
def _gap(row: Lanes, col: Lanes, agent: Record) -> Lanes:
    """The squared distance from the agent to a cell, or to lanes of them."""
    return (row - agent.row) * (row - agent.row) + (col - agent.col) * (col - agent.col)


@inline
def _gap_to(peaks: Array, place: int, agent: Record) -> float:
    return float(_gap(peaks[PEAK_ROW, place], peaks[PEAK_COL, place], agent))


@inline
def _peak_by(peaks: Array, agent: Record) -> int:
    """The highest remembered peak that the agent stands by."""
    for first in range(0, peaks.shape[1], LANES):
        gaps = _gap(_facts(peaks, PEAK_ROW, first), _facts(peaks, PEAK_COL, first), agent)
        lane = first_of((_facts(peaks, PEAK_LEVEL, first) > 0.0) & (gaps <= PEAK_RADIUS**2))
        if lane < LANES:
            return first + lane
    return NOBODY


@inline
def _is_top(known: Knowledge, agent: Record) -> bool:
    team, reach = known.team[0], min(RING, agent.radius)
    here = team.background + agent.level * team.scale[FIELD]
    for move in range(9):
        row, col = agent.row + (move // 3 - 1) * reach, agent.col + (move % 3 - 1) * reach
        higher = move != 4 and is_open(known, row, col) and known.cells[FIELD, MEAN, row, col] > here
        if higher and is_certified(known, agent, row * grid_of(known)[1] + col):
            return False
    return True


@inline
def _move_peak(peaks: Array, moved: int, agent: Record) -> None:
    """Put a peak under the agent, drop the others that it stands by, and restore the order."""
    kept = 0
    for place in range(peaks.shape[1]):
        level, row, col = peaks[PEAK_LEVEL, place], peaks[PEAK_ROW, place], peaks[PEAK_COL, place]
        peaks[PEAK_LEVEL, place] = 0.0
        _put(peaks, kept, level, row, col)
        kept += (level > 0) & (place != moved) & (_gap(row, col, agent) > PEAK_RADIUS**2)
    place = kept
    while place > 0 and peaks[PEAK_LEVEL, place - 1] < agent.level:
        above = place - 1
        _put(peaks, place, peaks[PEAK_LEVEL, above], peaks[PEAK_ROW, above], peaks[PEAK_COL, above])
        place = above
    _put(peaks, place, max(agent.level, 0.0), agent.row, agent.col)


@inline
def _put(peaks: Array, place: int, level: float, row: float, col: float) -> None:
    peaks[PEAK_LEVEL, place], peaks[PEAK_ROW, place], peaks[PEAK_COL, place] = level, row, col
