"""Observations: finite float32 in [-1, 1], from the team's knowledge alone."""

import math

from ..support.arrays import Array, Record
from .belief import grid_of, may_be_safe, proved_safe, strip, window_row
from .compiling import inline
from .lanes import LANES, Lanes, between, store, where
from .moves import fill_mask
from .regions import REGION_BORDER, block_of, clip
from .state import (
    AT_LEAST,
    FIELD,
    HOLDER,
    LOCAL,
    MAP,
    MEAN,
    NOBODY,
    PEAK_COL,
    PEAK_LEVEL,
    PEAK_ROW,
    WEIGHT,
    Knowledge,
)

RADIUS = 2
SIDE = 2 * RADIUS + 1
CONTRAST = 4.0  # a neighbour a quarter of `scale` higher reads 1
REGION_STRIDE = REGION_BORDER // RADIUS
PEAKS_SHOWN = 3
TEAMMATES_SHOWN = 2
HIGHEST = 1.25  # of `scale`, which peaks may pass
FAR = 40.0  # cells; anything this far away reads 1

# The parts of a flat observation, in order, and their sizes. "window" ends after "own".
PARTS = {
    "window": 3 * SIDE * SIDE,
    "own": 7,
    "regions": 2 * SIDE * SIDE,
    "peaks": 2 + 4 * PEAKS_SHOWN,
    "teammates": 4 * TEAMMATES_SHOWN,
}
_OWN, _REGIONS, _PEAKS, _TEAMMATES, _END = (sum(list(PARTS.values())[: n + 1]) for n in range(len(PARTS)))
CHANNELS = ("value", "uncertainty", "safety", "agent", "teammates", "time")
_CHANNEL_COUNT = len(CHANNELS)


def observation_shape(kind: str, grid: tuple[int, int]) -> tuple[int, ...]:
    return {"local": (_END,), "window": (_REGIONS,), "map": (len(CHANNELS), *grid)}[kind]


@inline
def observe_team(known: Knowledge, kind: int, observations: Array, masks: Array) -> None:
    """Fill each agent's observation, flattened, and its action mask."""
    for index, agent in enumerate(known.agents):
        fill_mask(known, agent, masks[index])
        if kind == MAP:
            _map(known, index, observations[index])
            continue
        _window(known, agent, observations[index])
        _own_state(known, agent, observations[index])
        if kind == LOCAL:
            _regions(known, agent, observations[index])
            _free_peaks(known, index, observations[index])
    if kind == LOCAL:
        for rank in range(len(known.agents)):
            _teammates(known.agents, rank, observations[known.agents[rank].by_row])


@inline
def _clip_lanes(values: Lanes, low: float, high: float) -> Lanes:
    values = where(values > low, values, low)
    return where(values < high, values, high)


@inline
def _uncertainty(weight: Lanes) -> Lanes:
    return 1.0 / (1.0 + weight)


@inline
def _safety(known: Knowledge, agent: Record, start: int, mask: Lanes) -> Lanes:
    """1 if proved safe, 0 if undecided, -1 if proved unsafe, a wall or off the grid."""
    unproved = where(may_be_safe(known, agent, start, mask), 0.0, -1.0)
    return where(proved_safe(known, agent, start, mask), 1.0, unproved)


@inline
def _window(known: Knowledge, agent: Record, out: Array) -> None:
    """Three squares round the agent: each cell's value against the agent's, its uncertainty, its safety."""
    top, left, row_mask = agent.row - RADIUS, agent.col - RADIUS, between(0, SIDE)
    here, gain = known.cells[FIELD, MEAN, agent.row, agent.col], CONTRAST / known.team[0].scale[FIELD]
    for down in range(SIDE):
        start, mask = window_row(known, top + down, left, SIDE)
        weight = strip(known, FIELD, WEIGHT, start, mask)
        rise = _clip_lanes((strip(known, FIELD, MEAN, start, mask) - here) * gain, -1.0, 1.0)
        store(out, down * SIDE, row_mask, where(weight > 0.0, rise, 0.0))
        store(out, (SIDE + down) * SIDE, row_mask, _uncertainty(weight))
        store(out, (2 * SIDE + down) * SIDE, row_mask, _safety(known, agent, start, mask))
    if 0 <= agent.start_row - top < SIDE and 0 <= agent.start_col - left < SIDE:
        out[(2 * SIDE + agent.start_row - top) * SIDE + agent.start_col - left] = 1.0


@inline
def _own_state(known: Knowledge, agent: Record, out: Array) -> None:
    team, (height, width) = known.team[0], grid_of(known)
    guard, threshold, sign = len(known.cells) - 1, team.c / agent.b, math.copysign(1.0, agent.b)
    margin = sign * (known.cells[guard, MEAN, agent.row, agent.col] - threshold)
    origin = team.background if guard == FIELD else 0.0
    out[_OWN] = _level(agent.level)
    out[_OWN + 1] = clip((threshold - origin) / team.scale[guard], -1.0, 1.0)
    out[_OWN + 2] = clip(margin / team.scale[guard], -1.0, 1.0)
    out[_OWN + 3] = sign
    out[_OWN + 4] = (2 * agent.row + 1) / height - 1
    out[_OWN + 5] = (2 * agent.col + 1) / width - 1
    out[_OWN + 6] = min(team.step / team.horizon, 1.0)


@inline
def _level(level: float) -> float:
    """A value over `scale` as it is shown: 0 reads -1, and HIGHEST reads 1."""
    return clip(2 / HIGHEST * level - 1.0, -1.0, 1.0)


@inline
def _regions(known: Knowledge, agent: Record, out: Array) -> None:
    """For each of 5 x 5 regions round the agent: how much is unseen, and how much value was seen."""
    top, left = block_of(agent.row), block_of(agent.col)
    for down in range(SIDE):
        regions = known.regions[top + REGION_STRIDE * down]
        for across in range(SIDE):
            source, place = 2 * (left + REGION_STRIDE * across), _REGIONS + 2 * (down * SIDE + across)
            out[place], out[place + 1] = regions[source], regions[source + 1]


@inline
def _way(agent: Record, row: int, col: int, level: float, out: Array, place: int) -> None:
    """The direction to a peak or teammate, its distance, and its level."""
    down, across = row - agent.row, col - agent.col
    steps = max(abs(down), abs(across))
    per_step = 1 / max(steps, 1)
    out[place], out[place + 1] = down * per_step, across * per_step
    out[place + 2], out[place + 3] = min(steps * (1 / FAR), 1.0), _level(level)


@inline
def _nothing(out: Array, place: int) -> None:
    out[place], out[place + 1], out[place + 2], out[place + 3] = 0.0, 0.0, 1.0, -1.0


@inline
def _free_peaks(known: Knowledge, index: int, out: Array) -> None:
    """Who holds the peak by the agent and how high it is; then the best peaks that no teammate holds."""
    agent, peaks, shown = known.agents[index], known.peaks, 0
    out[_PEAKS], out[_PEAKS + 1] = 0.0, -1.0
    if agent.peak != NOBODY:
        out[_PEAKS] = 1.0 if peaks[HOLDER, agent.peak] == index else -1.0
        out[_PEAKS + 1] = _level(peaks[PEAK_LEVEL, agent.peak])
    for place, level in enumerate(peaks[PEAK_LEVEL]):
        if level <= 0 or shown == PEAKS_SHOWN:
            break
        if peaks[HOLDER, place] == NOBODY or peaks[HOLDER, place] == index:
            row, col = int(peaks[PEAK_ROW, place]), int(peaks[PEAK_COL, place])
            _way(agent, row, col, level, out, _PEAKS + 2 + 4 * shown)
            shown += 1
    for missing in range(shown, PEAKS_SHOWN):
        _nothing(out, _PEAKS + 2 + 4 * missing)


@inline
def _teammates(agents: Array, rank: int, out: Array) -> None:
    """The two nearest teammates of the agent that is `rank`th from the north."""
    agent = agents[agents[rank].by_row]
    nearest = second = none = 1 << 60  # squared distance, then index, in one number
    for direction in range(-1, 2, 2):
        other_rank = rank + direction
        while 0 <= other_rank < len(agents):
            other = agents[other_rank].by_row
            down, across = agents[other].row - agent.row, agents[other].col - agent.col
            if down * down > second >> 16:
                break
            key = (down * down + across * across) << 16 | other
            nearest, second = min(nearest, key), min(second, max(nearest, key))
            other_rank += direction
    for shown in range(TEAMMATES_SHOWN):
        key = second if shown else nearest
        if key == none:
            _nothing(out, _TEAMMATES + 4 * shown)
        else:
            mate = agents[key & 0xFFFF]
            _way(agent, mate.row, mate.col, mate.level, out, _TEAMMATES + 4 * shown)


@inline
def _map(known: Knowledge, index: int, flat: Array) -> None:
    """The CHANNELS, each in [0, 1]. A wall has no value, no uncertainty and no safety."""
    team, agent, (height, width) = known.team[0], known.agents[index], grid_of(known)
    out, gain = flat.reshape(_CHANNEL_COUNT, height, width), 1 / (HIGHEST * team.scale[FIELD])
    for start in range(0, height * width, LANES):
        mask = between(0, height * width - start)
        weight, at_least = (
            strip(known, FIELD, WEIGHT, start, mask),
            strip(known, FIELD, AT_LEAST, start, mask),
        )
        value = _clip_lanes((strip(known, FIELD, MEAN, start, mask) - team.background) * gain, 0.0, 1.0)
        store(out[0], start, mask, where(weight > 0.0, value, 0.0))
        store(out[1], start, mask, where(at_least == at_least, _uncertainty(weight), 0.0))
        store(out[2], start, mask, 0.5 + 0.5 * _safety(known, agent, start, mask))
    out[2, agent.start_row, agent.start_col] = 1.0
    out[3][:], out[4][:], out[5][:] = 0.0, 0.0, min(team.step / team.horizon, 1.0)
    for other, teammate in enumerate(known.agents):
        out[3 if other == index else 4, teammate.row, teammate.col] = 1.0
