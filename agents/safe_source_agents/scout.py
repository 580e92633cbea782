"""A scripted teacher that uses only what the "local" observation holds, so a network can copy it."""

from typing import NamedTuple

import numpy as np

from safe_source_env.kernels import NOBODY, STAY, WALK_ACTIONS, Array, Entry, inline
from safe_source_env.team.observations import CONTRAST, FAR, HIGHEST, RADIUS, SIDE

from . import layout
from .layout import ACROSS, DISTANCE, DOWN, HEIGHT, PEAKS, TEAMMATES, WAYS

_DIAGONAL = 0.8  # above 1 / √2, since a diagonal move covers more ground in its step
_AT_PEAK = 2.5  # cells; nearer than this, an agent climbs
_CONTESTED = 6  # cells; a peak farther than this is left to a nearer teammate
_SEARCHING = 0.4  # a teammate below this height is taken to be looking for a peak


class Scout(NamedTuple):
    """Each agent settles on the best free peak if that is good enough by now, and otherwise explores.

    It is a function of (observations, masks). Heights are values over `scale`, and headings are complex
    numbers, `down + across * 1j`. benchmarks/tune_scout.py found the defaults.
    """

    target_height: float = 0.845  # the height that is good enough at first
    target_decline: float = 1.2  # and how far that falls over an episode
    cell_time_share: float = 0.00324  # the share of an episode that a cell of distance takes
    return_slope_pull: float = 1.75  # on the way to a peak, the pull of higher ground
    return_novelty_pull: float = 0.15  # and that of seldom-read cells, which leads round obstacles
    return_min_progress: float = 0.217  # it waits for a certificate unless a move is this good
    peak_push: float = 0.105  # while exploring, the push of each known peak
    teammate_push: float = 0.246
    push_radius: float = 11.3  # cells at which a push has halved
    unseen_pull: float = 0.0323  # the pull of unexplored regions
    novelty_pull: float = 0.182  # and that of seldom-read cells
    min_progress: float = 0.0291  # it stays unless a move follows this share of the heading
    height_offset: float = 0.0872  # slopes count relative to the agent's height plus this
    half_novel_uncertainty: float = 0.0727  # the uncertainty at which a cell is half as novel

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
            heading = (
                slope
                + scout.novelty_pull * novelty
                + scout.unseen_pull * _unexplored(seen)
                + _push(scout, seen)
            )
            actions[agent] = _follow(heading, scout.min_progress * abs(heading), masks[agent])
        elif FAR * seen[PEAKS[goal, DISTANCE]] < _AT_PEAK:
            actions[agent] = _climb(seen, masks[agent])
        else:
            way = _offset(seen, PEAKS[goal])
            heading = way / abs(way) + scout.return_slope_pull * slope + scout.return_novelty_pull * novelty
            actions[agent] = _follow(heading, scout.return_min_progress, masks[agent])
    return actions


@inline
def _height(shown: float) -> float:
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
                novelty += offset * (uncertainty / (uncertainty + scout.half_novel_uncertainty))
    return slope * (
        1 / (CONTRAST * spread * (_height(seen[layout.OWN_HEIGHT]) + scout.height_offset))
    ), novelty * 0.1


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
            strength = scout.peak_push if index < len(PEAKS) else scout.teammate_push
            push -= offset * (strength / distance / (1 + (distance / scout.push_radius) ** 6))
    return push


@inline
def _peak_to_settle_on(scout: Scout, seen: Array) -> int:
    """The free peak that is worth most after the walk there, or NOBODY if it is not good enough yet."""
    time = seen[layout.TIME]
    goal, best = NOBODY, max(scout.target_height - scout.target_decline * time, 0.0)
    for index in range(len(PEAKS)):
        offset = _offset(seen, PEAKS[index])
        walk = scout.cell_time_share * FAR * seen[PEAKS[index, DISTANCE]]
        worth = _height(seen[PEAKS[index, HEIGHT]]) * (1 - walk / max(1 - time, 1e-3))
        for teammate in TEAMMATES:
            is_nearer = abs(offset - _offset(seen, teammate)) < abs(offset)
            if is_nearer and abs(offset) > _CONTESTED and _height(seen[teammate[HEIGHT]]) < _SEARCHING:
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
