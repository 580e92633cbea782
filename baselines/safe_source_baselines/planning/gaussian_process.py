"""A Gaussian-process belief about a lattice, solved tile by tile at reduced rank.

It uses no BLAS or LAPACK. Their rounding differs between processors, and a policy turns a difference in the
last digit into another episode.
"""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from safe_source_env.kernels import Array, Entry, inline, kernel

AMPLITUDE = 0.3  # the prior's standard deviation, in units of scale
TILE, MARGIN = 8, 4  # a tile is predicted from its patch: itself and a margin round it
_PATCH = TILE + 2 * MARGIN
_RANK = 28
_NEWS = 4.0  # a tile is refitted when its patch's sum of ln(1 + weight) has grown by this much,
_FADED = 0.75  # or has fallen to this share
_JACOBI_SWEEPS = 10  # enough for full precision on a patch's side


class _Model(NamedTuple):
    prior: float
    scale: float
    variance: float  # of one reading, in units of scale
    features: Array  # (patch cells, rank)
    white: Array  # (patch cells,) the variance that a cell shares with no other
    fitted: Array  # (tile rows, tile cols) each patch's sum of ln(1 + weight) at its last fit


class GaussianProcess:
    """A squared-exponential kernel of `length` cells, plus white noise of `roughness` * scale in the field.

    All values are in the field's units. `prior` is the prior mean, and `variance` that of one reading.
    `posterior`, shaped (2, H, W), holds the mean and the standard deviation.
    """

    def __init__(
        self,
        shape: tuple[int, int],
        prior: float,
        scale: float,
        variance: float,
        length: float,
        roughness: float,
    ) -> None:
        features, fitted = _features(length), np.zeros([-(-side // TILE) for side in shape])
        white = roughness**2 + np.maximum(AMPLITUDE**2 - (features**2).sum(axis=1), 1e-8)
        self._model = _Model(float(prior), float(scale), float(variance / scale**2), features, white, fitted)
        self.posterior = np.empty((2, *shape))
        self.posterior[0], self.posterior[1] = prior, scale * math.hypot(AMPLITUDE, roughness)

    def update(self, mean: Array, std: Array) -> bool:
        """Take each cell's mean reading and its deviation. Returns whether any tile was refitted."""
        model, (mean, std) = self._model, np.array([mean, std], float, order="C")
        heights, weights = (mean - model.prior) / model.scale, model.variance / (std / model.scale) ** 2
        return _refit(model, heights, weights, self.posterior)

    def expire(self, cells: Array) -> None:
        """Have the next update refit the tiles of these cells, shaped (n, 2), whatever their weights."""
        self._model.fitted[*(cells // TILE).T] = 0.0


@Entry
def _refit(model: _Model, heights: Array, weights: Array, posterior: Array) -> bool:
    (rows, cols), news = weights.shape, False
    amounts = np.zeros((rows, cols))
    for row in range(rows):
        for col in range(cols):
            if weights[row, col] > 0:
                amounts[row, col] = math.log1p(weights[row, col])
    for top in range(0, rows, TILE):
        for left in range(0, cols, TILE):
            amount, fitted = 0.0, model.fitted[top // TILE, left // TILE]
            for row in _patch_span(top, rows):
                for col in _patch_span(left, cols):
                    amount += amounts[row, col]
            if amount - fitted > min(_NEWS, fitted / 8) or amount < _FADED * fitted:
                _fit_tile(model, heights, weights, top, left, posterior)
                model.fitted[top // TILE, left // TILE], news = amount, True
    return news


@inline
def _patch_span(first: int, size: int) -> range:
    """The rows or columns on the grid of the patch whose tile starts at `first`."""
    return range(max(first - MARGIN, 0), min(first + TILE + MARGIN, size))


@inline
def _place_in_patch(down: int, across: int) -> int:
    """The index of a cell that lies this far from its tile's corner."""
    return (down + MARGIN) * _PATCH + across + MARGIN


@inline
def _precision(model: _Model, weight: float, place: int) -> float:
    """That of a cell's mean reading, as a measure of the smooth part of the field."""
    return float(weight / (model.variance + weight * model.white[place]))


@kernel
def _fit_tile(model: _Model, heights: Array, weights: Array, top: int, left: int, posterior: Array) -> None:
    """Bayesian regression of the patch on the features; then each cell of the tile adds its own part."""
    (rows, cols), rank = weights.shape, model.features.shape[1]
    normal, moments, solved = np.eye(rank), np.zeros(rank), np.empty(rank)
    for row in _patch_span(top, rows):
        for col in _patch_span(left, cols):
            if weights[row, col] > 0:
                place = _place_in_patch(row - top, col - left)
                feature, precision = model.features[place], _precision(model, weights[row, col], place)
                _add_multiple(moments, precision * heights[row, col], feature)
                for index in range(rank):
                    _add_multiple(normal[index], precision * feature[index], feature)
    _factorise(normal)
    _substitute(normal, moments)
    for row in range(top, min(top + TILE, rows)):
        for col in range(left, min(left + TILE, cols)):
            place, smooth, variance = _place_in_patch(row - top, col - left), 0.0, 0.0
            for index in range(rank):
                solved[index] = model.features[place, index]
            _substitute(normal, solved)
            for index in range(rank):
                smooth, variance = smooth + solved[index] * moments[index], variance + solved[index] ** 2
            own = model.white[place] * _precision(model, weights[row, col], place)  # its readings' share
            height = (1 - own) * smooth + (own * heights[row, col] if own > 0 else 0.0)
            variance = (1 - own) ** 2 * variance + (1 - own) * model.white[place]
            posterior[0, row, col] = model.prior + model.scale * height
            posterior[1, row, col] = model.scale * math.sqrt(max(variance, 0.0))


@inline
def _add_multiple(total: Array, factor: float, values: Array) -> None:
    for index in range(len(total)):
        total[index] += factor * values[index]


@inline
def _factorise(matrix: Array) -> None:
    """Replace the upper triangle of the identity plus a Gram matrix with its Cholesky factor U."""
    for pivot in range(len(matrix)):
        root = math.sqrt(max(matrix[pivot, pivot], 1.0))  # only rounding can take it below 1
        for col in range(pivot, len(matrix)):
            matrix[pivot, col] /= root
        matrix[pivot, pivot] = root
        for row in range(pivot + 1, len(matrix)):
            _add_multiple(matrix[row, row:], -matrix[pivot, row], matrix[pivot, row:])


@inline
def _substitute(factor: Array, values: Array) -> None:
    """Replace `values` with the solution x of Uᵀx = values."""
    for pivot in range(len(values)):
        values[pivot] /= factor[pivot, pivot]
        _add_multiple(values[pivot + 1 :], -values[pivot], factor[pivot, pivot + 1 :])


@functools.lru_cache(16)
def _features(length: float) -> Array:
    """(patch cells, rank): the kernel's leading eigenvectors, each scaled by the root of its eigenvalue.

    Each is the product of one along the rows and one along the columns. Its mirror image has the same
    eigenvalue, and the cut keeps both, so that the model treats rows and columns alike.
    """
    line = range(_PATCH)
    along = np.array([[math.exp(-0.5 * ((one - other) / length) ** 2) for one in line] for other in line])
    values, vectors = _eigen(along)
    products = np.outer(values.clip(0), values.clip(0)).ravel()
    kept = products >= np.sort(products)[-_RANK]
    return np.ascontiguousarray(AMPLITUDE * np.kron(vectors, vectors)[:, kept] * np.sqrt(products[kept]))


def _eigen(matrix: Array) -> tuple[Array, Array]:
    """The eigenvalues and eigenvectors of a symmetric matrix, by Jacobi's rotations."""
    matrix, vectors = matrix.copy(), np.eye(len(matrix))
    for p, q in _JACOBI_SWEEPS * list(itertools.combinations(range(len(matrix)), 2)):
        if abs(matrix[p, q]) > 1e-18:
            cotangent = (matrix[q, q] - matrix[p, p]) / (2 * matrix[p, q])  # of twice the angle
            tangent = math.copysign(1, cotangent) / (abs(cotangent) + math.hypot(cotangent, 1))
            cosine = 1 / math.hypot(tangent, 1)
            for lines in (matrix, matrix.T, vectors.T):
                lines[p], lines[q] = (
                    cosine * (lines[p] - tangent * lines[q]),
                    cosine * (lines[q] + tangent * lines[p]),
                )
    return matrix.diagonal(), vectors
