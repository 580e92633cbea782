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
    height, width = (rows - 1) // spacing + 3, (cols - 1) // spacing + 3
    band, nodes = _prior_band(height, width, spacing / length, deviation), np.zeros(height * width)
    offsets, shares, half = np.empty(9, np.int64), _shares_of(spacing), band.shape[1] - 1
    for one in range(9):
        offsets[one] = one // 3 * width + one % 3
    for cell, precision in enumerate(precisions):
        if precision > 0:
            row, col = divmod(cell, cols)
            corner, own = row // spacing * width + col // spacing, shares[row % spacing, col % spacing]
            for one in range(9):
                nodes[corner + offsets[one]] += precision * own[one] * values[cell]
                for other in range(one, 9):
                    band[corner + offsets[one], offsets[other] - offsets[one]] += (
                        precision * own[one] * own[other]
                    )
    _factor(band)
    _solve(band, nodes)
    inverse, means, variances = _invert(band), np.empty(len(values)), np.empty(len(values))
    covariances = np.empty((9, 9))
    for top in range(height - 2):
        for left in range(width - 2):
            corner = top * width + left
            for one in range(9):
                for other in range(9):
                    covariances[one, other] = inverse[
                        corner + offsets[one], half + offsets[other] - offsets[one]
                    ]
            for down in range(min(spacing, rows - top * spacing)):
                for across in range(min(spacing, cols - left * spacing)):
                    own, mean, variance = shares[down, across], 0.0, 0.0
                    for one in range(9):
                        mean, tie = mean + own[one] * nodes[corner + offsets[one]], 0.0
                        for other in range(9):
                            tie += own[other] * covariances[one, other]
                        variance += own[one] * tie
                    cell = (top * spacing + down) * cols + left * spacing + across
                    means[cell], variances[cell] = mean, variance
    return means, variances


@kernel
def _shares_of(spacing: int) -> Array:
    """For each place in a square, the shares of the 3 x 3 nodes round it.

    They are quadratic B-splines, since with straight lines between nodes every summit would lie on one.
    """
    shares = np.empty((spacing, spacing, 9))
    for down in range(spacing):
        for across in range(spacing):
            for one in range(9):
                shares[down, across, one] = _spline(down / spacing, one // 3) * _spline(
                    across / spacing, one % 3
                )
    return shares


@inline
def _spline(place: float, node: int) -> float:
    return ((1 - place) ** 2 / 2, 0.5 + place * (1 - place), place**2 / 2)[node]


@kernel
def _prior_band(height: int, width: int, decay: float, deviation: float) -> Array:
    """The square of (decay² - Laplacian), scaled to give each node about this deviation."""
    band, gain = np.zeros((height * width, 2 * width + 3)), 1 / (4 * math.pi * (decay * deviation) ** 2)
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
