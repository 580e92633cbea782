"""The sensor (4), (5): a noisy reading of every cell in a square window."""

import math

from ..support.arrays import Array, Record
from .belief import grid_of, tighten, window_row
from .compiling import inline
from .lanes import LANES, between, load, store
from .randomness import NORMALS_STRIDE, add_noise, normals
from .state import Knowledge, World
from .summaries import learn

USUAL_SIDE = 5


@inline
def sense(known: Knowledge, world: World) -> None:
    """Take the team's readings of every layer, keep them as the latest, and learn from them."""
    side = known.readings.shape[3]
    if side == USUAL_SIDE:  # as a constant, it unrolls every loop below
        _sense(known, world, USUAL_SIDE)
    else:
        _sense(known, world, side)


@inline
def _sense(known: Knowledge, world: World, side: int) -> None:
    """Each pass covers the whole team, so that the processor can overlap one agent's work with the next's."""
    for layer in range(len(known.cells)):
        for index, agent in enumerate(known.agents):
            _copy_window(known, agent, layer, world.fields[layer], known.readings[layer, index], side)
        for index, agent in enumerate(known.agents):
            _add_sensor_noise(world.game[0], agent.noise[layer], known.readings[layer, index], side)
        for index, agent in enumerate(known.agents):
            _learn_window(known, agent, layer, known.readings[layer, index], side)
        for index, agent in enumerate(known.agents):
            _tighten_window(known, agent, layer, known.readings[layer, index], side)


@inline
def _copy_window(known: Knowledge, agent: Record, layer: int, field: Array, window: Array, side: int) -> None:
    """The true values round the agent; NaN off the grid and beyond its own radius."""
    top, left, rim = agent.row - side // 2, agent.col - side // 2, side // 2 - agent.radius
    for first in range(0, side, LANES):
        for down in range(side):
            in_range = between(rim - first, side - rim - first if rim <= down < side - rim else 0)
            start, on_grid = window_row(known, top + down, left + first, LANES)
            store(
                window,
                down * side + first,
                between(0, side - first),
                load(field, start, on_grid & in_range, math.nan),
            )


@inline
def _add_sensor_noise(game: Record, deviation: float, window: Array, side: int) -> None:
    shared = 0.0
    if game.shared_noise > 0:
        shared = deviation * game.shared_noise * normals(game.noise_stream)[0][0]
        game.noise_stream += NORMALS_STRIDE
    game.noise_stream = add_noise(window, side * side, shared, deviation * game.own_noise, game.noise_stream)


@inline
def _learn_window(known: Knowledge, agent: Record, layer: int, window: Array, side: int) -> None:
    """Learn from the readings round an agent, which must be NaN off the grid and at walls."""
    weight = agent.weight[layer]
    top, left = agent.row - side // 2, agent.col - side // 2
    for first in range(0, side, LANES):
        for down in range(side):
            readings = load(window, down * side + first, between(0, side - first), math.nan)
            learn(known, layer, top + down, left + first, readings, weight)


@inline
def _tighten_window(known: Knowledge, agent: Record, layer: int, window: Array, side: int) -> None:
    corner = (agent.row - side // 2) * grid_of(known)[1] + agent.col - side // 2
    for first in range(0, side, LANES):
        for down in range(side):
            readings = load(window, down * side + first, between(0, side - first), math.nan)
            tighten(known, layer, corner + down * grid_of(known)[1] + first, readings == readings)
