"""Sources that wander, wax and wane."""

import dataclasses
import math

import numpy as np

from ...core.jit.compiling import Entry, inline
from ...core.jit.lanes import LANES, load, repeat, store
from ...core.jit.scalars import copy_items, item
from ...core.randomness import uniform
from ...support import checks
from ...support.arrays import Array, Record
from .peaks import BELL, Peaks, draw_shape, scatter

_TURN = 2 * math.pi


@Entry
def _paint(brush: Record, canvas: Array, stream: Array, fields: Array, layer: int, frame: int) -> bool:
    field, (_, height, width) = fields[layer], fields.shape
    centres, bell = np.empty((2, brush.count)), np.empty(1, BELL)[0]
    if not scatter(brush, height, width, stream, centres):
        return False
    line = np.empty(width + LANES)  # with room for a whole last strip
    downs, acrosses = np.empty((brush.count, height)), np.empty((brush.count, len(line)))
    for index in range(brush.count):
        draw_shape(brush, stream, bell)
        _wander(brush, centres[0, index], centres[1, index], frame, stream, bell)
        _fill_profile(_reflected(bell.row, height), bell.tall, bell.top, downs[index])
        _fill_profile(_reflected(bell.col, width), bell.wide, 1.0, acrosses[index])
    for row in range(height):
        for col in range(0, width, LANES):
            total = repeat(0.0, field)
            for index in range(brush.count):
                total = total + item(downs, index * height + row) * load(acrosses, index * len(line) + col)
            store(line, col, total)
        copy_items(line, 0, field, row * width, width)
    return True


@inline
def _wander(brush: Record, row: float, col: float, frame: int, stream: Array, bell: Record) -> None:
    """A source goes round a circle at a steady speed, either way, while its height swings."""
    radius, bearing = uniform(stream, brush.orbits[0], brush.orbits[1]), uniform(stream, 0.0, _TURN)
    speed = math.copysign(uniform(stream, brush.speeds[0], brush.speeds[1]), uniform(stream, -1.0, 1.0))
    angle = bearing + speed * frame / radius
    bell.row = row + radius * (math.sin(angle) - math.sin(bearing))
    bell.col = col + radius * (math.cos(angle) - math.cos(bearing))
    season = uniform(stream, 0.0, _TURN) + _TURN * frame / uniform(stream, brush.periods[0], brush.periods[1])
    bell.top *= 1 - brush.waning * (1 + math.cos(season)) / 2


@inline
def _reflected(place: float, size: int) -> float:
    """A source turns back at the edges."""
    last = max(size - 1.0, 1e-9)
    return last - abs(place % (2 * last) - last)


@inline
def _fill_profile(centre: float, width: float, top: float, out: Array) -> None:
    """A bell curve. Each value is its neighbour times a ratio that shrinks steadily, which spares an exp."""
    middle, rate = int(centre + 0.5), 1 / (width * width)
    shrink, peak = math.exp(-rate), top * math.exp(-rate * (middle - centre) ** 2 / 2)
    for way in (-1, 1):
        value, ratio, place = peak, math.exp(-rate * (0.5 + way * (middle - centre))), middle
        while 0 <= place < len(out):
            out[place], place = value, place + way
            value, ratio = (value * ratio, ratio * shrink) if value > 1e-30 * top else (0.0, 0.0)


@dataclasses.dataclass(frozen=True)
class MovingPeaks(Peaks, name="moving-peaks", paint=_paint):
    """`Peaks` whose sources each circle, and swing between their height and `1 - waning` times it."""

    speeds: tuple[float, float] = (0.15, 0.3)  # cells a frame
    orbits: tuple[float, float] = (8.0, 20.0)  # the radius of a source's circle
    waning: float = 0.7
    periods: tuple[float, float] = (60.0, 120.0)  # frames from one wane to the next

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pass_height:
            raise ValueError("moving peaks have no passes")
        checks.store(
            self,
            speeds=checks.interval("speeds", self.speeds, checks.not_negative),
            orbits=checks.interval("orbits", self.orbits, checks.positive),
            waning=checks.within("waning", self.waning, 0, 1),
            periods=checks.interval("periods", self.periods, checks.positive),
        )

    @property
    def drift(self) -> float:
        """What the fastest, steepest source does to a cell in one frame."""
        sliding = self.speeds[1] / self.widths[0] * math.exp(-0.5)
        return self.heights[1] * math.hypot(sliding, self.waning * math.pi / self.periods[0])
