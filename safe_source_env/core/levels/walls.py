"""Walls that belong to one level, where a level's field comes from Python."""

import math

from ...support.arrays import Array
from ..belief.cells import AT_LEAST, AT_MOST, border_of, grid_of
from ..belief.regions import count_as_seen
from ..jit.compiling import phase
from ..jit.scalars import copy_items, item, set_item
from ..state import Knowledge, World


@phase
def find_walls(
    knowledge: Knowledge, worlds: World, env: int, fixed: Array, field: bool, hazard: bool
) -> bool:
    """Those that are `fixed`, and the NaN on the canvas of each layer named. False if no cell is open."""
    walls, world, closed = knowledge[env].walls, worlds[env], 0
    copy_items(fixed, 0, walls, 0, walls.size)
    for canvas, is_supplied in ((world.canvas, field), (world.hazard_canvas, hazard)):
        for cell in range(walls.size * is_supplied):
            set_item(walls, cell, item(walls, cell) | (item(canvas, cell) != item(canvas, cell)))
    for cell in range(walls.size):
        closed += item(walls, cell)
    return closed < walls.size


@phase
def show_walls(beliefs: Knowledge, knowledge: Knowledge, chosen: Array, per_team: int) -> None:
    """Add each chosen team's walls to its blank beliefs, which have only the fixed ones."""
    (height, width), border = grid_of(knowledge), border_of(knowledge)
    for env in range(len(chosen)):
        if not chosen[env]:
            continue
        walls, closed = knowledge[env].walls, 0
        for cell in range(walls.size):
            closed += item(walls, cell)
        for member in range(env * per_team, (env + 1) * per_team):
            known = beliefs[member]
            for cell in range(walls.size):
                set_item(known.walls, cell, item(walls, cell))
            for row in range(height if closed else 0):
                for col in range(width):
                    if walls[row, col] and not math.isnan(
                        known.cells[0, border + row, AT_MOST, border + col]
                    ):
                        known.cells[:, border + row, AT_LEAST, border + col] = math.nan
                        known.cells[:, border + row, AT_MOST, border + col] = math.nan
                        count_as_seen(known, row, col, known.team.background)
