"""With collisions blocked, no two agents end a step on one cell, or swap cells."""

import numpy as np

from ...support.arrays import Array, Record, record
from ..belief.cells import certified_near, safety_layer
from ..jit.compiling import Entry, inline, kernel, phase
from ..jit.scalars import copy_items, item
from ..levels.assignment import table_size
from ..scoring import slot_of
from ..state import NOBODY, Knowledge, World
from .gliding import take_back

_PLACE = record(("label", "i4"), ("leaver", "i4"), ("taker", "i4"))  # a flat cell, and agents


@phase
def note_places(known: Knowledge, world: World) -> None:
    """`known` is the team's first belief."""
    for index in range(len(world.before)):
        copy_items(_belief_of(known, index).agents, index, world.before, index, 1)


@Entry
def hold_back(known: Knowledge, world: World) -> None:
    """Undo the moves that collide."""
    cells, width = np.empty((2, len(world.before)), np.int64), known.walls.shape[1]
    for index, before in enumerate(world.before):
        agent = item(_belief_of(known, index).agents, index)
        cells[0, index], cells[1, index] = before.row * width + before.col, agent.row * width + agent.col
    held, expires = held_among(cells[0], cells[1]), known.team.drift[safety_layer(known)] > 0
    for index, before in enumerate(world.before):
        belief, tally = _belief_of(known, index), item(world.tallies, index)
        tally.pinned = held[index] and expires and not certified_near(belief, before, before.row, before.col)
        if held[index]:
            copy_items(world.before, index, belief.agents, index, 1)
            take_back(belief, index)
            tally.intervened = True


@kernel
def held_among(origins: Array, targets: Array) -> Array:
    """Who must stay, of agents that make from one flat cell for another.

    One that stays keeps its cell, and otherwise the lowest index has its way. Those that swap both stay.
    """
    places, held = np.empty(2 * table_size(len(origins)), _PLACE), np.zeros(len(origins), np.bool_)
    for place in places:
        place.label, place.leaver, place.taker = NOBODY, NOBODY, NOBODY
    for index in range(len(origins)):
        _place(places, origins[index]).leaver = index
    for index in range(len(origins)):
        other = _place(places, targets[index]).leaver
        swaps = other != NOBODY and origins[other] != origins[index] == targets[other]
        if swaps or targets[index] == origins[index]:
            held[index] = swaps
            _stay(places, origins, index, held)
        elif _place(places, targets[index]).taker == NOBODY:
            _place(places, targets[index]).taker = index
        else:
            held[index] = True
            _stay(places, origins, index, held)
    return held


@inline
def _stay(places: Array, origins: Array, index: int, held: Array) -> None:
    """An agent keeps its cell, which holds back any that had taken it, and so on down the queue."""
    while True:
        place = _place(places, origins[index])
        follower, place.taker = place.taker, index
        if follower == NOBODY or origins[follower] == origins[index]:
            return
        held[follower], index = True, follower


@inline
def _place(places: Array, cell: int) -> Record:
    place = item(places, slot_of(places, cell))
    place.label = cell
    return place


@inline
def _belief_of(first: Knowledge, index: int) -> Knowledge:
    return first[first.index + index * (first.team.owner != NOBODY)]
