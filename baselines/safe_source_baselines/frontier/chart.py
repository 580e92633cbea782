"""What ground that has gone stale may be like by now.

The belief keeps each cell as it was last read, so a source that has moved or waned leaves a ghost behind. A
chart of the field carries each change that is seen over to the stale ground round it.
"""

import math
from typing import NamedTuple

import numpy as np

from safe_source_env.kernels import (
    FIELD,
    NOBODY,
    Array,
    Knowledge,
    Record,
    agents_of,
    biases_of,
    cell_of,
    kernel,
    record,
    team_of,
)
from safe_source_env.team.estimates import Evidence

from ..planning.exploring import clear_window, window_sums
from ..planning.owning import in_touch
from .forecast import Forecast

_REVISION = record(("step", "i8"), ("length", "f8"))


class Chart(NamedTuple):
    values: Array  # flat, in the field's units; NaN where it is unseen
    staleness: Array  # flat: the most height that can have been gained or lost unnoticed
    revised: Array  # (1,) _REVISION: when that last was, and the field's length scale then


def blank_chart(size: int) -> Chart:
    return Chart(np.full(size, math.nan), np.zeros(size), np.zeros(1, _REVISION))


@kernel
def revise(known: Knowledge, chart: Chart, field: Evidence, constants: Record) -> None:
    """Copy the fresh cells from the belief, and shift the stale ones near them by as much as they changed."""
    team, biases, last = team_of(known), biases_of(known, FIELD), chart.revised[0]
    for index, agent in enumerate(agents_of(known)):
        if in_touch(known, index):  # however fast the drift, nothing is fresher than what is being read
            clear_window(known, biases, cell_of(known, agent), agent.radius)
    scale, fresh, changes = team.scale[FIELD], np.zeros(len(biases)), np.zeros(len(biases))
    margin = team.drift[FIELD] / scale  # a bias grows by frames, and staleness by steps
    ages, total, seen, backlog = np.zeros(len(biases)), 0.0, 0, False
    for cell, value in enumerate(chart.values):
        if field.weights[cell] == 0:
            chart.values[cell] = math.nan
            continue
        age = biases[cell] / scale - constants.fresh_staleness
        if team.owner != NOBODY and age > 0 and (math.isnan(value) or age + margin < chart.staleness[cell]):
            ages[cell], backlog = age, True
        if biases[cell] <= constants.fresh_staleness * scale or math.isnan(value) or ages[cell] > 0:
            fresh[cell], changes[cell] = 1.0, 0.0 if math.isnan(value) else field.means[cell] - value
            chart.values[cell], chart.staleness[cell] = field.means[cell], ages[cell]
        total, seen = total + chart.values[cell], seen + 1
    radius = max(round(constants.carry_radius * last.length), 1)
    nearness, carried = _blurred(known, fresh, radius), _blurred(known, changes, radius)
    ages = _blurred(known, ages, radius) if backlog else ages
    ageing = team.drift[FIELD] / scale * (team.step - last.step) / team.frame_steps
    fading, mean = 1 - math.exp(-constants.fading_rate * ageing), total / max(seen, 1)
    for cell, value in enumerate(chart.values):
        if not (fresh[cell] or math.isnan(value)):
            near = max(nearness[cell], 1e-9)
            value += carried[cell] / (near + constants.carry_damping) + fading * (mean - value)
            chart.values[cell] = max(value, team.background)
            chart.staleness[cell] = min(
                chart.staleness[cell] + ageing, (constants.beside_staleness + ages[cell]) / near
            )
    last.step = team.step


@kernel
def _blurred(known: Knowledge, values: Array, radius: int) -> Array:
    """A weighted mean round each cell, whose weights fall to nothing beyond twice the radius."""
    blurred = window_sums(known, window_sums(known, values, radius), radius)
    for cell in range(len(blurred)):
        blurred[cell] /= (2 * radius + 1) ** 4
    return blurred


@kernel
def with_doubt(known: Knowledge, chart: Chart, forecast: Forecast, constants: Record) -> Forecast:
    """A forecast from the chart, with a spread on stale ground, and for as long as a find should last."""
    team, spreads = team_of(known), np.empty(len(forecast.spreads))
    for cell, spread in enumerate(forecast.spreads):
        if chart.staleness[cell] > 0 and not math.isnan(chart.values[cell]):
            share = constants.change_share * (max(forecast.heights[cell], 0.0) + constants.low_ground_height)
            change = share * chart.staleness[cell]
            spread = change / math.hypot(1, change / constants.most_change)
        spreads[cell] = spread
    lasting = constants.lasting_staleness * team.scale[FIELD] / team.drift[FIELD] * team.frame_steps
    steps = int(max(min(forecast.steps, lasting), 1))
    return Forecast(forecast.heights, spreads, *forecast[2:-2], constants.moving_target_share, steps)
