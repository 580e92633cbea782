"""The search step (13): assigning agents to distinct cells, or to distinct estimated sources."""

import math

import numpy as np

from safe_source_env.kernels import (
    FIELD,
    NOBODY,
    Array,
    Knowledge,
    Record,
    assign,
    inline,
    kernel,
    no_options,
    offer,
    team_of,
    uniform,
)

from .routes import UNREACHABLE, steps_left

_LEAST_GAIN, _MOST_GAIN = 1e-6, 1e6  # in units of scale; a cell below the background, or unseen, still counts
_TIE_BREAK = 1e-12
_BLOCK = 64  # cells; most blocks hold no candidate, and a count, which vectorises, shows that quickly


@kernel
def match_cells(known: Knowledge, worth: Array, delays: Array, stream: Array) -> Array:
    """Distinct reachable cells of the greatest total `worth`, one an agent or NOBODY."""
    team, options = team_of(known), no_options(len(delays))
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
    team, options, sources = team_of(known), no_options(len(delays)), label_count(labels)
    for index in range(len(delays)):
        best, delay = np.full(sources, NOBODY, np.int32), delays[index]
        for cell in range(len(worth)):
            label = labels[cell]
            if (
                delay[cell] != UNREACHABLE
                and label >= 0
                and (best[label] == NOBODY or worth[cell] > worth[best[label]])
            ):
                best[label] = cell
        for label in range(sources):
            cell = best[label]
            if cell != NOBODY:
                offer(options[index], _gain(team, worth[cell], delay[cell]), label, cell)
    return assigned_cells(options, stream)


@inline
def label_count(labels: Array) -> int:
    """One more than the highest label."""
    count = 0
    for label in labels:
        count = max(count, label + 1)
    return count


@inline
def _gain(team: Record, worth: float, delay: int) -> float:
    """A cell's height (its value over scale), times the share of the steps left that the walk spares."""
    left = steps_left(team)
    height = min(max((worth - team.background) / team.scale[FIELD], _LEAST_GAIN), _MOST_GAIN)
    return float(height * max(left - delay, 1 / (1 + delay)) / left)


@kernel
def assigned_cells(options: Array, stream: Array) -> Array:
    """Each agent's cell in the best assignment of these options, or NOBODY. Ties are broken at random."""
    for own in options:
        for option in own:
            option.gain *= 1 + uniform(stream, 0.0, _TIE_BREAK)
    cells = assign(options)
    for index, choice in enumerate(cells):
        cells[index] = NOBODY if choice == NOBODY else options[index, choice].cell
    return cells
