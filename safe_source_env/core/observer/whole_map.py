"""The whole grid, for convolutional policies."""

from ...support.arrays import Array
from ..belief.cells import AT_LEAST, MEAN, WEIGHT, cell_of, grid_of, limit_of, place_of, safety_layer, strip
from ..belief.maps import put
from ..jit.compiling import inline, phase
from ..jit.lanes import LANES, clip, where
from ..state import FIELD, Knowledge
from .window import HIGHEST, safety, time_of, uncertainty

CHANNELS = ("value", "uncertainty", "safety", "agent", "teammates", "time")  # each in [0, 1]
_AGENT, _TEAMMATES, _TIME = map(CHANNELS.index, ("agent", "teammates", "time"))


@phase
def observe(known: Knowledge, observations: Array, first: int, last: int) -> None:
    size, time = known.walls.size, time_of(known.team)
    for index in range(first, last):
        out = observations[index]
        _believed(known, index, out[:size], out[size : 2 * size], out[2 * size : 3 * size])
        out[_AGENT * size : _TIME * size] = 0.0
        out[_TIME * size :] = time
        for other in range(len(known.agents)):
            out[(_AGENT if other == index else _TEAMMATES) * size + cell_of(known, known.agents[other])] = 1.0


@inline
def _believed(known: Knowledge, index: int, values: Array, doubts: Array, safeties: Array) -> None:
    """A wall has no value, no uncertainty and no safety."""
    (height, width), limit = grid_of(known), limit_of(known, known.agents[index])
    background, gain = known.team.background, known.team.per_scale[FIELD] / HIGHEST
    for row in range(height):
        for col in range(0, width, LANES):
            cell, place = row * width + col, place_of(known, FIELD, row, col)
            value = clip((strip(known, MEAN, place) - background) * gain, 0.0, 1.0)
            bound, guard = strip(known, AT_LEAST, place), place_of(known, safety_layer(known), row, col)
            put(values, cell, where(strip(known, WEIGHT, place) > 0.0, value, 0.0))
            put(doubts, cell, where(bound == bound, uncertainty(known, place), 0.0))
            put(safeties, cell, 0.5 + 0.5 * safety(known, limit, guard))
