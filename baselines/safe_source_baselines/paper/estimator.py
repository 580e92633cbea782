"""Recursive least squares (6), (7), for any prior and any noise covariance."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from safe_source_env import View
from safe_source_env.support import checks
from safe_source_env.support.arrays import Array

MAX_CELLS = 128 * 128  # the covariance then takes 2 GiB
_ROUNDING = 1e-9


class GeneralEstimator:
    """The paper's estimator with a full covariance. It may guide a search, and never certifies a cell.

    Its intervals are only as right as its prior, so it offers no bounds; `sse.Belief` does.

    `prior_mean` is one number or a map. `prior_covariance` is one variance, a map of them, or a matrix over
    the flat cells; an infinite variance, the default, says that nothing is known of a cell. An update with d
    readings of N cells takes O(N² d) time and factors only d x d matrices.
    """

    def __init__(
        self, shape: tuple[int, int], prior_mean: ArrayLike = 0.0, prior_covariance: ArrayLike = math.inf
    ) -> None:
        self.shape = checks.grid_shape("shape", shape)
        if (cells := math.prod(self.shape)) > MAX_CELLS:
            raise ValueError(f"a full covariance is limited to {MAX_CELLS:,} cells, not {cells:,}")
        self._mean = _finite("prior_mean", self._flat_map("prior_mean", prior_mean))
        if np.shape(prior_covariance) == (cells, cells) and cells > 1:
            self._unknown = np.zeros(cells, bool)
            self._covariance = _symmetric("prior_covariance", prior_covariance)
            slack = _ROUNDING * self._covariance.diagonal().max()  # a smooth prior is singular, but for this
            _cholesky("prior_covariance", self._covariance + slack * np.eye(cells))
        else:
            variances = self._flat_map("prior_covariance", prior_covariance)
            if not (variances > 0).all():
                raise ValueError(f"prior_covariance must hold positive variances, not {variances.min()}")
            self._unknown = np.isinf(variances)  # their rows of the covariance hold 0
            self._covariance = np.diag(np.where(self._unknown, 0.0, variances))

    @property
    def mean(self) -> Array:
        """(H, W): the estimate (6b)."""
        return self._mean.reshape(self.shape).copy()

    @property
    def std(self) -> Array:
        """(H, W): the root of the covariance's diagonal; infinite where nothing is known."""
        variances = np.where(self._unknown, math.inf, self._covariance.diagonal().clip(0))
        return np.sqrt(variances).reshape(self.shape)

    @property
    def covariance(self) -> Array:
        """(N, N) over the flat cells (6a)."""
        covariance = self._covariance.copy()
        covariance[self._unknown, self._unknown] = math.inf
        return covariance

    def update(self, cells: ArrayLike, readings: ArrayLike, noise_covariance: ArrayLike) -> None:
        """Take one measurement (4): d distinct cells, shaped (d, 2), and their readings.

        `noise_covariance` is V[i]: one variance, d of them, or a d x d matrix. Agents' noises are
        independent, so a call for each makes up the sums of (7). A call that raises has changed nothing.
        """
        places = checks.open_cells("cells", cells, np.zeros(self.shape, bool))
        read, values = np.ravel_multi_index(tuple(places.T), self.shape), _finite("readings", readings)
        if values.shape != read.shape:
            raise ValueError(f"readings must have shape {read.shape}, one for each cell, not {values.shape}")
        if len(set(read)) < len(read):
            raise ValueError("cells must be distinct within one measurement")
        noise = _noise_matrix(noise_covariance, len(read))

        # The first reading of an unknown cell becomes its estimate, and that reading's noise its error.
        first, again = self._unknown[read], ~self._unknown[read]
        links = self._covariance[read[again]]  # between the other readings and the field
        spread = links[:, read[again]] + noise[np.ix_(again, again)]
        links[:, read[first]] = -noise[np.ix_(again, first)]
        root = _cholesky("the readings' covariance", spread)
        self._mean[read[first]], self._unknown[read[first]] = values[first], False
        self._covariance[np.ix_(read[first], read[first])] = noise[np.ix_(first, first)]

        # Woodbury's identity makes the update (6) a correction of rank d to the cells concerned.
        moved = np.flatnonzero(links.any(axis=0))
        gains = linalg.solve_triangular(root, links[:, moved], lower=True)
        surprise = linalg.solve_triangular(root, values[again] - self._mean[read[again]], lower=True)
        self._mean[moved] += surprise @ gains
        self._covariance[np.ix_(moved, moved) if len(moved) < len(self._mean) else ...] -= gains.T @ gains

    def observe(self, view: View) -> None:
        """Take a team's latest readings of the field, with the noise covariance that its rules declare."""
        rules, shared = view.rules, view.rules.noise_correlation
        if rules.shape != self.shape:
            raise ValueError(f"the view's grid is {rules.shape}, and the estimator's {self.shape}")
        if shared == 1:
            raise ValueError("a noise_correlation of 1 makes V[i] singular, which Assumption 2 rules out")
        for position, window, variance in zip(view.positions, view.readings, rules.variances, strict=True):
            offsets = np.argwhere(~np.isnan(window))
            noise = variance * (shared + (1 - shared) * np.eye(len(offsets)))
            self.update(position + offsets - len(window) // 2, window[tuple(offsets.T)], noise)

    def _flat_map(self, name: str, value: ArrayLike) -> Array:
        if np.shape(value) not in ((), self.shape, (math.prod(self.shape),)):
            raise ValueError(f"{name} of shape {np.shape(value)} does not fit a grid of {self.shape}")
        return np.resize(np.asarray(value, float), math.prod(self.shape))


def _noise_matrix(given: ArrayLike, size: int) -> Array:
    if np.shape(given) not in ((), (size,), (size, size)):
        raise ValueError(f"noise_covariance of shape {np.shape(given)} does not fit {size} readings")
    noise = _symmetric("noise_covariance", given if np.ndim(given) == 2 else np.diag(np.resize(given, size)))
    _cholesky("noise_covariance", noise)
    return noise


def _finite(name: str, value: ArrayLike) -> Array:
    array = np.array(value, float)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite")
    return array


def _symmetric(name: str, value: ArrayLike) -> Array:
    matrix = _finite(name, value)
    if abs(matrix - matrix.T).max(initial=0) > _ROUNDING * abs(matrix).max(initial=0):
        raise ValueError(f"{name} must be symmetric")
    return matrix


def _cholesky(name: str, matrix: Array) -> Array:
    try:
        return np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError as error:
        raise ValueError(f"{name} must be positive definite") from error
