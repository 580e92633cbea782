"""The exact assignment of agents to distinct sources, behind both F* and the search step (13)."""

import math

import numpy as np

from ...support.arrays import Array, record
from ..jit.compiling import inline, kernel
from ..scoring import slot_of
from ..state import NOBODY

OPTION = record(("gain", "f8"), ("label", "i4"), ("cell", "i4"))
_COLUMN = record(
    ("label", "i4"),
    ("owner", "i4"),  # the agent that has it
    ("price", "f8"),
    ("distance", "f8"),  # from the agent being placed, in reduced cost
    ("via", "i4"),  # the agent, and
    ("option", "i4"),  # its option, on that shortest way
    ("search", "i4"),  # the last search that reached it
    ("settled", "i4"),  # the last search that settled it
)


@inline
def table_size(items: int) -> int:
    """A power of two that leaves a hash table at most half full."""
    size = 4
    while size < 2 * items:
        size *= 2
    return size


@kernel
def no_options(agents: int) -> Array:
    """Room for each agent's options. A best assignment needs no more than `agents` of its best."""
    options = np.empty((agents, agents), OPTION)
    for agent in range(agents):
        for option in options[agent]:
            option.gain, option.label, option.cell = 0.0, 0, 0
    return options


@inline
def offer(options: Array, gain: float, label: int, cell: int) -> None:
    """Keep this among an agent's options if it beats the worst, which is options[0]: they form a heap."""
    if gain <= options[0].gain:
        return
    place = 0
    while 2 * place + 1 < len(options):
        child = 2 * place + 1
        if child + 1 < len(options) and options[child + 1].gain < options[child].gain:
            child += 1
        if options[child].gain >= gain:
            break
        options[place], place = options[child], child
    options[place].gain, options[place].label, options[place].cell = gain, label, cell


@kernel
def assign(options: Array) -> Array:
    """Give agents distinct labels so that the total gain is greatest.

    Returns the index of each agent's option, or NOBODY. This is the shortest augmenting path method
    (Jonker and Volgenant 1987) on a sparse matrix, where each agent also has a private column for no gain.
    """
    agents, each = options.shape
    size = table_size(agents * each)
    columns = np.empty(size + agents, _COLUMN)
    for column in columns:
        column.label = column.owner = column.search = column.settled = NOBODY
        column.price = 0.0
    column_of = np.empty((agents, each + 1), np.int64)
    for agent in range(agents):
        column_of[agent, each] = size + agent
        for index, option in enumerate(options[agent]):
            column_of[agent, index] = slot_of(columns[:size], option.label) if option.gain > 0 else NOBODY
            if option.gain > 0:
                columns[column_of[agent, index]].label = option.label

    chosen, reached = np.empty(agents, np.int64), np.empty(len(columns), np.int64)
    for agent in range(agents):
        chosen[agent] = NOBODY
        column = columns[_find_free_column(options, columns, column_of, chosen, reached, agent)]
        while True:  # each agent on the way takes the next one's column
            mover, given_up = column.via, chosen[column.via]
            column.owner, chosen[mover] = mover, column.option
            if mover == agent:
                break
            column = columns[column_of[mover, given_up]]
    for agent in range(agents):
        chosen[agent] = NOBODY if chosen[agent] == each else chosen[agent]
    return chosen


@inline
def _find_free_column(
    options: Array, columns: Array, column_of: Array, chosen: Array, reached: Array, start: int
) -> int:
    """Dijkstra's search from one agent to the cheapest column that nobody owns; then reprice."""
    each, agent, base, count = options.shape[1], start, 0.0, 0
    while True:
        for index in range(each + 1):
            if column_of[agent, index] == NOBODY:
                continue
            column = columns[column_of[agent, index]]
            distance = base - (options[agent, index].gain if index < each else 0.0) + column.price
            if column.search != start:
                column.search, column.distance = start, math.inf
                reached[count], count = column_of[agent, index], count + 1
            if column.settled != start and distance < column.distance:
                column.distance, column.via, column.option = distance, agent, index
        nearest, least = NOBODY, math.inf
        for place in reached[:count]:
            if columns[place].settled != start and columns[place].distance < least:
                nearest, least = place, columns[place].distance
        column = columns[nearest]
        column.settled = start
        if column.owner == NOBODY:
            break
        agent = column.owner
        base = least + (options[agent, chosen[agent]].gain if chosen[agent] < each else 0.0) - column.price
    for place in reached[:count]:
        if columns[place].settled == start:
            columns[place].price += least - columns[place].distance
    return nearest
