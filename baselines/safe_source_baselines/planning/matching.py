"""The search step (13): assigning agents to distinct cells, or to distinct estimated sources."""

import math

import numpy as np

from safe_source_env.core.assignment import assign, no_options, offer
from safe_source_env.core.compiling import inline, kernel
from safe_source_env.core.randomness import uniform
from safe_source_env.core.state import FIELD, NOBODY, Knowledge
from safe_source_env.support.arrays import Array, Record

from .routes import UNREACHABLE

_LEAST_GAIN, _MOST_GAIN = 1e-6, 1e6  # in units of scale; a cell below the background, or unseen, still counts
_TIE_BREAK = 1e-12
_BLOCK = 64  # cells; most blocks hold no candidate, and a count, which vectorises, shows that quickly


@kernel
def match_cells(known: Knowledge, worth: Array, delays: Array, stream: Array) -> Array:
    """Distinct reachable cells of the greatest total `worth`, one an agent or NOBODY."""
    team, options = known.team[0], no_options(len(delays))
    for index in range(len(delays)):
        own, delay, bar = options[index], delays[index], -math.inf
        for first in range(0, len(worth), _BLOCK):
            last = min(first + _BLOCK, len(worth))
            if not _count_above(worth[first:last], delay[first:last], bar):
                continue
            for cell in range(first, last):
                if worth[cell] > bar and delay[cell] != UNREACHABLE:
                    offer(own, _gain(team, worth[cell], delay[cell]), cell, cell)
                    if own[0].gain > _LEAST_GAIN:
                        bar = team.background + own[0].gain * team.scale[FIELD]
    return assigned_cells(options, stream)


@inline
def _count_above(worth: Array, delays: Array, bar: float) -> int:
    count = 0
    for cell in range(len(worth)):
        count += (worth[cell] > bar) & (delays[cell] != UNREACHABLE)
    return count


@kernel
def match_sources(known: Knowledge, worth: Array, labels: Array, delays: Array, stream: Array) -> Array:
    """The best reachable cells of distinct sources, of the greatest total `worth`; one an agent or NOBODY."""
    team, options = known.team[0], no_options(len(delays))
    best = np.empty(labels.max() + 1, np.int64)
    for index in range(len(delays)):
        best[:], delay = NOBODY, delays[index]
        for cell in range(len(worth)):
            label = labels[cell]
            if (
                delay[cell] != UNREACHABLE
                and label >= 0
                and (best[label] == NOBODY or worth[cell] > worth[best[label]])
            ):
                best[label] = cell
        for label, cell in enumerate(best):
            if cell != NOBODY:
                offer(options[index], _gain(team, worth[cell], delay[cell]), label, cell)
    return assigned_cells(options, stream)


@inline
def _gain(team: Record, worth: float, delay: int) -> float:
    """A cell's value over scale, for the part of the episode that is left after the walk there."""
    left = max(team.horizon - team.step, 1)
    value = min(max((worth - team.background) / team.scale[FIELD], _LEAST_GAIN), _MOST_GAIN)
    return float(value * max(left - delay, 1 / (1 + delay)) / left)


@kernel
def assigned_cells(options: Array, stream: Array) -> Array:
    for own in options:
        for option in own:
            option.gain *= 1 + uniform(stream, 0.0, _TIE_BREAK)
    cells = assign(options)
    for index, choice in enumerate(cells):
        cells[index] = NOBODY if choice == NOBODY else options[index, choice].cell
    return cells
