"""Three squares round the agent, and its own state."""

from ...support.arrays import Array, Record
from ..belief.cells import (
    LEAST_BORDER,
    MEAN,
    WEIGHT,
    Limit,
    certified,
    grid_of,
    limit_of,
    may_be_safe,
    place_of,
    row_length,
    safety_layer,
    strip,
    value_at,
)
from ..jit.compiling import inline, phase
from ..jit.lanes import Lanes, clip, store, where
from ..jit.scalars import item
from ..state import FIELD, Knowledge

RADIUS = LEAST_BORDER
SIDE = 2 * RADIUS + 1
CONTRAST = 4.0  # a neighbour a quarter of `scale` higher reads 1
HIGHEST = 1.25  # of `scale`, which peaks may pass
PARTS = {"window": 3 * SIDE * SIDE, "own": 7}
SIZE = sum(PARTS.values())
_OWN = PARTS["window"]


@phase
def observe(known: Knowledge, observations: Array, first: int, last: int) -> None:
    for index in range(first, last):
        observe_window(known, item(known.agents, index), observations[index])


@inline
def observe_window(known: Knowledge, agent: Record, out: Array) -> None:
    """Each strip spills over the start of the next, so they are written in order."""
    top, left, limit = agent.row - RADIUS, agent.col - RADIUS, limit_of(known, agent)
    corner, guard = place_of(known, FIELD, top, left), place_of(known, safety_layer(known), top, left)
    centre, gain = RADIUS * row_length(known) + RADIUS, CONTRAST * known.team.per_scale[FIELD]
    here = value_at(known, MEAN, corner + centre)
    for down in range(SIDE):
        place = corner + down * row_length(known)
        rise = clip((strip(known, MEAN, place) - here) * gain, -1.0, 1.0)
        store(out, down * SIDE, where(strip(known, WEIGHT, place) > 0.0, rise, 0.0))
    for down in range(SIDE):
        store(out, (SIDE + down) * SIDE, uncertainty(known, corner + down * row_length(known)))
    for down in range(SIDE):
        store(out, (2 * SIDE + down) * SIDE, safety(known, limit, guard + down * row_length(known)))
    _own_state(known, agent, value_at(known, MEAN, guard + centre), out)


@inline
def uncertainty(known: Knowledge, place: int) -> Lanes:
    return 1.0 / (1.0 + strip(known, WEIGHT, place))


@inline
def safety(known: Knowledge, limit: Limit, place: int) -> Lanes:
    """1 if certified, 0 if undecided, -1 if proved unsafe, a wall or off the grid."""
    return where(certified(known, limit, place), 1.0, where(may_be_safe(known, limit, place), 0.0, -1.0))


@inline
def shown(height: Lanes) -> Lanes:
    """A value over `scale` as it is observed: 0 reads -1, and HIGHEST reads 1."""
    return clip(2 / HIGHEST * height - 1.0, -1.0, 1.0)


@inline
def _own_state(known: Knowledge, agent: Record, g: float, out: Array) -> None:
    team, (height, width), layer = known.team, grid_of(known), safety_layer(known)
    threshold = agent.sign * agent.limit - (team.background if layer == FIELD else 0.0)
    out[_OWN] = shown(agent.height)
    out[_OWN + 1] = clip(threshold * team.per_scale[layer], -1.0, 1.0)
    out[_OWN + 2] = clip((agent.sign * g - agent.limit) * team.per_scale[layer], -1.0, 1.0)
    out[_OWN + 3] = agent.sign
    out[_OWN + 4] = (2 * agent.row + 1) * (1 / height) - 1
    out[_OWN + 5] = (2 * agent.col + 1) * (1 / width) - 1
    out[_OWN + 6] = time_of(team)


@inline
def time_of(team: Record) -> float:
    return clip(team.step / team.horizon, 0.0, 1.0)
