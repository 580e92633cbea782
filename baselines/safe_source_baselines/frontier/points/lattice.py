"""A Gaussian process through scattered readings, in a time that does not depend on their number.

It is a Matérn field on a coarse lattice, whose precision matrix is banded (Lindgren, Rue and Lindström 2011).
A *band* holds the lower half of such a matrix: band[i, k] is its entry at row i + k and column i.
"""

import math

import numpy as np

from safe_source_env.kernels import Array, inline, kernel

_EDGE_PULL = math.sqrt(2) - 1  # gives the nodes on an edge the variance of those inside


@kernel
def smooth(
    values: Array, precisions: Array, cols: int, spacing: int, length: float, deviation: float
) -> tuple[Array, Array]:
    """Maps of the posterior mean and variance, for a prior of mean 0. Unread cells have precision 0."""
    rows = len(values) // cols
    height, width = (rows - 1) // spacing + 2, (cols - 1) // spacing + 2
    band, nodes = _prior_band(height, width, spacing / length, deviation), np.zeros(height * width)
    offsets = (0, 1, width, width + 1)
    for cell, precision in enumerate(precisions):
        if precision > 0:
            corner, shares = _square_of(cell // cols, cell % cols, spacing, width)
            for one in range(4):
                pull = precision * shares[one]
                nodes[corner + offsets[one]] += pull * values[cell]
                for other in range(one, 4):
                    band[corner + offsets[one], offsets[other] - offsets[one]] += pull * shares[other]
    _factor(band)
    _solve(band, nodes)
    covariances, means, variances = _invert(band), np.zeros(len(values)), np.zeros(len(values))
    for row in range(rows):
        for col in range(cols):
            (corner, shares), mean, variance = _square_of(row, col, spacing, width), 0.0, 0.0
            for one in range(4):
                node = corner + offsets[one]
                mean += shares[one] * nodes[node]
                for other in range(4):
                    covariance = covariances[node, 2 * width + offsets[other] - offsets[one]]
                    variance += shares[one] * shares[other] * covariance
            means[row * cols + col], variances[row * cols + col] = mean, variance
    return means, variances


@inline
def _square_of(row: int, col: int, spacing: int, width: int) -> tuple[int, tuple[float, float, float, float]]:
    """The north-west node of a cell's square, and the shares of its four nodes in the cell's value."""
    top, left = int(row / spacing), int(col / spacing)
    down, across = row / spacing - top, col / spacing - left
    shares = ((1 - down) * (1 - across), (1 - down) * across, down * (1 - across), down * across)
    return top * width + left, shares


@kernel
def _prior_band(height: int, width: int, decay: float, deviation: float) -> Array:
    """The square of (decay² - Laplacian), scaled to give each node about this deviation."""
    band, gain = np.zeros((height * width, 2 * width + 1)), 1 / (4 * math.pi * (decay * deviation) ** 2)
    offsets = (-width, -1, 0, 1, width)
    for node in range(len(band)):
        row, col = divmod(node, width)
        north, west, east, south = (
            1.0 * (row > 0),
            1.0 * (col > 0),
            1.0 * (col < width - 1),
            1.0 * (row < height - 1),
        )
        beside = north + west + east + south
        stencil = (-north, -west, decay * decay + beside + (4 - beside) * _EDGE_PULL * decay, -east, -south)
        for one in range(5):
            for other in range(one, 5 if stencil[one] else 0):
                band[node + offsets[one], offsets[other] - offsets[one]] += (
                    gain * stencil[one] * stencil[other]
                )
    return band


@kernel
def _factor(band: Array) -> None:
    """L D Lᵀ in place, with D on L's diagonal."""
    for node in range(len(band)):
        column = band[node]
        for below in range(1, min(len(column), len(band) - node)):
            _subtract(band[node + below], column[below] / column[0], column[below:])
        for below in range(1, len(column)):
            column[below] /= column[0]


@kernel
def _solve(factors: Array, nodes: Array) -> None:
    reach = factors.shape[1]
    for node in range(len(nodes)):
        _subtract(nodes[node + 1 :], nodes[node], factors[node, 1 : min(reach, len(nodes) - node)])
    for node in range(len(nodes) - 1, -1, -1):
        nodes[node] /= factors[node, 0]
        for below in range(1, min(reach, len(nodes) - node)):
            nodes[node] -= factors[node, below] * nodes[node + below]


@kernel
def _invert(factors: Array) -> Array:
    """The inverse within the band, by Takahashi's recursion. Each row is centred on its diagonal entry."""
    size, half = len(factors), factors.shape[1] - 1
    inverse = np.zeros((size, 2 * half + 1))
    for node in range(size - 1, -1, -1):
        column, row, reach = factors[node], inverse[node, half:], min(half, size - 1 - node)
        for below in range(1, reach + 1):
            _subtract(
                row[1:], column[below], inverse[node + below, half + 1 - below : half + 1 - below + reach]
            )
        row[0] = 1 / column[0]
        for below in range(1, reach + 1):
            row[0] -= column[below] * row[below]
            inverse[node + below, half - below] = row[below]
    return inverse


@inline
def _subtract(target: Array, factor: float, values: Array) -> None:
    for index in range(len(values)):
        target[index] -= factor * values[index]
