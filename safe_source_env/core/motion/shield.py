"""Where a move ends."""

from ...support.arrays import Record
from ..belief.cells import certified_near, is_open
from ..jit.compiling import inline
from ..state import Knowledge


@inline
def go_to(known: Knowledge, agent: Record, row: int, col: int, shield: bool) -> bool:
    """Move an agent, unless a wall or the edge is there. Returns whether the shield stopped it.

    The shield allows what the mask marks: a certified cell, and the refuge, which replaces any other.
    """
    possible = is_open(known, row, col)
    if shield and not (possible and certified_near(known, agent, row, col)):
        agent.row, agent.col = agent.row + agent.refuge_down, agent.col + agent.refuge_across
        return bool((agent.row != row) | (agent.col != col))
    if possible:
        agent.row, agent.col = row, col
    return False


@inline
def is_beside(agent: Record, row: int, col: int) -> bool:
    return bool(agent.row - 1 <= row <= agent.row + 1 and agent.col - 1 <= col <= agent.col + 1)
