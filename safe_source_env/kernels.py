"""What a compiled policy may use. Pass `view.knowledge` to an `Entry`, and read it with these.

A *cell* is a flat index, `row * W + col`. A *map* is a flat array of H * W. A *layer* is `FIELD`, or
`safety_layer(known)`. No accessor checks its bounds. The `_at` accessors suit a few cells, and maps many.
"""

import math

import numpy as np

from .core import belief
from .core.assignment import assign, no_options, offer
from .core.belief import cell_of, fill_bound, fill_certified, grid_of, is_certified, is_open, span
from .core.compiling import Entry, inline, kernel
from .core.lanes import between
from .core.moves import STAY, WALK_ACTIONS, walk_to
from .core.randomness import below, uniform
from .core.sources import label_cells, label_sources
from .core.state import AT_LEAST, FIELD, MEAN, NOBODY, WEIGHT, Knowledge
from .support.arrays import Array, Record, record

__all__ = [
    "FIELD",
    "NOBODY",
    "STAY",
    "WALK_ACTIONS",
    "Array",
    "Entry",
    "Knowledge",
    "Record",
    "agents_of",
    "assign",
    "below",
    "cell_of",
    "fill_bound",
    "fill_certified",
    "grid_of",
    "half_width",
    "inline",
    "is_certified",
    "is_open",
    "is_wall",
    "kernel",
    "label_cells",
    "label_sources",
    "mean_at",
    "means_of",
    "no_options",
    "offer",
    "record",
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
    """The step and the rules: `step`, `horizon`, `c`, `background`, `min_prominence`, `jumps`, `by_source`,
    and by layer `scale` and `noise`, the standard deviation of the noisiest sensor."""
    return known.team[0]


@kernel
def agents_of(known: Knowledge) -> Array:
    """A record for each agent: `row`, `col`, `radius`, `b`, and by layer the `weight` of one reading."""
    return known.agents


@inline
def safety_layer(known: Knowledge) -> int:
    """The layer on which safety is judged: the hazard's if there is one, or else `FIELD`."""
    return len(known.cells) - 1


@inline
def is_wall(known: Knowledge, cell: int) -> bool:
    return math.isnan(known.cells[0, AT_LEAST].flat[cell])


@inline
def mean_at(known: Knowledge, layer: int, cell: int) -> float:
    """The mean of a cell's readings; 0 while it has none."""
    return float(known.cells[layer, MEAN].flat[cell])


@inline
def weight_at(known: Knowledge, layer: int, cell: int) -> float:
    """The precision of that mean, in readings of the noisiest sensor; 0 while the cell is unseen."""
    return float(known.cells[layer, WEIGHT].flat[cell])


@kernel
def means_of(known: Knowledge, layer: int) -> Array:
    """A new map of `mean_at`."""
    return known.cells[layer, MEAN].flatten()


@kernel
def weights_of(known: Knowledge, layer: int) -> Array:
    """A new map of `weight_at`."""
    return known.cells[layer, WEIGHT].flatten()


@kernel
def undecided_of(known: Knowledge, agent: Record) -> Array:
    """A new map of the cells that are neither certified for the agent, nor proved unsafe, nor walls."""
    undecided = np.empty(known.cells[0, 0].size, np.bool_)
    for cell in range(len(undecided)):
        hopeful = belief.may_be_safe(known, agent, cell, between(0, 1))[0]
        undecided[cell] = hopeful and not is_certified(known, agent, cell)
    return undecided


@inline
def half_width(known: Knowledge, layer: int, weight: float) -> float:
    """How far from its mean the bounds of a cell with this positive weight lie."""
    team = known.team[0]
    mixture = (1 + belief.MIXTURE_WEIGHT / weight) * (
        math.log(1 + weight / belief.MIXTURE_WEIGHT) + team.union_bound
    )
    return float(
        team.noise[layer] * (team.beta if team.beta >= 0 else math.sqrt(mixture)) / math.sqrt(weight)
    )
