"""An action is any flat cell."""

from ...support.arrays import Array
from ..belief.cells import cell_of, grid_of
from ..belief.maps import fill_certified
from ..jit.compiling import phase
from ..state import NOBODY, Knowledge, World
from .shield import go_to, is_beside


@phase
def aim(known: Knowledge, actions: Array, cells: Array) -> None:
    for index in range(len(actions)):
        cells[index, 0], cells[index, 1] = divmod(actions[index], grid_of(known)[1])


@phase
def find_actions(known: Knowledge, cells: Array, actions: Array) -> int:
    height, width = grid_of(known)
    for index in range(len(actions)):
        agent, row, col = known.agents[index], cells[index, 0], cells[index, 1]
        if 0 <= row < height and 0 <= col < width:
            actions[index] = row * width + col
        elif is_beside(agent, row, col):  # a step off the edge stays, as it does when walking
            actions[index] = cell_of(known, agent)
        else:
            return index
    return NOBODY


@phase
def move(known: Knowledge, world: World, actions: Array, first: int, last: int) -> None:
    for index in range(first, last):
        row, col = divmod(actions[index], grid_of(known)[1])
        world.tallies[index].intervened = go_to(known, known.agents[index], row, col, world.game.shield)


@phase
def mask(known: Knowledge, masks: Array, first: int, last: int) -> None:
    for index in range(first, last):
        agent = known.agents[index]
        fill_certified(known, agent, masks[index])
        masks[index, cell_of(known, agent) + agent.refuge_down * grid_of(known)[1] + agent.refuge_across] = 1
