"""Random crops of a larger map."""

import dataclasses
import math

from ...core.jit.compiling import inline, phase
from ...core.jit.scalars import copy_items
from ...core.randomness import below
from ...support import checks
from ...support.arrays import Array, Record
from .base import TOP, Generator


@inline
def _copy_crop(canvas: Array, stream: Array, field: Array) -> None:
    height, width = field.shape
    top, left = below(stream, canvas.shape[0] - height + 1), below(stream, canvas.shape[1] - width + 1)
    for row in range(height):
        copy_items(canvas, (top + row) * canvas.shape[1] + left, field, row * width, width)


@phase
def paint_given(brush: Record, canvas: Array, stream: Array, fields: Array, layer: int, frame: int) -> bool:
    """A user's field is its own only crop. A stack's frames lie one under another, and the last holds."""
    height = fields.shape[1]
    top = min(frame * height, len(canvas) - height)
    _copy_crop(canvas[top : top + height], stream, fields[layer])
    return True


@phase
def _paint(brush: Record, canvas: Array, stream: Array, fields: Array, layer: int, frame: int) -> bool:
    _copy_crop(canvas, stream, fields[layer])
    field, low, high = fields[layer], math.inf, -math.inf
    for value in field.flat:
        low, high = value if value < low else low, value if value > high else high
    for row in range(field.shape[0]):
        for col in range(field.shape[1]):
            field[row, col] = TOP * (field[row, col] - low) / (high - low) if high > low else 0.0
    return True


@dataclasses.dataclass(frozen=True, eq=False)
class Crops(Generator, name="crops", paint=_paint):
    """Random crops of a larger array, each rescaled to run from 0 to 100."""

    source: Array
    shape: tuple[int, int] = (50, 50)

    def __post_init__(self) -> None:
        source, shape = checks.grid("source", self.source), checks.grid_shape("shape", self.shape)
        if math.isnan(source.sum()):
            raise ValueError("source must have data in every cell, since walls are the same in every level")
        if shape[0] > source.shape[0] or shape[1] > source.shape[1]:
            raise ValueError(f"a crop of {shape} does not fit in a source of {source.shape}")
        checks.store(self, source=source, shape=shape)

    @property
    def canvas(self) -> Array:
        return self.source
