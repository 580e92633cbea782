"""Agents that can never hear each other divide the sources by whose start is nearest."""

from safe_source_env.kernels import (
    NOBODY,
    Array,
    Knowledge,
    agents_of,
    cell_of,
    grid_of,
    inline,
    kernel,
    team_of,
)

from ..planning.routes import UNREACHABLE
from .contact import distance_between


@inline
def is_cut_off(known: Knowledge) -> bool:
    """Does every message fail, or is the range too short for agents that cannot share a cell?"""
    team = team_of(known)
    return bool(team.radio_loss == 1 or (team.blocks and team.radio_range < 1))


@inline
def is_own(known: Knowledge, start: int, cell: int) -> bool:
    """Is no teammate's start nearer than the owner's? Their records still show their starts."""
    cols = grid_of(known)[1]
    own = distance_between(cell, start, cols)
    for index, agent in enumerate(agents_of(known)):
        if index != team_of(known).owner and distance_between(cell, cell_of(known, agent), cols) < own:
            return False
    return True


@kernel
def own_ways(known: Knowledge, start: int, ways: Array, labels: Array, summits: Array) -> Array:
    """The owner's ways to the sources whose summits are its own, and no other way."""
    own, owner = ways.copy(), team_of(known).owner
    for index in range(len(ways)):
        for cell, label in enumerate(labels):
            summit = summits[label] if index == owner and label >= 0 else NOBODY
            if summit == NOBODY or not is_own(known, start, summit):
                own[index, cell] = UNREACHABLE
    return own
