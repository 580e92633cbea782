"""The square's eight symmetries, and the weights that a layer must share to respect them.

Mirroring or turning an observation should mirror or turn the move. A network that does so by
construction learns from each step for all eight directions.
"""

import itertools
from typing import NamedTuple

import numpy as np

from safe_source_env.kernels import WALK_ACTIONS
from safe_source_env.support.arrays import Array

from .. import layout

# Whether to swap rows and columns, and then the direction of the rows and that of the columns.
SYMMETRIES = list(itertools.product((False, True), (1, -1), (1, -1)))


class Turns(NamedTuple):
    """What the symmetries do to a vector: the `k`th turns `x` into `signs[k] * x[sources[k]]`."""

    sources: Array
    signs: Array


def turned(square: Array) -> Array:
    """(8, side, side): the square under each symmetry."""
    return np.array([(square.T if swap else square)[::down, ::across] for swap, down, across in SYMMETRIES])


def observation_turns() -> Turns:
    """Regions are counted in blocks from the north-west corner, so theirs hold only to within a block."""
    vectors = np.array([(layout.ROW, layout.COL), *layout.WAYS[:, [layout.DOWN, layout.ACROSS]]])
    turns = with_vectors(layout.SIZE, vectors)
    for square in (layout.RISE, layout.UNCERTAINTY, layout.SAFETY, layout.UNSEEN, layout.MASS):
        turns.sources[:, square] = turned(square)
    return turns


def with_vectors(size: int, vectors: Array) -> Turns:
    """Of numbers with no direction, but for those at `vectors`, which are pairs of (down, across)."""
    turns = unturned(size)
    for sources, signs, (swap, *directions) in zip(*turns, SYMMETRIES, strict=True):
        sources[vectors], signs[vectors] = vectors[:, ::-1] if swap else vectors, directions
    return turns


def action_turns() -> Turns:
    sources = turned(np.arange(WALK_ACTIONS).reshape(3, 3)).reshape(len(SYMMETRIES), -1)
    return Turns(sources, np.ones_like(sources))


def hidden_turns(width: int) -> Turns:
    """Three quarters of the units come in sets of eight, one a symmetry; the rest have no direction."""
    images = turned(np.arange(4).reshape(2, 2))
    places = {image.tobytes(): place for place, image in enumerate(images)}
    products = np.transpose([[places[again.tobytes()] for again in turned(image)] for image in images])
    within_set = np.argsort(products, axis=1)
    turns, size = unturned(width), len(SYMMETRIES)
    for first in range(0, 3 * width // 4 - size + 1, size):
        turns.sources[:, first : first + size] = first + within_set
    return turns


def unturned(size: int) -> Turns:
    """Of numbers that no symmetry changes."""
    sources = np.tile(np.arange(size), (len(SYMMETRIES), 1))
    return Turns(sources, np.ones_like(sources))


def side_by_side(*parts: Turns) -> Turns:
    """Of vectors that are joined end to end."""
    starts = itertools.accumulate((part.sources.shape[1] for part in parts), initial=0)
    sources = [part.sources + start for part, start in zip(parts, starts, strict=False)]
    return Turns(np.hstack(sources), np.hstack([part.signs for part in parts]))


def shared_weights(inputs: Turns, outputs: Turns) -> tuple[Array, Array]:
    """For each weight of an (inputs, outputs) matrix, the free parameter that it copies, and its sign."""
    twins = inputs.sources[:, :, None] * outputs.sources.shape[1] + outputs.sources[:, None, :]
    first = twins.min(axis=0)
    signs = inputs.signs[:, :, None] * outputs.signs[:, None, :]
    # A weight that must equal its own negative gets the sign 0.
    return np.unique(first, return_inverse=True)[1], np.sign((signs * (twins == first)).sum(axis=0))
