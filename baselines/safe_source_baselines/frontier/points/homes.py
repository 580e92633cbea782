"""Who holds which source."""

import math
from typing import NamedTuple

import numpy as np

from safe_source_env.kernels import (
    FIELD,
    NOBODY,
    Array,
    Knowledge,
    Record,
    grid_of,
    inline,
    is_wall,
    kernel,
    label_cells,
    label_sources,
    team_of,
)

from ...planning.matching import label_count
from ...planning.routes import UNREACHABLE, steps_left
from ..contact import distance_between
from ..forecast import Forecast
from ..silence import homes_of
from ..travel import TICKS
from ..trips import Memory
from .outlook import Outlook, height_of, level_at, level_of, value_of


class Holdings(NamedTuple):
    homes: Array  # (agents,) cells, or NOBODY
    labels: Array  # flat: each cell's source
    holders: Array  # (sources,) agents, or NOBODY
    shares: Array  # flat: the chance that a cell's source is not just the far side of one that is held


@inline
def paying_steps(known: Knowledge, constants: Record) -> int:
    """For how long a find is expected to pay."""
    team = team_of(known)
    lasting = constants.lasting_staleness * team.scale[FIELD] / team.drift[FIELD] * team.frame_steps
    return int(max(min(steps_left(team), lasting), 1))


@kernel
def hold_sources(known: Knowledge, memory: Memory, field: Outlook) -> Holdings:
    """Give each agent a seen cell in a source of its own."""
    constants, size = memory.constants[0], len(field.levels)
    labels, heights, unseen = _sources_of(known, field, constants), np.zeros(size), np.ones(size)
    shares = _split_far_sides(known, memory, field, labels)
    for cell, weight in enumerate(field.weights):
        if weight > 0:
            assured = field.levels[cell] - constants.home_doubt * field.spreads[cell]
            heights[cell], unseen[cell] = shares[cell] * height_of(field, assured), 0.0
    edges, steps = np.empty(0, np.int64), paying_steps(known, constants)
    seen = Forecast(heights, unseen, edges, field.length, field.deviation, 1.0, 0.0, steps)
    for index, trip in enumerate(memory.trips):  # without this, two agents would trade a source to and fro
        held = NOBODY if trip.home == NOBODY else labels[trip.home]
        for cell, way in enumerate(memory.ways[index]):
            turns = (way != UNREACHABLE) & (labels[cell] != held)
            memory.ways[index, cell] = way + turns * int(constants.turning_steps * TICKS)
    homes = homes_of(known, memory, seen, labels, constants.home_way_weight)
    holders = np.full(label_count(labels), NOBODY)
    for index, home in enumerate(homes):
        if home != NOBODY:
            holders[labels[home]] = index
    return Holdings(homes, labels, holders, shares)


@kernel
def _sources_of(known: Knowledge, field: Outlook, constants: Record) -> Array:
    """A map of source labels. Unseen ground has them too, since a ceiling hides the middle of a source."""
    team, (rows, cols) = team_of(known), grid_of(known)
    labels, levels = np.empty((rows, cols), np.int32), np.empty((rows, cols))
    for row in range(rows):
        for col in range(cols):
            levels[row, col] = (
                math.nan if is_wall(known, row * cols + col) else field.levels[row * cols + col]
            )
    if team.by_source:
        summit = max(value_of(field.warp, field.top), team.background + team.scale[FIELD])  # may be hidden
        dip = level_of(field.warp, summit) - level_of(field.warp, summit - team.min_prominence)
        label_sources(levels, max(dip, constants.source_dip * field.deviation), labels)
    else:
        label_cells(levels, labels)
    return labels.reshape(rows * cols)


@kernel
def _split_far_sides(known: Knowledge, memory: Memory, field: Outlook, labels: Array) -> Array:
    """Unsafe ground may hide several sources. Give a new label to its edge, where that is far from a home.

    Returns a map of the chance that such a label is right; 1 elsewhere.
    """
    constants, cols, shares = memory.constants[0], grid_of(known)[1], np.ones(len(labels))
    if not (team_of(known).by_source and field.has_ceiling):
        return shares
    edge = level_at(field, constants.edge_height)
    reach, new = constants.far_side_distance * field.length, label_count(labels)
    for index, trip in enumerate(memory.trips):
        if trip.home != NOBODY and field.levels[trip.home] > edge:
            held = labels[trip.home]
            for cell, level in enumerate(field.levels):
                if labels[cell] == held and level > edge and distance_between(cell, trip.home, cols) > reach:
                    labels[cell], shares[cell] = new + index, constants.far_side_share
    return shares
