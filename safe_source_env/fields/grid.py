"""Where a field's cells lie on a map."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..support import checks
from ..support.arrays import Array

EDGE_DIGITS = 6  # a point within a millionth of a cell from an edge is on it, whatever rounding did


@dataclass(frozen=True, init=False)
class Grid:
    """A north-up lattice of cells, with x growing eastwards and y northwards.

    Attributes:
        origin: The (x, y) of its north-west corner.
        cell_size: A cell's (width, height). One number may be given for both.
        shape: Its (rows, columns).
        crs: The coordinate system, such as "EPSG:32633". It is a label: nothing is reprojected.
    """

    origin: tuple[float, float]
    cell_size: tuple[float, float]
    shape: tuple[int, int]
    crs: str | None

    def __init__(
        self,
        origin: tuple[float, float],
        cell_size: float | tuple[float, float],
        shape: tuple[int, int],
        crs: object = None,
    ) -> None:
        sides = (cell_size, cell_size) if np.ndim(cell_size) == 0 else cell_size
        checks.store(
            self,
            origin=checks.pair("origin", origin, checks.number),
            cell_size=checks.pair("cell_size", sides, checks.positive),
            shape=checks.grid_shape("shape", shape),
            crs=None if crs is None else str(crs),
        )

    def cells(self, xy: ArrayLike) -> Array:
        """The (row, col) that holds each (x, y). A point between two cells is in the southern or eastern."""
        points = _pairs("xy", xy)
        offsets = np.round((points - self.origin) / self._steps, EDGE_DIGITS)[..., ::-1]
        if (outside := ~((offsets >= 0) & (offsets <= self.shape)).all(axis=-1)).any():
            (west, north), (east, south) = self.origin, self.origin + self._steps * self.shape[::-1]
            raise ValueError(
                f"{tuple(points[outside][0].tolist())} is outside the grid, "
                f"where x runs from {west:.10g} to {east:.10g} and y from {south:.10g} to {north:.10g}"
            )
        return np.minimum(offsets, np.subtract(self.shape, 1)).astype(np.int64, order="C")

    def centres(self, cells: ArrayLike) -> Array:
        """The (x, y) at the centre of each (row, col)."""
        indices = checks.whole_numbers("cells", _pairs("cells", cells))
        if (outside := ((indices < 0) | (indices >= self.shape)).any(axis=-1)).any():
            cell = tuple(indices[outside][0].tolist())
            raise ValueError(f"{cell} is outside the {self.shape[0]} x {self.shape[1]} grid")
        centres: Array = self.origin + (indices[..., ::-1] + 0.5) * self._steps
        return centres

    @property
    def _steps(self) -> Array:
        """How x changes from one column to the next, and y from one row to the next."""
        return np.multiply(self.cell_size, (1, -1))


def _pairs(name: str, given: Any) -> Array:
    try:
        pairs: Array = np.ma.asarray(given, dtype=float).filled(np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be pairs of numbers, not {given!r:.80}") from error
    if pairs.shape == (0,):
        return pairs.reshape(0, 2)
    if pairs.shape[-1:] != (2,):
        raise ValueError(f"{name} must be a pair, or pairs shaped (..., 2), not shape {pairs.shape}")
    if not np.isfinite(pairs).all():
        raise ValueError(f"{name} holds a missing or infinite number")
    return pairs
