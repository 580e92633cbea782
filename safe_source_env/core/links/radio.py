"""A belief for each agent. Those that the radio joins, directly or by relay, are a *group*.

The team's own `Knowledge` then holds the true places and this step's readings, and no map. Agent i of
environment e owns member e * agents + i of `beliefs`.
"""

import numpy as np

from ...support.arrays import Array
from ..belief.summaries import summarise
from ..jit.calls import call
from ..jit.compiling import Entry, inline, phase
from ..jit.scalars import copy_items, item, set_item
from ..lookahead import fetch_belief, fetch_regions
from ..randomness import chance_of, link_key
from ..scoring import report_stranded
from ..state import Knowledge, World
from ..step import Outputs, advance_with
from .hearing import drop_silent, hear
from .pooling import catch_up, pool_bounds


@phase
def advance(
    beliefs: Knowledge,
    knowledge: Knowledge,
    worlds: World,
    actions: Array,
    outputs: Outputs,
    first: int,
    last: int,
) -> int:
    return advance_with(_move, _learn, _observe, beliefs, knowledge, worlds, actions, outputs, first, last)


@Entry
def links_of(known: Knowledge, world: World) -> Array:
    """(agents, agents): above the diagonal, which two are linked."""
    links = np.zeros((len(known.agents), len(known.agents)), np.bool_)
    for other in range(len(links)):
        for one in range(other):
            links[one, other] = _are_linked(known, world, one, other)
    return links


@inline
def _are_linked(known: Knowledge, world: World, one: int, other: int) -> bool:
    """Directly, at the step that the team has reached."""
    team, here, there = known.team, item(known.agents, one), item(known.agents, other)
    down, across = here.row - there.row, here.col - there.col
    if np.sqrt(down * down + across * across) > team.radio_range:
        return False
    key = link_key(world.game.noise_seed, team.step, min(one, other), max(one, other))
    return bool(chance_of(key) >= team.radio_loss)


@inline
def _move(beliefs: Knowledge, known: Knowledge, world: World, actions: Array) -> None:
    """Each agent moves in its own belief, which shields it."""
    base = known.index * len(known.agents)
    call(world.phases.note_places, beliefs[base], world)
    for index in range(len(known.agents)):
        call(world.phases.move, beliefs[base + index], world, actions, index, index + 1)
    call(world.phases.hold_back, beliefs[base], world)
    for index in range(len(known.agents)):
        agent, moved = item(known.agents, index), item(beliefs[base + index].agents, index)
        agent.row, agent.col = moved.row, moved.col
    for index in range(len(known.gliders)):
        copy_items(beliefs[base + index].gliders, index, known.gliders, index, 1)


@inline
def _learn(beliefs: Knowledge, known: Knowledge, world: World) -> None:
    known.team.step += 1
    members, base, start = world.groups, known.index * len(known.agents), 0
    for index in range(len(members)):
        set_item(members, index, base + index)
    while start < len(members):
        stop = _gather(known, world, base, start)
        _learn_together(beliefs, known, world, base, members[start:stop])
        start = stop


@inline
def _gather(known: Knowledge, world: World, base: int, start: int) -> int:
    """Bring the group of the member at `start` to its side, in order. Returns where the group ends."""
    members, searched, stop = world.groups, start, start + 1
    while searched < stop:
        for place in range(stop, len(members)):
            if _are_linked(known, world, item(members, searched) - base, item(members, place) - base):
                found = item(members, place)
                set_item(members, place, item(members, stop))
                set_item(members, stop, found)
                stop += 1
        searched += 1
    for first in range(start + 1, stop):
        member, place = item(members, first), first
        while place > start and item(members, place - 1) > member:
            set_item(members, place, item(members, place - 1))
            place -= 1
        set_item(members, place, member)
    return stop


@inline
def _learn_together(beliefs: Knowledge, known: Knowledge, world: World, base: int, group: Array) -> None:
    step = since = known.team.step
    for member in group:
        belief = beliefs[member]
        if member + 1 < base + len(known.agents) or known.team.has_next:
            fetch_belief(beliefs[member + 1])
        for other in group:
            since = min(since, item(belief.agents, other - base).heard)
            hear(belief, known, other - base)
        drop_silent(belief)
        call(world.phases.learn.address, belief)
        belief.team.step = step
    if since < step - 1:
        catch_up(beliefs, group, group, since, step)
    elif len(group) > 1:
        for member in group:
            pool_bounds(beliefs, group, item(known.agents, member - base))
    for member in group:
        call(world.phases.spread, beliefs[member])
        summarise(beliefs[member])
        call(world.phases.age, beliefs[member])
        call(world.phases.find_refuges, beliefs[member])


@inline
def _observe(beliefs: Knowledge, known: Knowledge, world: World, outputs: Outputs, moved: bool) -> None:
    (observations, masks, scores), count = outputs, len(known.agents)
    for index in range(count):
        belief = beliefs[known.index * count + index]
        if known.team.has_next:
            fetch_regions(belief[belief.index + count], observations, index, index + 1)
        report_stranded(belief, world, scores, index, moved)
        call(world.phases.mask.address, belief, masks[known.index], index, index + 1)
        call(world.phases.observe.address, belief, observations[known.index], index, index + 1)
