"""A counter. A reading is Poisson, with the cell's value as its mean. docs/sensors.md derives the bounds."""

import math

import numpy as np

from ...support.arrays import Array
from ..belief.cells import MEAN, WEIGHT, border_of, strip
from ..jit.compiling import inline, phase
from ..jit.lanes import Lanes, multiply_add, packed, sqrt, where
from ..jit.scalars import item, set_item
from ..randomness import STRIDE, natural_log, poisson, scramble, window_key
from ..state import Knowledge, World
from .gaussian import Confidence, rounding_error
from .windows import side_of, window_start

MOST_RATE = 1e9  # float64 draws counts faithfully up to here
_LOG_SLACK = 1e-5  # the most by which natural_log falls short


@phase
def read(known: Knowledge, world: World) -> None:
    """Take the team's counts of every layer."""
    (layers, rows, cols), side, width = world.sensed.shape, side_of(known), known.readings.shape[3]
    for layer in range(layers):
        for index, agent in enumerate(known.agents):
            key = window_key(world.game.noise_seed, known.team.step, index, layer)
            start, offset = window_start(known, layer, index, side), border_of(known) - side // 2
            corner = (layer * rows + agent.row + offset) * cols + agent.col + offset
            for down in range(side):
                for across in range(width):
                    count = math.nan
                    if max(abs(down - side // 2), abs(across - side // 2)) <= agent.radius:
                        rate = item(world.sensed, corner + down * cols + across)
                        count = poisson(rate, scramble(key + np.uint64(down * side + across) * STRIDE))
                    set_item(known.readings, start + down * width + across, count)


def set_confidence(team: Array, layer: int, cells: int, delta: float) -> None:
    """Chernoff's bound, with a union over the cells, the two sides and the number of readings."""
    team["growth"][:, layer] = 1.0
    team["evidence"][:, layer] = 2 * (math.log(2 * cells) - math.log(delta) + _LOG_SLACK)


@inline
def bounds(known: Knowledge, confidence: Confidence, place: int) -> tuple[Lanes, Lanes]:
    """The current lower and upper bounds along a strip; infinite or NaN where it is unseen."""
    return interval(confidence, strip(known, MEAN, place), strip(known, WEIGHT, place))


@inline
def interval(confidence: Confidence, mean: Lanes, weight: Lanes) -> tuple[Lanes, Lanes]:
    """`evidence` is β², as for Gaussian noise, so a fixed β means the same at high rates."""
    n = weight * (weight + 1.0)
    logs = natural_log(packed((n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7])))  # which takes float32
    lower, upper = chernoff(mean, confidence.growth / weight * logs + confidence.evidence / 2 / weight)
    error = 2.0 * rounding_error(confidence, mean, weight)
    return where(weight > 0.0, lower - error, math.nan), where(weight > 0.0, upper + error, math.nan)


@inline
def chernoff(mean: Lanes, surprise: Lanes) -> tuple[Lanes, Lanes]:
    """The rates that n counts with this mean leave open. Each side fails with chance exp(-n * surprise)."""
    spread = 2.0 * mean * surprise
    return mean - sqrt(spread), mean + surprise + sqrt(multiply_add(surprise, surprise, spread))
