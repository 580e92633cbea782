"""A Gaussian-process belief about a lattice, solved tile by tile at reduced rank."""

import functools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from safe_source_env.support.arrays import Array

AMPLITUDE = 0.3  # the prior's standard deviation, in units of scale
TILE, MARGIN = 8, 4  # a tile is predicted from its patch: itself and a margin round it
_PATCH = TILE + 2 * MARGIN
_RANK = 28
_NEWS = 4.0  # a tile is refitted when its patch's sum of ln(1 + weight) has grown by this much
_CORE = np.arange(_PATCH**2).reshape(_PATCH, _PATCH)[MARGIN:-MARGIN, MARGIN:-MARGIN].ravel()


class GaussianProcess:
    """A squared-exponential kernel of `length` cells, plus white noise of `roughness` * scale in the field.

    All values are in the field's units. `prior` is the prior mean; `noise` is that of a reading of weight 1.
    """

    def __init__(
        self,
        shape: tuple[int, int],
        prior: float,
        scale: float,
        noise: float,
        length: float,
        roughness: float,
    ) -> None:
        self._prior, self._scale, self._variance = prior, scale, (noise / scale) ** 2
        self._features = _features(length)
        self._white = roughness**2 + np.maximum(AMPLITUDE**2 - (self._features**2).sum(axis=1), 1e-8)
        rows, cols = (-(-side // TILE) for side in shape)
        self._data = np.zeros((3, rows * TILE + 2 * MARGIN, cols * TILE + 2 * MARGIN))
        self._fitted = np.zeros((rows, cols))
        self._tiles = np.empty((2, rows, TILE, cols, TILE))
        self._tiles[0], self._tiles[1] = prior, scale * np.hypot(AMPLITUDE, roughness)
        self._shape = shape

    @property
    def posterior(self) -> Array:
        """(2, H, W): the mean and the standard deviation."""
        height, width = self._shape
        return self._tiles.reshape(2, len(self._fitted) * TILE, -1)[:, :height, :width]

    def update(self, means: Array, weights: Array) -> bool:
        """Take each cell's mean reading and total weight. Returns whether any tile was refitted."""
        inside = self._data[:, MARGIN : MARGIN + self._shape[0], MARGIN : MARGIN + self._shape[1]]
        np.log1p(weights, out=inside[2])
        patches = sliding_window_view(self._data, (_PATCH, _PATCH), axis=(1, 2))[:, ::TILE, ::TILE]
        evidence = np.einsum("rcij->rc", patches[2])
        rows, cols = np.nonzero(evidence > self._fitted + np.minimum(_NEWS, self._fitted / 8))
        if len(rows):
            inside[0], inside[1] = np.where(weights > 0, (means - self._prior) / self._scale, 0.0), weights
            mean, std = self._solve(*patches[:2, rows, cols].reshape(2, len(rows), -1))
            self._tiles[0, rows, :, cols] = (self._prior + self._scale * mean).reshape(-1, TILE, TILE)
            self._tiles[1, rows, :, cols] = (self._scale * std).reshape(-1, TILE, TILE)
            self._fitted[rows, cols] = evidence[rows, cols]
        return bool(len(rows))

    def _solve(self, values: Array, weights: Array) -> tuple[Array, Array]:
        """The posterior on each patch's tile: first of the smooth part, then with each cell's own part."""
        features, core, white = self._features, self._features[_CORE], self._white[_CORE]
        precision = weights / (self._variance + weights * self._white)
        covariance = np.linalg.inv((features.T * precision[:, None]) @ features + np.eye(_RANK))
        gains = core @ covariance
        smooth = (gains @ ((precision * values) @ features)[..., None])[..., 0]
        pooled = 1 - white * precision[:, _CORE]  # how far a cell leans on its neighbours
        variance = pooled**2 * np.einsum("tcf,cf->tc", gains, core) + pooled * white
        return pooled * smooth + (1 - pooled) * values[:, _CORE], np.sqrt(np.maximum(variance, 0.0))


@functools.lru_cache(16)
def _features(length: float) -> Array:
    """(patch cells, rank): the kernel's leading eigenvectors, each scaled by the root of its eigenvalue."""
    line = np.arange(_PATCH)
    along = np.exp(-0.5 * ((line[:, None] - line) / length) ** 2)
    values, vectors = np.linalg.eigh(np.kron(along, along))
    features: Array = AMPLITUDE * vectors[:, -_RANK:] * np.sqrt(np.maximum(values[-_RANK:], 0.0))
    return features
