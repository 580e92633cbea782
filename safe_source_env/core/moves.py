"""Actions, action masks and the shield."""

from ..support.arrays import Array, Record
from .belief import cell_of, fill_certified, grid_of, is_certified, is_open, proved_safe, window_row
from .compiling import Entry, inline
from .lanes import between, store
from .state import NOBODY, Knowledge

WALK_ACTIONS = 9
STAY = 4


@inline
def action_count(known: Knowledge) -> int:
    height, width = grid_of(known)
    return height * width if known.team[0].jumps else WALK_ACTIONS


@inline
def walk_to(agent: Record, action: int) -> tuple[int, int]:
    """The cell, maybe off the grid, at which a walking action aims."""
    return agent.row + action // 3 - 1, agent.col + action % 3 - 1


@inline
def action_to(agent: Record, row: int, col: int) -> int:
    """The walking action that aims at a neighbouring cell."""
    return int(3 * (row - agent.row + 1) + col - agent.col + 1)


@inline
def move(known: Knowledge, agent: Record, action: int, shield: bool) -> bool:
    """Carry out an action. Returns whether the shield stopped it, as it does every masked action."""
    width = grid_of(known)[1]
    row, col = divmod(action, width) if known.team[0].jumps else walk_to(agent, action)
    if not is_open(known, row, col):
        return shield
    if shield and not is_certified(known, agent, row * width + col):
        return True
    agent.row, agent.col = row, col
    return False


@inline
def fill_mask(known: Knowledge, agent: Record, mask: Array) -> None:
    """Mark the moves that end on a certified cell, and staying."""
    if known.team[0].jumps:
        fill_certified(known, agent, mask)
        mask[cell_of(known, agent)] = 1
        return
    for down in range(3):
        start, on_grid = window_row(known, agent.row + down - 1, agent.col - 1, 3)
        store(mask, 3 * down, between(0, 3), proved_safe(known, agent, start, on_grid))
    if abs(agent.start_row - agent.row) <= 1 and abs(agent.start_col - agent.col) <= 1:
        mask[action_to(agent, agent.start_row, agent.start_col)] = 1
    mask[STAY] = 1


@Entry
def find_actions(known: Knowledge, cells: Array, actions: Array) -> int:
    """Write the actions that lead to `cells`. Returns an agent that cannot get there, or NOBODY."""
    height, width = grid_of(known)
    for index, agent in enumerate(known.agents):
        row, col = cells[index, 0], cells[index, 1]
        adjacent = agent.row - 1 <= row <= agent.row + 1 and agent.col - 1 <= col <= agent.col + 1
        if known.team[0].jumps and 0 <= row < height and 0 <= col < width:
            actions[index] = row * width + col
        elif not adjacent:
            return index
        elif known.team[0].jumps:  # a step off the edge stays, as it does when walking
            actions[index] = cell_of(known, agent)
        else:
            actions[index] = action_to(agent, row, col)
    return NOBODY
