"""What reaches an agent in the step when it happens: its teammates' places and readings."""

import math

from ..belief.tiles import note_change
from ..jit.compiling import inline
from ..jit.lanes import LANES, load, repeat, store
from ..jit.scalars import item
from ..sensors.windows import side_of, window_start
from ..state import Knowledge


@inline
def hear(belief: Knowledge, known: Knowledge, index: int) -> None:
    """Copy an agent's place and windows from `known`, which has the whole team's, for the coming step."""
    sighting, agent = item(belief.agents, index), item(known.agents, index)
    sighting.row, sighting.col, sighting.heard = agent.row, agent.col, belief.team.step + 1
    note_change(belief, agent.row, agent.col, agent.radius, sighting.heard)
    for layer in range(len(known.cells)):
        for start in _strips(known, layer, index):
            store(belief.readings, start, load(known.readings, start))


@inline
def drop_silent(belief: Knowledge) -> None:
    """Blank the windows of those that were heard at the last step, and not for the coming one."""
    for index in range(len(belief.agents)):
        if item(belief.agents, index).heard == belief.team.step:
            for layer in range(len(belief.cells)):
                for start in _strips(belief, layer, index):
                    store(belief.readings, start, repeat(math.nan, belief.readings))


@inline
def _strips(known: Knowledge, layer: int, index: int) -> range:
    start = window_start(known, layer, index, side_of(known))
    return range(start, start + side_of(known) * known.readings.shape[3], LANES)
