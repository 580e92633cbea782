"""Coordinates in which a symmetric layer needs under a third of its multiplications.

Sums and differences of mirror images are each even or odd under the flip of rows, and under that of columns.
A layer that commutes with the flips never mixes these four parities, so its matrix falls into four blocks.
"""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from safe_source_env.support.arrays import Array

from .symmetry import Turns

# A row for each parity, and a column for each of the first four symmetries, which are the flips.
PARITIES = np.array([(1, 1, 1, 1), (1, -1, 1, -1), (1, 1, -1, -1), (1, -1, -1, 1)])
EVEN = 0


class Basis(NamedTuple):
    """Orthonormal. Coordinate `k` of `x` is `factors[k] @ x[sources[k]]`; the factors of padding are 0."""

    sources: Array
    factors: Array
    parities: Array

    def matrix(self) -> sparse.csr_array:
        """(coordinates, numbers)."""
        return sparse_rows(self.sources, self.factors, self.sources.max() + 1)

    def runs(self) -> Iterator[tuple[int, int, int]]:
        """The parity, start and length of each run of coordinates."""
        start = 0
        for parity, run in itertools.groupby(self.parities):
            yield parity, start, (length := len(list(run)))
            start += length


def sparse_rows(columns: Array, factors: Array, width: int) -> sparse.csr_array:
    """A matrix whose rows are each the sum of four terms, one for each flip."""
    starts = np.arange(0, columns.size + 1, len(PARITIES))
    terms: Any = factors.ravel().astype(np.float32), columns.flatten(), starts
    matrix: sparse.csr_array = sparse.csr_array(terms, (len(starts) - 1, width))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def basis_of(turns: Turns, multiple: int) -> Basis:
    """The odd parities and then the even one, each padded to a `multiple`."""
    return joined(*(_run(turns, _orbits(turns), parity, multiple) for parity in (1, 2, 3, EVEN)))


def hidden_basis(turns: Turns, multiple: int) -> tuple[Basis, int]:
    """Four runs of equal length for the units with a direction, and then the others. Also that length."""
    orbits = _orbits(turns)
    fixed = turns.sources[1, orbits] == orbits
    runs = [_run(turns, orbits[~fixed], parity, multiple) for parity in (1, 2, 3, EVEN)]
    return joined(*runs, _run(turns, orbits[fixed], EVEN, multiple)), len(runs[0].sources)


def joined(*bases: Basis) -> Basis:
    return Basis(*map(np.concatenate, zip(*bases, strict=True)))


def _orbits(turns: Turns) -> Array:
    """The first of each set of numbers that the flips exchange."""
    return np.unique(turns.sources[: len(PARITIES)].min(axis=0))


def _run(turns: Turns, orbits: Array, parity: int, multiple: int) -> Basis:
    sources, signs = (part[: len(PARITIES), orbits].T for part in turns)
    factors = signs * PARITIES[parity]
    # A number that a flip leaves in place is listed repeatedly, and its terms add up or cancel.
    repeats = (factors * (sources == sources[:, :1])).sum(axis=1)
    kept = repeats > 0
    padding = ((0, -kept.sum() % multiple), (0, 0))
    factors = np.pad(factors[kept] / (2 * np.sqrt(repeats[kept, None])), padding)
    return Basis(np.pad(sources[kept], padding), factors, np.full(len(factors), parity))
