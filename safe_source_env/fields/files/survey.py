"""What every reader returns: a field, and the ground that it covers."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..grid import Grid

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

ROUNDING = 0.1  # how far, in cells, a rounded coordinate may lie from its grid line


class Footprint(NamedTuple):
    """A rectangle of ground, which stays the same however finely it is divided."""

    west: float
    north: float
    width: float
    height: float
    crs: str | None = None

    @classmethod
    def around(cls, x: Floats, y: Floats, shape: tuple[int, int], crs: str | None = None) -> Self:
        """That of a grid whose outermost cells are centred on the least and greatest `x` and `y`."""
        counts, spans = np.array(shape[::-1]), np.array([np.ptp(x), np.ptp(y)])
        steps = spans / np.maximum(counts - 1, 1)
        steps[steps == 0] = steps.max()  # a lone row or column is taken to have square cells
        margins = (counts * steps - spans) / 2
        width, height = counts * steps
        return cls(x.min() - margins[0], y.max() + margins[1], width, height, crs)

    def divided(self, shape: tuple[int, int]) -> Grid:
        return Grid((self.west, self.north), (self.width / shape[1], self.height / shape[0]), shape, self.crs)


class Survey(NamedTuple):
    values: Floats  # north up; a stack of frames if all times were asked for
    footprint: Footprint | None  # None where the file has no coordinates
