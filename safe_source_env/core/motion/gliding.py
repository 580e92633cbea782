"""An action is a velocity. An agent is in the cell nearest its position, at an offset from the centre.

Lengths are whole numbers, CELL to a cell, so sums are exact and every velocity fits a float32. The kernels
get both parts of a velocity as one integer, its *code*, so the step is the same for every kind of move.
"""

from ...support.arrays import Array, Record
from ..jit.compiling import inline, phase
from ..jit.scalars import item, set_item
from ..state import NOBODY, Knowledge, World
from .shield import go_to, is_beside

_CELL_BITS = 24
_PART_BITS = _CELL_BITS + 2
CELL = 1 << _CELL_BITS
CODES = 1 << 2 * _PART_BITS


@inline
def _code_of(down: int, across: int) -> int:
    return (min(max(down, -CELL), CELL) + CELL) << _PART_BITS | (min(max(across, -CELL), CELL) + CELL)


@inline
def _velocity_of(code: int) -> tuple[int, int]:
    return (code >> _PART_BITS) - CELL, (code & (1 << _PART_BITS) - 1) - CELL


@inline
def _length_of(speed: float) -> int:
    return round(min(max(speed, -1.0), 1.0) * CELL)


@phase
def encode(velocities: Array, codes: Array) -> None:
    """From finite numbers, each of which is clipped to [-1, 1]."""
    for index in range(codes.size):
        down, across = item(velocities, 2 * index), item(velocities, 2 * index + 1)
        set_item(codes, index, _code_of(_length_of(down), _length_of(across)))


def decode(codes: Array) -> tuple[Array, Array]:
    down, across = _velocity_of(codes)  # type: ignore[arg-type]
    return down / CELL, across / CELL  # type: ignore[return-value]


@inline
def _glide(agent: Record, glider: Record, code: int) -> tuple[int, int, int, int]:
    """The cell, maybe off the grid, at which a velocity aims, and the offset there. Halves round up."""
    down, across = _velocity_of(code)
    down, across = glider.offset[0] + down, glider.offset[1] + across
    rows, cols = (down + CELL // 2) >> _CELL_BITS, (across + CELL // 2) >> _CELL_BITS
    return agent.row + rows, agent.col + cols, down - rows * CELL, across - cols * CELL


@phase
def aim(known: Knowledge, actions: Array, cells: Array) -> None:
    for index in range(len(actions)):
        cells[index, 0], cells[index, 1], _, _ = _glide(
            item(known.agents, index), item(known.gliders, index), item(actions, index)
        )


@phase
def find_actions(known: Knowledge, cells: Array, actions: Array) -> int:
    """Towards each cell's centre. That always reaches the cell, if not yet its centre."""
    for index in range(len(actions)):
        agent, offset = item(known.agents, index), item(known.gliders, index).offset
        row, col = cells[index, 0], cells[index, 1]
        if not is_beside(agent, row, col):
            return index
        actions[index] = _code_of((row - agent.row) * CELL - offset[0], (col - agent.col) * CELL - offset[1])
    return NOBODY


@phase
def move(known: Knowledge, world: World, actions: Array, first: int, last: int) -> None:
    """One that does not get to the cell at which it aimed keeps its offset."""
    for index in range(first, last):
        agent, glider = item(known.agents, index), item(known.gliders, index)
        row, col, down, across = _glide(agent, glider, item(actions, index))
        item(world.tallies, index).intervened = go_to(known, agent, row, col, world.game.shield)
        glider.last_offset[0], glider.last_offset[1] = glider.offset[0], glider.offset[1]
        if agent.row == row and agent.col == col:
            glider.offset[0], glider.offset[1] = down, across


@inline
def take_back(known: Knowledge, index: int) -> None:
    """Undo a move's change of offset, if the agent is a glider."""
    if len(known.gliders):
        glider = item(known.gliders, index)
        glider.offset[0], glider.offset[1] = glider.last_offset[0], glider.last_offset[1]
