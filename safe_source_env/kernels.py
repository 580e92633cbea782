"""What a compiled policy may use. Pass `view.knowledge` to an `Entry`, and read it with these.

A *cell* is a flat index, `row * W + col`. A *map* is a flat array of H * W. A *layer* is `FIELD`, or
`safety_layer(known)`. No accessor checks its bounds. The `_at` accessors suit a few cells, and maps many.
"""

import numpy as np

from .core.belief import cells, maps
from .core.belief.ageing import BIAS
from .core.belief.cells import MEAN, WEIGHT, cell_of, grid_of, is_open, safety_layer, span
from .core.belief.maps import fill_bound, fill_certified
from .core.belief.reported import READING
from .core.belief.spreading import highest_beside, lowest_beside
from .core.jit.compiling import Entry, inline, kernel, slicer
from .core.jit.lanes import repeat
from .core.jit.scalars import item, signed
from .core.levels.assignment import assign, no_options, offer
from .core.levels.sources import label_cells, label_sources
from .core.motion.collisions import held_among
from .core.motion.walking import STAY, WALK_ACTIONS, walk_to
from .core.randomness import below, uniform
from .core.scoring import NEAR_BEST
from .core.sensors import counts, gaussian
from .core.state import FIELD, NOBODY, Knowledge
from .support.arrays import Array, Record, record

__all__ = [
    "FIELD",
    "NEAR_BEST",
    "NOBODY",
    "READING",
    "STAY",
    "WALK_ACTIONS",
    "Array",
    "Entry",
    "Knowledge",
    "Record",
    "agents_of",
    "assign",
    "below",
    "biases_of",
    "bounds_for",
    "cell_of",
    "fill_bound",
    "fill_certified",
    "grid_of",
    "half_width",
    "held_among",
    "highest_beside",
    "inline",
    "is_certified",
    "is_open",
    "is_wall",
    "kernel",
    "label_cells",
    "label_sources",
    "last_heard",
    "lowest_beside",
    "margins_of",
    "mean_at",
    "means_of",
    "no_options",
    "offer",
    "record",
    "refuge_of",
    "safety_layer",
    "span",
    "team_of",
    "undecided_of",
    "uniform",
    "walk_to",
    "weight_at",
    "weights_of",
]


@inline
def team_of(known: Knowledge) -> Record:
    """`step`, `horizon`, `frame_steps`, `c`, `background`, `min_prominence`, `jumps` and `by_source`.

    By layer: `scale`, `drift`, and `noise`, the standard deviation of the noisiest sensor.
    Of teams: `owner` (NOBODY without a radio), `radio_range`, `radio_loss`, and `blocks` for collisions.
    Of sensors: `counts`, and `spreads` if g has a declared slope.
    """
    return known.team


@slicer
def agents_of(known: Knowledge) -> Array:
    """A record for each agent: `row`, `col`, `radius`, `b`, and by layer the `weight` of one reading."""
    return known.agents


@inline
def last_heard(known: Knowledge, agent: Record) -> int:
    """The step at which the agent stood where its record says. It is -1 for one not heard since the start."""
    return int(min(agent.heard, known.team.step))


@inline
def is_wall(known: Knowledge, cell: int) -> bool:
    return bool(item(known.walls, cell))


@inline
def is_certified(known: Knowledge, agent: Record, cell: int) -> bool:
    """May the agent go there under the promise (18)?"""
    row, col = _row_and_col(known, cell)
    return cells.certified_near(known, agent, row, col)


@inline
def mean_at(known: Knowledge, layer: int, cell: int) -> float:
    """The mean of a cell's readings; 0 while it has none."""
    row, col = _row_and_col(known, cell)
    return cells.value_at(known, MEAN, cells.place_of(known, layer, row, col))


@inline
def weight_at(known: Knowledge, layer: int, cell: int) -> float:
    """The precision of that mean, in readings of the noisiest sensor; 0 while the cell is unseen."""
    row, col = _row_and_col(known, cell)
    return cells.value_at(known, WEIGHT, cells.place_of(known, layer, row, col))


@kernel
def means_of(known: Knowledge, layer: int) -> Array:
    """A new map of `mean_at`."""
    return _map_of(known, layer, MEAN)


@kernel
def weights_of(known: Knowledge, layer: int) -> Array:
    """A new map of `weight_at`."""
    return _map_of(known, layer, WEIGHT)


@kernel
def undecided_of(known: Knowledge, agent: Record) -> Array:
    """A new map of the cells that are neither certified for the agent, nor proved unsafe, nor walls."""
    undecided = np.empty(known.walls.size, np.bool_)
    maps.fill_undecided(known, agent, undecided)
    return undecided


@kernel
def biases_of(known: Knowledge, layer: int) -> Array:
    """A new map of the most that each seen cell can have moved from what its mean estimates."""
    return _map_of(known, layer, BIAS) if known.team.drift[layer] > 0 else np.zeros(known.walls.size)


@kernel
def margins_of(known: Knowledge, agent: Record) -> Array:
    """A new map of how far on the agent's safe side each cell is proved to be. NaN at walls.

    A cell is certified while that is at least 0, and each new frame takes the layer's drift from it.
    """
    margins = _map_of(known, safety_layer(known), cells.limit_of(known, agent).proving)
    for cell in range(len(margins)):
        margins[cell] = agent.sign * margins[cell] - agent.limit
    return margins


@inline
def refuge_of(known: Knowledge, agent: Record) -> int:
    """The cell that the agent may always take: its own if certified, or else a step toward one that is."""
    return int(cell_of(known, agent) + agent.refuge_down * grid_of(known)[1] + agent.refuge_across)


@inline
def half_width(known: Knowledge, layer: int, weight: float) -> float:
    """How far from its mean the bounds of a cell with this positive weight lie, less its bias.

    For counts it is at a rate as high as the scale; `bounds_for` takes any rate.
    """
    if known.team.counts:
        return bounds_for(known, layer, known.team.scale[layer], weight)[1] - known.team.scale[layer]
    confidence = gaussian.confidence_of(known.team, layer)
    return np.float64(gaussian.half_width(confidence, repeat(weight, known.cells))[0])


@inline
def bounds_for(known: Knowledge, layer: int, mean: float, weight: float) -> tuple[float, float]:
    """The lower and upper bounds that a cell would have with this mean and positive weight, less its bias."""
    confidence = gaussian.confidence_of(known.team, layer)
    means, weights = repeat(mean, known.cells), repeat(weight, known.cells)
    if known.team.counts:
        lower, upper = counts.interval(confidence, means, weights)
    else:
        lower, upper = gaussian.interval(confidence, means, weights)
    return np.float64(lower[0]), np.float64(upper[0])


@inline
def _row_and_col(known: Knowledge, cell: int) -> tuple[int, int]:
    row = signed(np.uint32(cell) // np.uint32(grid_of(known)[1]))  # much quicker than a signed division
    return row, cell - row * grid_of(known)[1]


@kernel
def _map_of(known: Knowledge, layer: int, plane: int) -> Array:
    values = np.empty(known.walls.size)
    maps.fill_plane(known, layer, plane, values)
    return values
