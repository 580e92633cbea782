"""Hints that bring the next environment's cells into the cache while this one is computed.

A large batch outgrows the cache, and no processor can guess where agents stand. It also follows only so many
hints at once, so each phase of a step carries a share of them. No result depends on a hint.
"""

from typing import Any

from ..support.arrays import Array, Record, record
from .belief.cells import MEAN, PLANES, border_of, cell_of, is_heard, place_of, row_length
from .belief.regions import REGION_BORDER, region_of
from .jit.calls import ADDRESS, call
from .jit.compiling import inline
from .jit.lanes import LANES
from .jit.scalars import item, prefetch
from .observer.local import REGION_STRIDE, SIZE
from .observer.window import RADIUS, SIDE
from .state import Knowledge, World

PHASE = record(
    ("address", ADDRESS), ("plane", "i8")
)  # its entry, and the plane of the belief that it fetches


@inline
def run(phase: Record, known: Knowledge, *arguments: Any) -> None:
    """Call a phase, with its hints."""
    if known.team.has_next:
        _fetch_plane(known[known.index + 1], phase.plane)
    call(phase.address, known, *arguments)


@inline
def fetch_belief(known: Knowledge) -> None:
    """Under radio: every plane, round the agents that were heard last."""
    layers, _, planes, width = known.cells.shape
    for agent in known.agents:
        if is_heard(agent, known.team.step):
            for layer in range(layers):
                corner = place_of(known, layer, agent.row - RADIUS, agent.col - RADIUS)
                for plane in range(planes):
                    _fetch_square(known.cells, corner + plane * width, row_length(known), LANES)


@inline
def _fetch_square(array: Array, corner: int, stride: int, width: int) -> None:
    for down in range(SIDE):
        prefetch(array, corner + down * stride)
        prefetch(array, corner + down * stride + width - 1)


@inline
def _fetch_plane(known: Knowledge, first: int) -> None:
    """A belief with planes of its own has them fetched beside the usual ones."""
    layers, _, planes, width = known.cells.shape
    for plane in range(first, planes, PLANES):
        for layer in range(layers - 1 if plane < MEAN else 0, layers):
            for agent in known.agents:
                corner = place_of(known, layer, agent.row - RADIUS, agent.col - RADIUS)
                _fetch_square(known.cells, corner + plane * width, row_length(known), LANES)


@inline
def fetch_truth(known: Knowledge, world: World) -> None:
    (layers, rows, cols), offset = world.sensed.shape, border_of(known) - RADIUS
    for agent in known.agents:
        prefetch(world.labels, cell_of(known, agent))
        for layer in range(layers):
            prefetch(world.fields, layer * known.walls.size + cell_of(known, agent))
            _fetch_square(
                world.sensed, (layer * rows + agent.row + offset) * cols + agent.col + offset, cols, LANES
            )


@inline
def fetch_regions(known: Knowledge, observations: Array, first: int, last: int) -> None:
    """Round a range of agents, if the observations show them."""
    for index in range(first, last if observations.shape[2] >= SIZE else first):
        agent = item(known.agents, index)
        corner = region_of(known, agent.row, agent.col, -REGION_BORDER, -REGION_BORDER)
        _fetch_square(known.regions, corner, REGION_STRIDE * known.regions.shape[1], 4 * REGION_BORDER + 2)
