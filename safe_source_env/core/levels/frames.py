"""A world that moves: each frame's field, its labels and F*."""

import numpy as np

from ...support.arrays import Array
from ..jit.calls import call
from ..jit.compiling import Entry, inline
from ..jit.scalars import item, set_item
from ..state import FIELD, Knowledge, World
from .declarations import BROKEN
from .drawing import paint_layer, show_to_sensors


@Entry
def advance_frame(known: Knowledge, world: World) -> None:
    """Bring on the frame of the coming step, if it is a new one."""
    team, game = known.team, world.game
    if (team.step + 1) % team.frame_steps:
        return
    wanted, stream = np.empty(world.fields.shape), np.empty(1, np.uint64)
    for layer in range(len(world.fields)):
        if world.painters[layer].moves:
            stream[0] = game.streams[layer]  # so the generator draws the same sources again
            paint_layer(world, layer, (team.step + 1) // team.frame_steps, stream, wanted)
            _approach(wanted[layer], team.drift[layer], world.fields[layer])
            show_to_sensors(known, world, layer)
    if call(world.phases.breaks_rules, known, world):
        raise ValueError(BROKEN)
    game.past_best_values += game.best_value * (team.step - game.past_steps)
    game.past_steps = team.step
    call(world.phases.survey, known, world, world.painters[FIELD].moves)


@inline
def _approach(wanted: Array, drift: float, field: Array) -> None:
    """Walls stay NaN."""
    for cell in range(field.size):
        last, change = item(field, cell), item(wanted, cell) - item(field, cell)
        set_item(
            field, cell, item(wanted, cell) if abs(change) <= drift else last + np.copysign(drift, change)
        )
