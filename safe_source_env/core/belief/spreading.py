"""A declared slope carries each bound on g to the cells round it. docs/sensors.md has the rule.

A cell that is read passes its bounds to its neighbours, loosened, and never through a wall. A bound goes on
from there for as long as it could prove a cell safe or unsafe for some agent.
"""

import math

import numpy as np

from ...support.arrays import Array, Record, record
from ..jit.compiling import Entry, inline, kernel
from ..jit.scalars import copy_items, set_item
from ..state import Knowledge
from .cells import AT_LEAST, AT_MOST, grid_of, is_heard, place_of, row_length, safety_layer, span, value_at
from .tiles import note_change

SLACK = 1e-9  # of a slope, so that a field which is exactly as steep survives rounding
_WAVE = record(("row", "i4"), ("col", "i4"), ("bound", "f8"))  # a cell that is still to pass its bound on
_FIRST_ROOM = 256


def set_slope(team: Array, slope: float, log_slope: float) -> None:
    steps = (1 + SLACK) * np.array([1, math.sqrt(2)])
    team["spreads"], team["rise"], team["ratio"] = True, slope * steps, np.exp(log_slope * steps)


@inline
def highest_beside(team: Record, g: float, diagonal: int) -> float:
    """The most that a neighbour can hold, of a cell that holds at most `g`."""
    return float(g * team.ratio[diagonal] + team.rise[diagonal])


@inline
def lowest_beside(team: Record, g: float, diagonal: int) -> float:
    """The least, of one that holds at least `g`."""
    return float((g - team.rise[diagonal]) / team.ratio[diagonal])


@inline
def adjoins(walls: Array, row: int, col: int, down: int, across: int) -> bool:
    """Does the slope bind a cell to this open neighbour? Walls that touch at a corner leave no gap."""
    return down * across == 0 or not (walls[row + down, col] and walls[row, col + across])


@Entry
def spread_windows(known: Knowledge) -> None:
    """From the cells that were read at the step that has just ended."""
    (height, width), count = grid_of(known), 0
    cells = np.empty((len(known.agents) * known.readings.shape[2] ** 2, 2), np.int64)
    for agent in known.agents:
        if is_heard(agent, known.team.step):
            for row in span(agent.row, agent.radius, height):
                for col in span(agent.col, agent.radius, width):
                    cells[count, 0], cells[count, 1], count = row, col, count + 1
    _spread(known, cells[:count])


@Entry
def spread_cells(known: Knowledge, cells: Array) -> None:
    """From any cells, shaped (n, 2)."""
    _spread(known, cells)


@kernel
def _spread(known: Knowledge, cells: Array) -> None:
    waves = np.empty(len(cells) + _FIRST_ROOM, _WAVE)
    for plane, sign in ((AT_LEAST, 1.0), (AT_MOST, -1.0)):
        decisive = math.inf  # a bound matters while sign * bound is at least this
        for agent in known.agents:
            decisive = min(decisive, sign * agent.sign * agent.limit)
        for index in range(len(cells)):
            wave = waves[index]
            wave.row, wave.col = cells[index, 0], cells[index, 1]
            wave.bound = value_at(known, plane, place_of(known, safety_layer(known), wave.row, wave.col))
        head, tail = 0, len(cells)
        while head < tail:
            if tail + 8 > len(waves):
                larger = np.empty(max(len(waves), 2 * (tail - head) + 8), _WAVE)
                copy_items(waves, head, larger, 0, tail - head)
                waves, head, tail = larger, 0, tail - head
            head, tail = _pass_on(known, plane, sign, decisive, waves, head, tail)


@inline
def _pass_on(
    known: Knowledge, plane: int, sign: float, decisive: float, waves: Array, head: int, tail: int
) -> tuple[int, int]:
    """Work through the queue until it is empty or full. Returns its new ends."""
    team = known.team
    while head < tail and tail + 8 <= len(waves):
        wave, head = waves[head], head + 1
        row, col, bound = wave.row, wave.col, wave.bound
        centre = place_of(known, safety_layer(known), row, col)
        is_superseded = sign * value_at(known, plane, centre) > sign * bound >= decisive
        if is_superseded or (team.ratio[0] > 1 and bound <= 0):  # the last has no logarithm
            continue
        straight, diagonal = _loosened(team, bound, sign, 0), _loosened(team, bound, sign, 1)
        for down in range(-1, 2):
            for across in range(-1, 2):
                place, passed = (
                    centre + down * row_length(known) + across,
                    diagonal if down * across else straight,
                )
                if (
                    sign * passed > sign * value_at(known, plane, place)
                    and sign * passed <= sign * value_at(known, AT_LEAST + AT_MOST - plane, place)
                    and adjoins(known.walls, row, col, down, across)
                ):
                    set_item(known.cells, place + plane * known.cells.shape[3], passed)
                    if known.changes.size:
                        note_change(known, row + down, col + across, 0, team.step)
                    if sign * passed >= decisive:
                        later, tail = waves[tail], tail + 1
                        later.row, later.col, later.bound = (
                            row + down,
                            col + across,
                            value_at(known, plane, place),
                        )
    return head, tail


@inline
def _loosened(team: Record, bound: float, sign: float, diagonal: int) -> float:
    passed = lowest_beside(team, bound, diagonal) if sign > 0 else highest_beside(team, bound, diagonal)
    return float(passed - sign * 16 * team.rounding * max(abs(passed), abs(bound)))
