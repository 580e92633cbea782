"""What silent teammates change in a plan: the sources that they hold, the ground left to them, and visits."""

import math

import numpy as np

from safe_source_env.kernels import NOBODY, Array, Knowledge, Record, grid_of, inline, kernel, span, team_of

from ..planning.matching import label_count
from ..planning.owning import in_touch
from ..planning.routes import UNREACHABLE, steps_between
from .contact import distance_between, earshot_of, may_be_at_post, silent_share
from .errands import Prospects, cede, share_out
from .forecast import Forecast
from .territory import is_cut_off, is_own, own_ways
from .trips import Memory

_AT_SUMMIT = 4.0  # cells; a teammate that was sighted further from a summit was only passing


@kernel
def homes_of(known: Knowledge, memory: Memory, forecast: Forecast, labels: Array, way_weight: float) -> Array:
    """Each agent's home. A silent one can have only the source at its post, and is left with no way."""
    if silent_share(known) == 0:
        return share_out(known, forecast, labels, memory.ways, way_weight, memory.stream)
    summits = _summits_of(forecast, labels)
    if is_cut_off(known):
        ways = own_ways(known, memory.start, memory.ways, labels, summits)
        return share_out(known, forecast, labels, ways, way_weight, memory.stream)
    for index, teammate in enumerate(memory.teammates):
        if not in_touch(known, index):
            _clear(memory.ways[index])
            summit = _summit_held(known, teammate, labels, summits)
            if summit != NOBODY:
                memory.ways[index, summit] = 0
    homes = share_out(known, forecast, labels, memory.ways, way_weight, memory.stream)
    for index, teammate in enumerate(memory.teammates):
        if not in_touch(known, index):
            _clear(memory.ways[index])
            teammate.summit = homes[index]
    return homes


@inline
def _clear(way: Array) -> None:
    for cell in range(len(way)):
        way[cell] = UNREACHABLE


@kernel
def _summits_of(forecast: Forecast, labels: Array) -> Array:
    """Each source's highest seen cell, or NOBODY."""
    summits = np.full(label_count(labels), NOBODY)
    for cell, label in enumerate(labels):
        seen = label >= 0 and forecast.spreads[cell] == 0
        if seen and (summits[label] == NOBODY or forecast.heights[cell] > forecast.heights[summits[label]]):
            summits[label] = cell
    return summits


@inline
def _summit_held(known: Knowledge, teammate: Record, labels: Array, summits: Array) -> int:
    if labels[teammate.post] < 0 or not may_be_at_post(teammate):
        return NOBODY
    summit = int(summits[labels[teammate.post]])
    stays = teammate.agreed or distance_between(summit, teammate.post, grid_of(known)[1]) < _AT_SUMMIT
    return summit if stays else NOBODY


@kernel
def with_lower_hopes(known: Knowledge, forecast: Forecast, lone_share: float) -> Forecast:
    """The highest sources are the likeliest to be held already, by someone who is silent."""
    return Forecast(*forecast[:5], forecast.highest * lone_share ** silent_share(known), *forecast[6:])


@kernel
def allow_for_silent(
    known: Knowledge, memory: Memory, forecast: Forecast, labels: Array, prospects: Prospects
) -> None:
    """Move promise from the ground that is left to each silent teammate to where it can be heard."""
    if silent_share(known) == 0:
        return
    if is_cut_off(known):
        for cell in range(len(labels)):
            prospects.promise[cell] *= is_own(known, memory.start, cell)
        return
    team, constants = team_of(known), memory.constants[0]
    ceded, spares = _cede_ground(known, memory, prospects), _summits_of(forecast, labels)
    for home in prospects.homes:
        if home != NOBODY:
            spares[labels[home]] = NOBODY
    for index, teammate in enumerate(memory.teammates):
        if not in_touch(known, index) and teammate.summit != NOBODY and team.step >= teammate.due:
            to_tell = _gain_if_told(known, forecast, spares, teammate.summit, constants)
            worth = constants.learning_weight * ceded[index] + constants.telling_weight * to_tell
            news = 1 - math.exp((teammate.heard - team.step) / constants.news_steps)
            _promise_in_earshot(
                known, prospects.promise, teammate.summit, news * worth * (1 - team.radio_loss)
            )


@kernel
def _cede_ground(known: Knowledge, memory: Memory, prospects: Prospects) -> Array:
    """Returns the promise of the best ground that each teammate went to look at."""
    constants, ceded = memory.constants[0], np.zeros(len(memory.teammates))
    radius = constants.ceded_radius * prospects.length
    for index, teammate in enumerate(memory.teammates):
        if in_touch(known, index):
            continue
        if teammate.errand != NOBODY:
            recency = math.exp((teammate.heard - team_of(known).step) / constants.ceded_steps)
            kept = 1 - constants.errand_share * recency
            ceded[index] = cede(known, prospects.promise, teammate.errand, radius, kept)
        if may_be_at_post(teammate):
            cede(known, prospects.promise, teammate.post, radius, 1 - constants.post_share)
    return ceded


@inline
def _gain_if_told(known: Knowledge, forecast: Forecast, spares: Array, home: int, constants: Record) -> float:
    """The height that a teammate would gain, after the walk, from the best source that nobody holds."""
    gain = 0.0
    for summit in spares:
        if summit != NOBODY:
            walk = constants.home_way_weight * steps_between(home, summit, grid_of(known)[1])
            gain = max(gain, forecast.heights[summit] * (1 - walk / forecast.steps) - forecast.heights[home])
    return gain


@inline
def _promise_in_earshot(known: Knowledge, promise: Array, summit: int, hope: float) -> None:
    (rows, cols), earshot = grid_of(known), earshot_of(known)
    for row in span(summit // cols, int(earshot), rows):
        for col in span(summit % cols, int(earshot), cols):
            if distance_between(row * cols + col, summit, cols) <= earshot:
                promise[row * cols + col] += hope
