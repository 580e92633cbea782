"""Fields that are drawn anew for each level, as data. Distances are in cells."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from ..core import painting
from ..support import checks
from ..support.arrays import Array, Record, read_only

CELLS_PER_UNIT = 49 / 3  # the paper's 50 points run from -1.5 to 1.5


@dataclasses.dataclass(frozen=True)
class Peaks:
    """A sum of Gaussian kernels (36) with random centres, heights and widths.

    With a `pass_height`, curved ridges of that height at their saddle join the peaks into a tree.
    """

    kind: ClassVar[int] = painting.PEAKS
    shape: tuple[int, int] = (50, 50)
    count: int = 6
    heights: tuple[float, float] = (45.0, 110.0)
    widths: tuple[float, float] = (0.24 * CELLS_PER_UNIT, 0.40 * CELLS_PER_UNIT)
    spacing: float = 1.05 * CELLS_PER_UNIT  # the least distance between two centres
    border: float = 0.15 * CELLS_PER_UNIT  # and from a centre to the edge
    pass_height: float = 0.0
    pass_width: float = 1.5

    def __post_init__(self) -> None:
        side = checks.MAX_SIDE
        checks.store(
            self,
            shape=checks.grid_shape("shape", self.shape),
            count=checks.integer("count", self.count, 1, 4096),
            heights=checks.interval("heights", self.heights, checks.positive),
            widths=checks.interval("widths", self.widths, lambda n, v: checks.within(n, v, 0.1, side)),
            spacing=checks.within("spacing", self.spacing, 0, side),
            border=checks.within("border", self.border, 0, side),
            pass_height=checks.within("pass_height", self.pass_height, 0),
            pass_width=checks.within("pass_width", self.pass_width, 0.5, 16),
        )
        # Oler's bound on how many points, `spacing` apart, a rectangle holds.
        tall, wide = (max(size - 1 - 2 * self.border, 0) for size in self.shape)
        room = 2 / math.sqrt(3) * tall * wide + (tall + wide) * self.spacing
        if (self.count - 1) * self.spacing**2 > room:
            raise ValueError(
                f"{self.count} peaks, {self.spacing:.3g} cells apart, have no room on {self.shape} cells; "
                "lower count or spacing"
            )

    @property
    def value_range(self) -> tuple[float, float]:
        return 0.0, max(self.count * self.heights[1], 2 * self.pass_height)


@dataclasses.dataclass(frozen=True, eq=False)
class Crops:
    """Random crops of a larger array, each rescaled to run from 0 to 100."""

    kind: ClassVar[int] = painting.CROPS
    value_range: ClassVar[tuple[float, float]] = (0.0, painting.TOP)
    source: Array
    shape: tuple[int, int] = (50, 50)

    def __post_init__(self) -> None:
        source, shape = checks.grid("source", self.source), checks.grid_shape("shape", self.shape)
        if np.isnan(source).any():
            raise ValueError("source must have data in every cell, since walls are the same in every level")
        if shape[0] > source.shape[0] or shape[1] > source.shape[1]:
            raise ValueError(f"a crop of {shape} does not fit in a source of {source.shape}")
        checks.store(self, source=source, shape=shape)


@dataclasses.dataclass(frozen=True)
class Moats:
    """A hazard of 100 wherever the field lies within `band`, and 0 elsewhere, so it rings each source.

    Parallel lanes at a random angle cut gates through the rings.
    """

    kind: ClassVar[int] = painting.MOATS
    value_range: ClassVar[tuple[float, float]] = (0.0, painting.TOP)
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


Generator = Peaks | Crops | Moats
GENERATORS = {"peaks": Peaks, "crops": Crops, "moats": Moats}


def as_field(name: str, value: Any) -> Array | Generator:
    """A generator, also from a mapping such as {"generator": "peaks", "count": 4}; or else an array."""
    if isinstance(value, Generator):
        return value
    if not isinstance(value, Mapping):
        return checks.grid(name, value)
    options = dict(value)
    cls = GENERATORS[checks.choice("generator", options.pop("generator", "peaks"), GENERATORS)]
    checks.refuse_unknown_settings(cls, options)
    generator: Generator = cls(**options)
    return generator


def load_brush(brush: Record, field: Array | Generator) -> Array:
    """Fill in the painting kernel's brush for one layer. Returns the canvas that it copies from."""
    if isinstance(field, np.ndarray):
        brush.kind = painting.FIXED
        return read_only(field)
    for name in painting.BRUSH.names or ():
        brush[name] = getattr(field, name, 0)
    return read_only(field.source if isinstance(field, Crops) else np.zeros((1, 1)))
