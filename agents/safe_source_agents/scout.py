"""A scripted teacher that uses only what the "local" observation holds, so a network can copy it."""

from typing import NamedTuple

import numpy as np

from safe_source_env.core.compiling import Entry, inline
from safe_source_env.core.moves import STAY, WALK_ACTIONS
from safe_source_env.core.observation import CONTRAST, FAR, HIGHEST, RADIUS, SIDE
from safe_source_env.core.state import NOBODY
from safe_source_env.support.arrays import Array

from . import layout
from .layout import ACROSS, DISTANCE, DOWN, HEIGHT, PEAKS, TEAMMATES, WAYS

_DIAGONAL = 0.8  # above 1 / √2, since a diagonal move covers more ground in its step
_AT_PEAK = 2.5  # cells; nearer than this, an agent climbs
_CONTESTED = 6  # cells; a peak farther than this is left to a nearer teammate
_SEARCHING = 0.4  # a teammate below this level is taken to be looking for a peak


class Scout(NamedTuple):
    """Each agent settles on the best free peak if that is good enough by now, and otherwise explores.

    It is a function of (observations, masks). Levels are values over `scale`, and headings are complex
    numbers, `down + across * 1j`. benchmarks/tune_scout.py found the defaults.
    """

    ambition: float = 0.845  # the level that is good enough at first
    impatience: float = 1.2  # and how far that falls over an episode
    travel: float = 0.00324  # the share of an episode that a cell of distance takes
    return_uphill: float = 1.75  # on the way to a peak, the pull of higher ground
    return_novelty: float = 0.15  # and that of seldom-read cells, which leads round obstacles
    return_patience: float = 0.217  # wait for a certificate unless a move is at least this good
    repulsion: float = 0.105  # while exploring, the push of each known peak
    teammate_repulsion: float = 0.246
    reach: float = 11.3  # cells at which a push has halved
    unseen: float = 0.0323  # the pull of unexplored regions
    novelty: float = 0.182  # and that of seldom-read cells
    patience: float = 0.0291
    lowland: float = 0.0872  # slopes count relative to the agent's level plus this
    familiar: float = 0.0727  # the uncertainty at which a cell is half as novel

    def __call__(self, observations: Array, masks: Array) -> Array:
        if observations.shape[1:] != (layout.SIZE,) or masks.shape != (len(observations), WALK_ACTIONS):
            raise ValueError('the scout needs moves="walk" and observation="local"')
        scout = Scout(*map(float, self))
        return _act(scout, np.array(observations, np.float32, order="C"), np.array(masks, bool, order="C"))


@Entry
def _act(scout: Scout, observations: Array, masks: Array) -> Array:
    actions = np.empty(len(masks), np.int64)
    for agent, seen in enumerate(observations):
        slope, novelty = _survey(scout, seen)
        goal = _peak_to_settle_on(scout, seen)
        if goal == NOBODY:
            heading = slope + scout.novelty * novelty + scout.unseen * _unexplored(seen) + _push(scout, seen)
            actions[agent] = _follow(heading, scout.patience * abs(heading), masks[agent])
        elif FAR * seen[PEAKS[goal, DISTANCE]] < _AT_PEAK:
            actions[agent] = _climb(seen, masks[agent])
        else:
            way = _offset(seen, PEAKS[goal])
            heading = way / abs(way) + scout.return_uphill * slope + scout.return_novelty * novelty
            actions[agent] = _follow(heading, scout.return_patience, masks[agent])
    return actions


@inline
def _level(shown: float) -> float:
    return (shown + 1) * HIGHEST / 2


@inline
def _offset(seen: Array, way: Array) -> complex:
    """In cells, from the agent to a peak or teammate; 0 if there is none."""
    return complex(seen[way[DOWN]] * FAR * seen[way[DISTANCE]], seen[way[ACROSS]] * FAR * seen[way[DISTANCE]])


@inline
def _survey(scout: Scout, seen: Array) -> tuple[complex, complex]:
    """The window's relative slope, and the side on which it has been read least."""
    slope, novelty, spread = 0j, 0j, 1.0
    for row in range(SIDE):
        for col in range(SIDE):
            offset, uncertainty = complex(row - RADIUS, col - RADIUS), seen[layout.UNCERTAINTY[row, col]]
            if uncertainty < 1:
                slope += offset * seen[layout.RISE[row, col]]
                spread += (offset.real**2 + offset.imag**2) / 2
                novelty += offset * (uncertainty / (uncertainty + scout.familiar))
    return slope * (1 / (CONTRAST * spread * (_level(seen[layout.LEVEL]) + scout.lowland))), novelty * 0.1


@inline
def _unexplored(seen: Array) -> complex:
    """Where the unseen regions lie; a near one pulls harder."""
    pull = 0j
    for row in range(SIDE):
        for col in range(SIDE):
            down, across = row - RADIUS, col - RADIUS
            if down or across:
                pull += complex(down, across) * (seen[layout.UNSEEN[row, col]] / (down**2 + across**2) ** 1.5)
    return pull


@inline
def _push(scout: Scout, seen: Array) -> complex:
    """Away from the known peaks and the teammates nearby."""
    push = 0j
    for index in range(len(WAYS)):
        offset = _offset(seen, WAYS[index])
        distance = abs(offset)
        if distance > 0:
            strength = scout.repulsion if index < len(PEAKS) else scout.teammate_repulsion
            push -= offset * (strength / distance / (1 + (distance / scout.reach) ** 6))
    return push


@inline
def _peak_to_settle_on(scout: Scout, seen: Array) -> int:
    """The free peak that is worth most after the walk there, or NOBODY if it is not good enough yet."""
    time = seen[layout.TIME]
    goal, best = NOBODY, max(scout.ambition - scout.impatience * time, 0.0)
    for index in range(len(PEAKS)):
        offset = _offset(seen, PEAKS[index])
        walk = scout.travel * FAR * seen[PEAKS[index, DISTANCE]]
        worth = _level(seen[PEAKS[index, HEIGHT]]) * (1 - walk / max(1 - time, 1e-3))
        for teammate in TEAMMATES:
            is_nearer = abs(offset - _offset(seen, teammate)) < abs(offset)
            if is_nearer and abs(offset) > _CONTESTED and _level(seen[teammate[HEIGHT]]) < _SEARCHING:
                worth /= 2
        if worth > best:
            goal, best = index, worth
    return goal


@inline
def _climb(seen: Array, mask: Array) -> int:
    chosen = STAY
    for action in range(WALK_ACTIONS):
        if mask[action] and seen[layout.RISE_BY_ACTION[action]] > seen[layout.RISE_BY_ACTION[chosen]]:
            chosen = action
    return chosen


@inline
def _follow(heading: complex, staying: float, mask: Array) -> int:
    """The allowed move that best follows the heading, unless `staying` scores more."""
    chosen, best = STAY, staying
    for action in range(WALK_ACTIONS):
        down, across = layout.STEPS[action, 0], layout.STEPS[action, 1]
        progress = (heading.real * down + heading.imag * across) * (_DIAGONAL if down and across else 1.0)
        if mask[action] and action != STAY and progress > best:
            chosen, best = action, progress
    return chosen
