"""Each cell's source, F*, and one placement that reaches it."""

import math

import numpy as np

from ...support.arrays import Array
from ..belief.cells import safety_layer
from ..jit.compiling import Entry, inline, kernel
from ..jit.lanes import LANES, between, bits_of, load
from ..jit.scalars import copy_items, item, lowest_bit
from ..scoring import is_safe, value_of
from ..state import FIELD, NOBODY, Knowledge, World
from .assignment import assign, no_options, offer
from .sources import label_cells, label_sources


@Entry
def survey(known: Knowledge, world: World, is_new: bool) -> None:
    """Label a field that `is_new`, or a fixed one that no level has used yet, and place the team on it."""
    if is_new or world.summits[0] == 0:
        if known.team.by_source:
            summits = label_sources(world.fields[FIELD], known.team.min_prominence, world.labels)
        else:
            summits = label_cells(world.fields[FIELD], world.labels)
        copy_items(summits, 0, world.summits, 1, len(summits))
        world.summits[0] = len(summits)
    options = _best_options(known, world)
    choices, world.game.best_value = assign(options), 0.0
    for index in range(len(choices)):
        best, option = world.best[index], options[index, choices[index]]
        best.cell, best.label, best.value = NOBODY, NOBODY, 0.0
        if choices[index] != NOBODY:
            best.cell, best.label, best.value = option.cell, option.label, option.gain
        world.game.best_value += best.value


@kernel
def _best_options(known: Knowledge, world: World) -> Array:
    """For each agent, the highest safe cells of the best sources."""
    team, summits, searched_b = known.team, world.summits[1 : 1 + world.summits[0]], math.nan
    options, guard = no_options(len(known.agents)), safety_layer(known) * world.labels.size
    highest, cells = np.empty(len(summits)), np.empty(len(summits), np.int32)
    for index in range(len(known.agents)):
        b, all_safe = known.agents[index].b, True
        for summit in summits:
            all_safe &= summit == NOBODY or is_safe(item(world.fields, guard + summit), b, team.c)
        if not all_safe and b != searched_b:
            _find_highest(world, guard, b, team.c, highest, cells)
            searched_b = b
        for source in range(len(summits)):
            cell = summits[source] if all_safe else cells[source]
            if cell != NOBODY:
                offer(options[index], value_of(item(world.fields, cell), team.background), source, cell)
    return options


@inline
def _find_highest(world: World, guard: int, b: float, c: float, highest: Array, cells: Array) -> None:
    """Fill `cells` with each source's highest cell that has b * g >= c, or NOBODY. g starts at `guard`."""
    size, width = world.labels.size, world.labels.shape[1]
    for source in range(len(cells)):
        highest[source], cells[source] = -math.inf, NOBODY
    for start in range(0, size, LANES):
        labels, values = load(world.labels, start), load(world.fields, start)
        first = max(item(world.labels, start), 0)
        beaten = (labels == first) & (values <= item(highest, first))
        for offset in (1, width):  # cells on a rising slope would each be the highest so far
            other = start + offset if start + offset + LANES <= size else start
            higher = (load(world.labels, other) == labels) & (load(world.fields, other) > values)
            beaten = beaten | (higher & is_safe(load(world.fields, guard + other), b, c))
        safe = is_safe(load(world.fields, guard + start), b, c)
        bits = bits_of(safe & ~beaten & between(0, size - start))
        while bits:
            cell, bits = start + lowest_bit(bits), bits & (bits - 1)
            label, value = np.uint64(item(world.labels, cell)), item(world.fields, cell)
            if value > highest[label]:
                highest[label], cells[label] = value, cell
