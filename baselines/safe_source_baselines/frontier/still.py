"""The plan for a field that stays as it was seen."""

from safe_source_env.kernels import FIELD, Array, Entry, Knowledge, agents_of, kernel, safety_layer, team_of
from safe_source_env.team.estimates import evidence_of

from ..planning.owning import in_touch
from .errands import find_sources, prospects_of, send_explorers
from .forecast import make_forecast
from .silence import allow_for_silent, homes_of, with_lower_hopes
from .travel import entry_costs
from .trips import Memory, begin_trips, expected_cells, lay_ways, lone_constants, next_cell, plan_is_due

_SETTLED_STEPS = 12  # the fewest between plans once all are home


@Entry
def decide(known: Knowledge, memory: Memory) -> Array:
    if plan_is_due(known, memory, max(_SETTLED_STEPS, team_of(known).step // 10)):
        _plan(known, memory, lone_constants(known, memory, 1.0))
    for index, trip in enumerate(memory.trips):
        trip.expected = next_cell(known, memory, index)
    return expected_cells(known, memory)


@kernel
def _plan(known: Knowledge, memory: Memory, tuned: Array) -> None:
    constants, field = tuned[0], evidence_of(known, FIELD)
    safety = field if safety_layer(known) == FIELD else evidence_of(known, safety_layer(known))
    forecast = make_forecast(known, field, constants)
    for index, agent in enumerate(agents_of(known)):
        if in_touch(known, index):
            lay_ways(known, memory, index, entry_costs(known, agent, safety, forecast, constants))
    labels = find_sources(known, forecast, constants.prominence_factor)
    homes = homes_of(known, memory, forecast, labels, constants.home_way_weight)
    hoped = with_lower_hopes(known, forecast, constants.lone_hope)
    prospects = prospects_of(known, hoped, labels, memory.ways, homes, constants)
    allow_for_silent(known, memory, forecast, labels, prospects)
    send_explorers(known, prospects, memory.goals, constants)
    begin_trips(known, memory, homes)
