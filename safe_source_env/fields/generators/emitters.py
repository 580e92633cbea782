"""Point sources below the ground, whose rates fall with the square of the distance."""

import dataclasses
import math

import numpy as np

from ...core.jit.compiling import Entry
from ...core.randomness import uniform
from ...support import checks
from ...support.arrays import Array, Record
from .base import Generator
from .peaks import check_room, scatter


@Entry
def _paint(brush: Record, canvas: Array, stream: Array, fields: Array, layer: int, frame: int) -> bool:
    field, (_, height, width) = fields[layer], fields.shape
    centres = np.empty((2, brush.count))
    if not scatter(brush, height, width, stream, centres):
        return False
    field[:] = brush.ambient
    for index in range(brush.count):
        rate = math.exp(uniform(stream, math.log(brush.rates[0]), math.log(brush.rates[1])))
        depth = uniform(stream, brush.depths[0], brush.depths[1])
        for row in range(height):
            down = row - centres[0, index]
            for col in range(width):
                across = col - centres[1, index]
                field[row, col] += rate * depth * depth / (depth * depth + down * down + across * across)
    return True


@dataclasses.dataclass(frozen=True)
class Emitters(Generator, name="emitters", paint=_paint):
    """A source at depth h adds rate * h² / (h² + r²) at distance r, so 1 / `depths[0]` is a `log_slope`."""

    shape: tuple[int, int] = (50, 50)
    count: int = 6
    rates: tuple[float, float] = (30.0, 1500.0)  # right above a source; its logarithm is uniform
    depths: tuple[float, float] = (3.0, 5.0)
    ambient: float = 1.0
    spacing: float = 17.0  # the least distance between two sources
    border: float = 2.5  # and from a source to the edge

    def __post_init__(self) -> None:
        checks.store(
            self,
            rates=checks.interval("rates", self.rates, checks.positive),
            depths=checks.interval(
                "depths", self.depths, lambda n, v: checks.within(n, v, 0.1, checks.MAX_SIDE)
            ),
            ambient=checks.not_negative("ambient", self.ambient),
        )
        check_room(self)

    @property
    def value_range(self) -> tuple[float, float]:
        return self.ambient, self.ambient + self.count * self.rates[1]
