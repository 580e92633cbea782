"""Summaries of the belief that are kept up to date, so that observing costs the same on any grid.

They guide a search and never certify a cell.
"""

from ..support.arrays import Array
from .belief import absorb, grid_of, strip, window_row
from .compiling import inline
from .lanes import LANES, Lanes, between, first_of
from .peaks import find_holders, note_peak
from .regions import count_as_seen
from .state import FIELD, MEAN, WEIGHT, Knowledge


@inline
def learn(known: Knowledge, layer: int, row: int, left: int, readings: Lanes, weight: float) -> None:
    """Take the readings of the strip from (row, left) into the belief and its summaries."""
    new = absorb(known, layer, row * grid_of(known)[1] + left, readings, weight)
    lane = first_of(new) if layer == FIELD else LANES
    while lane < LANES:
        count_as_seen(known, row, left + lane, readings[lane])
        lane = first_of(new & between(lane + 1, LANES))


@inline
def finish_step(known: Knowledge) -> None:
    """Count the step, once its readings are in, and note where the team now stands."""
    known.team[0].step += 1
    for agent in known.agents:
        agent.level = _level_at(known, agent.row, agent.col)
        note_peak(known, agent)
    find_holders(known)
    _sort_by_row(known.agents)


@inline
def _level_at(known: Knowledge, row: int, col: int) -> float:
    """The value round a cell over `scale`: the weighted mean of 3 x 3 cells."""
    start, mask = window_row(known, row, col - 1, 3)
    weights = strip(known, FIELD, WEIGHT, start, mask)
    totals = weights * strip(known, FIELD, MEAN, start, mask)
    for down in range(-1, 2, 2):
        start, mask = window_row(known, row + down, col - 1, 3)
        more = strip(known, FIELD, WEIGHT, start, mask)
        weights, totals = weights + more, totals + more * strip(known, FIELD, MEAN, start, mask)
    team, total, weight = (
        known.team[0],
        totals[0] + totals[1] + totals[2],
        weights[0] + weights[1] + weights[2],
    )
    return (total / weight - team.background) / team.scale[FIELD] if weight > 0 else 0.0


@inline
def _sort_by_row(agents: Array) -> None:
    """An insertion sort, since walkers are nearly in order already."""
    for first in range(1, len(agents)):
        moved, place = agents[first].by_row, first
        while place > 0 and agents[agents[place - 1].by_row].row > agents[moved].row:
            agents[place].by_row = agents[place - 1].by_row
            place -= 1
        agents[place].by_row = moved
