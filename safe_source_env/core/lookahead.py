"""Hints that bring the next environment's cells into the cache while this one is computed.

A large batch outgrows the cache, and no processor can guess where agents stand. No result depends on a hint.
"""

from ..support.arrays import Array
from .compiling import inline
from .lanes import LANES, prefetch
from .observation import RADIUS, REGION_STRIDE, SIDE
from .regions import block_of
from .state import Knowledge


@inline
def fetch_windows(agents: Array, grid: Array) -> None:
    """The square round each agent. A strip spans two cache lines, even if its mask does not."""
    width = grid.shape[1]
    for agent in agents:
        corner = (agent.row - RADIUS) * width + agent.col - RADIUS
        for down in range(SIDE):
            prefetch(grid, corner + down * width)
            prefetch(grid, corner + down * width + LANES - 1)


@inline
def fetch_plane(known: Knowledge, plane: int) -> None:
    for layer in range(len(known.cells)):
        fetch_windows(known.agents, known.cells[layer, plane])


@inline
def fetch_truth(agents: Array, fields: Array, labels: Array) -> None:
    for agent in agents:
        prefetch(labels, agent.row * labels.shape[1] + agent.col)
    for layer in range(len(fields)):
        fetch_windows(agents, fields[layer])


@inline
def fetch_regions(known: Knowledge) -> None:
    width = known.regions.shape[1]
    for agent in known.agents:
        corner = block_of(agent.row) * width + 2 * block_of(agent.col)
        for down in range(SIDE):
            prefetch(known.regions, corner + REGION_STRIDE * down * width)
            prefetch(known.regions, corner + REGION_STRIDE * (down * width + 2 * (SIDE - 1)))
