"""A sensor with Gaussian noise (5), and its bounds (9)."""

import math
from typing import NamedTuple

from ...support.arrays import Array, Record
from ..belief.cells import MEAN, WEIGHT, border_of, strip
from ..jit.compiling import inline, phase
from ..jit.lanes import LANES, Lanes, between, load, multiply_add, repeat, rough_log2, sqrt, store, where
from ..jit.scalars import item
from ..randomness import fill_normals, window_key
from ..state import Knowledge, World
from .windows import USUAL_SIDE, side_of, strip_width, window_start

MIXTURE_WEIGHT = 0.3  # λ, in readings of the noisiest sensor
_LOG2_SLACK = 0.0862  # the most by which rough_log2 falls short


@phase
def read(known: Knowledge, world: World) -> None:
    """Take the team's readings of every layer."""
    if side_of(known) == USUAL_SIDE:
        _read(known, world, USUAL_SIDE)
    else:
        _read(known, world, side_of(known))


@inline
def _read(known: Knowledge, world: World, side: int) -> None:
    """Each pass covers the whole team, so that the processor can overlap one agent's work with the next's."""
    for layer in range(len(known.cells)):
        for index in range(len(known.agents)):
            key = window_key(world.game.noise_seed, known.team.step, index, layer)
            fill_normals(known.readings, window_start(known, layer, index, side), side * side + 1, key)
        for index in range(len(known.agents)):
            _add_truth(known, world, layer, index, side)


@inline
def _add_truth(known: Knowledge, world: World, layer: int, index: int, side: int) -> None:
    """Turn a window's noise into its rows of readings. Going backwards overwrites none that is needed."""
    agent, start, width = (
        item(known.agents, index),
        window_start(known, layer, index, side),
        strip_width(side),
    )
    own, rim = agent.noise[layer] * world.game.own_noise, side // 2 - agent.radius
    shared = agent.noise[layer] * world.game.shared_noise * item(known.readings, start + side * side)
    (_, rows, cols), offset = world.sensed.shape, border_of(known) - side // 2
    corner = (layer * rows + agent.row + offset) * cols + agent.col + offset
    for rows_left in range(side):
        for strips_left in range(width // LANES):
            down, first = side - 1 - rows_left, width - LANES * (1 + strips_left)
            offsets = where(
                between(rim - first, side - rim - first), repeat(shared, known.readings), math.nan
            )
            noise = multiply_add(own, load(known.readings, start + down * side + first), offsets)
            store(
                known.readings,
                start + down * width + first,
                load(world.sensed, corner + down * cols + first) + noise,
            )
    for down in range(rim):
        _blank_row(known, start + down * width, width)
        _blank_row(known, start + (side - 1 - down) * width, width)


@inline
def _blank_row(known: Knowledge, start: int, width: int) -> None:
    for first in range(0, width, LANES):
        store(known.readings, start + first, repeat(math.nan, known.readings))


def set_confidence(team: Array, layer: int, cells: int, delta: float) -> None:
    """The normal-mixture confidence sequence, with a union bound over the cells."""
    team["mixture"][:, layer], team["growth"][:, layer] = MIXTURE_WEIGHT, math.log(2)
    union_bound = 2 * (math.log(cells) - math.log(delta))
    team["evidence"][:, layer] = union_bound + _LOG2_SLACK * math.log(2) - math.log(MIXTURE_WEIGHT)


class Confidence(NamedTuple):
    """What bounds are made from. As a value apart from the team's record, it stays in registers."""

    noise: float
    evidence: float
    growth: float
    mixture: float
    rounding: float
    most_roundings: float


@inline
def confidence_of(team: Record, layer: int) -> Confidence:
    return Confidence(
        team.noise[layer],
        team.evidence[layer],
        team.growth[layer],
        team.mixture[layer],
        team.rounding,
        2 * team.most_readings,
    )


@inline
def half_width(confidence: Confidence, weight: Lanes) -> Lanes:
    """β * std. The logarithm is rounded up, so β is never too small, and on 50 x 50 cells 0.14% too large."""
    mixed = weight + confidence.mixture
    evidence = multiply_add(confidence.growth, rough_log2(mixed), confidence.evidence)
    return sqrt(mixed * evidence) * (confidence.noise / weight)  # the root and the division can overlap


@inline
def rounding_error(confidence: Confidence, mean: Lanes, weight: Lanes) -> Lanes:
    """The most that rounding can have moved a bound. docs/task.md derives it."""
    updates = where(weight < confidence.most_roundings, weight, confidence.most_roundings)
    size = multiply_add(abs(mean), 0.5, 4 * confidence.noise)
    return multiply_add(updates, confidence.rounding, 32 * confidence.rounding) * size


@inline
def bounds(known: Knowledge, confidence: Confidence, place: int) -> tuple[Lanes, Lanes]:
    """The current lower and upper bounds along a strip; infinite or NaN where it is unseen."""
    return interval(confidence, strip(known, MEAN, place), strip(known, WEIGHT, place))


@inline
def interval(confidence: Confidence, mean: Lanes, weight: Lanes) -> tuple[Lanes, Lanes]:
    reach = half_width(confidence, weight) + rounding_error(confidence, mean, weight)
    return mean - reach, mean + reach
