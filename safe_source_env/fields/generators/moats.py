"""A hazard that rings each source."""

import dataclasses
import math

from ...core.jit.compiling import phase
from ...core.randomness import uniform
from ...core.state import FIELD
from ...support import checks
from ...support.arrays import Array, Record
from .base import TOP, Generator


@phase
def _paint(brush: Record, canvas: Array, stream: Array, fields: Array, layer: int, frame: int) -> bool:
    angle, shift = uniform(stream, 0.0, math.pi), uniform(stream, 0.0, brush.gate_spacing)
    down, across = math.sin(angle), math.cos(angle)
    for row in range(fields.shape[1]):
        for col in range(fields.shape[2]):
            in_band = brush.band[0] <= fields[FIELD, row, col] <= brush.band[1]
            closed = in_band and (row * down + col * across + shift) % brush.gate_spacing >= brush.gate_width
            fields[layer, row, col] = TOP if closed else 0.0
    return True


@dataclasses.dataclass(frozen=True)
class Moats(Generator, name="moats", paint=_paint):
    """A hazard of 100 wherever the field lies within `band`, and 0 elsewhere, so it rings each source.

    Parallel lanes at a random angle cut gates through the rings.
    """

    band: tuple[float, float] = (25.0, 38.0)
    gate_width: float = 3.0
    gate_spacing: float = 20.0

    def __post_init__(self) -> None:
        checks.store(
            self,
            band=checks.interval("band", self.band),
            gate_width=checks.positive("gate_width", self.gate_width),
            gate_spacing=checks.positive("gate_spacing", self.gate_spacing),
        )
