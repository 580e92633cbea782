"""The plan for a field that stays as it was seen."""

from safe_source_env.kernels import FIELD, Array, Entry, Knowledge, agents_of, kernel, safety_layer, team_of
from safe_source_env.team.estimates import evidence_of

from .errands import find_sources, prospects_of, send_explorers, share_out
from .forecast import make_forecast
from .travel import entry_costs
from .trips import Memory, begin_trips, expected_cells, lay_ways, next_cell, plan_is_due

_SETTLED_STEPS = 12  # the fewest between plans once all are home


@Entry
def decide(known: Knowledge, memory: Memory) -> Array:
    if plan_is_due(known, memory, max(_SETTLED_STEPS, team_of(known).step // 10)):
        _plan(known, memory)
    for index, trip in enumerate(memory.trips):
        trip.expected = next_cell(known, memory, index)
    return expected_cells(known, memory)


@kernel
def _plan(known: Knowledge, memory: Memory) -> None:
    constants, field = memory.constants[0], evidence_of(known, FIELD)
    safety = field if safety_layer(known) == FIELD else evidence_of(known, safety_layer(known))
    forecast = make_forecast(known, field, constants)
    for index, agent in enumerate(agents_of(known)):
        lay_ways(known, memory, index, entry_costs(known, agent, safety, forecast, constants))
    labels = find_sources(known, forecast, constants.prominence_factor)
    homes = share_out(known, forecast, labels, memory.ways, constants.home_way_weight, memory.stream)
    prospects = prospects_of(known, forecast, labels, memory.ways, homes, constants)
    send_explorers(known, prospects, memory.goals, constants)
    begin_trips(known, memory, homes)
