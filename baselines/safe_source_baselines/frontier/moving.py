"""The plan for a field or a hazard that moves: follow the source, look again, and keep a way out."""

import math

import numpy as np

from safe_source_env.kernels import (
    FIELD,
    NOBODY,
    Array,
    Entry,
    Knowledge,
    Record,
    agents_of,
    biases_of,
    cell_of,
    inline,
    kernel,
    safety_layer,
    team_of,
)
from safe_source_env.team.estimates import Evidence, evidence_of

from ..planning.owning import in_touch
from ..planning.routes import UNREACHABLE
from .chart import Chart, revise, with_doubt
from .contact import silent_share
from .errands import find_sources, prospects_of, send_explorers
from .forecast import Forecast, make_forecast
from .silence import allow_for_silent, homes_of, with_lower_hopes
from .travel import TICKS, entry_costs, first_width_of
from .trips import Memory, begin_trips, expected_cells, lay_ways, lone_constants, next_cell, plan_is_due
from .wariness import wary_step

_SETTLED_STEPS = 3  # between plans once all are home
_LONE_SETTLED_STEPS = 8  # the same while a teammate is silent, and so makes plans of its own


@Entry
def decide(known: Knowledge, memory: Memory, chart: Chart) -> Array:
    constants = memory.constants[0]
    if plan_is_due(known, memory, _LONE_SETTLED_STEPS if silent_share(known) > 0 else _SETTLED_STEPS):
        _plan(known, memory, chart, lone_constants(known, memory, constants.lone_wait))
    expires = team_of(known).drift[safety_layer(known)] > 0
    for index, trip in enumerate(memory.trips):
        wanted = next_cell(known, memory, index)
        wary = expires and in_touch(known, index)
        trip.expected = wary_step(known, memory, index, wanted) if wary else wanted
    return expected_cells(known, memory)


@kernel
def _plan(known: Knowledge, memory: Memory, chart: Chart, tuned: Array) -> None:
    constants, field = tuned[0], evidence_of(known, FIELD)
    if team_of(known).drift[FIELD] > 0:
        revise(known, chart, field, constants)
        for cell, value in enumerate(chart.values):  # the plan reads the chart in place of the means
            field.means[cell] = 0.0 if math.isnan(value) else value
    charted = make_forecast(known, field, constants)
    chart.revised[0].length = charted.length
    doubted = with_doubt(known, chart, charted, constants)
    for index, agent in enumerate(agents_of(known)):
        if in_touch(known, index):
            safety = _hoped_safety(known, agent, constants)
            lay_ways(known, memory, index, entry_costs(known, agent, safety, doubted, constants))
    labels = find_sources(known, charted, constants.moving_prominence_factor)
    assured = _assured(charted, doubted, constants)
    homes = homes_of(known, memory, assured, labels, constants.move_way_weight)
    hoped = with_lower_hopes(known, _with_flanks(doubted, labels, homes), constants.moving_lone_hope)
    prospects = prospects_of(known, hoped, labels, memory.ways, homes, constants)
    allow_for_silent(known, memory, assured, labels, prospects)
    send_explorers(known, prospects, memory.goals, constants)
    for index, home in enumerate(homes):
        if home != NOBODY and labels[home] == labels[cell_of(known, agents_of(known)[index])]:
            homes[index] = _perch(assured, labels, memory.ways[index], home, constants)
    begin_trips(known, memory, homes)


@kernel
def _hoped_safety(known: Knowledge, agent: Record, constants: Record) -> Evidence:
    """The safety layer, with each weight lowered to that of readings which would bound the cell as well."""
    layer = safety_layer(known)
    safety, first_width = evidence_of(known, layer), first_width_of(known, layer)
    for cell, bias in enumerate(biases_of(known, layer)):
        if bias > 0 and safety.weights[cell] > 0:
            width = 1 / math.sqrt(safety.weights[cell]) + bias / first_width
            safety.weights[cell] = 1 / (width * width)
            safety.means[cell] += math.copysign(constants.hazard_optimism * bias, agent.b)
    return safety


@kernel
def _assured(charted: Forecast, doubted: Forecast, constants: Record) -> Forecast:
    """What homes are chosen by: seen ground, taken to be the lower the more it is in doubt."""
    heights = np.empty(len(charted.heights))
    for cell, height in enumerate(charted.heights):
        heights[cell] = height - constants.home_caution * doubted.spreads[cell]
    return Forecast(heights, charted.spreads, *doubted[2:])


@inline
def _perch(assured: Forecast, labels: Array, way: Array, home: int, constants: Record) -> int:
    """Where to stand on one's own source. Its best cell soon changes, so a near one is better than a far."""
    best, most = home, -math.inf
    for cell, label in enumerate(labels):
        if label == labels[home] and assured.spreads[cell] == 0 and way[cell] != UNREACHABLE:
            worth = assured.heights[cell] - constants.perch_step_cost * way[cell] / TICKS
            if worth > most:
                best, most = cell, worth
    return best


@kernel
def _with_flanks(forecast: Forecast, labels: Array, homes: Array) -> Forecast:
    """The same, with each seen cell of a held source counted as the flank of its holder's home."""
    edges = np.empty(len(labels), np.int64)
    for cell, edge in enumerate(forecast.edges):
        edges[cell] = edge
        for home in homes:
            if edge == cell and home != NOBODY and labels[home] == labels[cell]:
                edges[cell] = home
    return Forecast(forecast.heights, forecast.spreads, edges, *forecast[3:])
