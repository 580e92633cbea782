"""An action is one of the nine cells round the agent, in reading order."""

import numpy as np

from ...support.arrays import Array, Record
from ..belief.cells import certified, limit_of, place_of, row_length, safety_layer
from ..jit.compiling import inline, phase
from ..jit.lanes import LANES, bits_of, lane_numbers, store
from ..jit.scalars import item, set_item
from ..state import NOBODY, Knowledge, World
from .shield import go_to, is_beside

WALK_ACTIONS = 9
STAY = 4


@inline
def walk_to(agent: Record, action: int) -> tuple[int, int]:
    """The cell, maybe off the grid, at which a walking action aims."""
    down = (action * 11) >> 5  # action // 3, with no thought for negative ones
    return agent.row + down - 1, agent.col + action - 3 * down - 1


@phase
def aim(known: Knowledge, actions: Array, cells: Array) -> None:
    for index in range(len(actions)):
        cells[index, 0], cells[index, 1] = walk_to(item(known.agents, index), item(actions, index))


@phase
def find_actions(known: Knowledge, cells: Array, actions: Array) -> int:
    for index in range(len(actions)):
        agent, row, col = item(known.agents, index), cells[index, 0], cells[index, 1]
        if not is_beside(agent, row, col):
            return index
        actions[index] = STAY + 3 * (row - agent.row) + col - agent.col
    return NOBODY


@phase
def move(known: Knowledge, world: World, actions: Array, first: int, last: int) -> None:
    for index in range(first, last):
        row, col = walk_to(item(known.agents, index), item(actions, index))
        item(world.tallies, index).intervened = go_to(
            known, item(known.agents, index), row, col, world.game.shield
        )


@phase
def mask(known: Knowledge, masks: Array, first: int, last: int) -> None:
    for index in range(first, last):
        agent = item(known.agents, index)
        limit, corner = (
            limit_of(known, agent),
            place_of(known, safety_layer(known), agent.row - 1, agent.col - 1),
        )
        allowed = 1 << STAY + 3 * agent.refuge_down + agent.refuge_across
        for down in range(3):
            allowed |= (bits_of(certified(known, limit, corner + down * row_length(known))) & 7) << 3 * down
        store(masks, index * WALK_ACTIONS, (np.uint32(allowed) >> lane_numbers()) & 1 == 1)
        set_item(masks, index * WALK_ACTIONS + LANES, allowed >> LANES)
