"""A belief for each agent, fused from relayed cumulative sums (the paper's section 2.2).

An agent keeps a *ledger* for each origin: how often that agent has read each cell, and the sum of those
readings, up to some step. A newer ledger replaces an older one, and only their difference enters the belief.
So a reading counts once however many ways it arrives, and the next message makes up for a lost one.
"""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from safe_source_env import Belief, View
from safe_source_env.core.belief import grid_of, span, strip, tighten, window_row
from safe_source_env.core.compiling import Entry, inline, kernel
from safe_source_env.core.lanes import LANES, between, load
from safe_source_env.core.state import UNREAD, WEIGHT, Knowledge, knowledge_of
from safe_source_env.core.summaries import finish_step, learn
from safe_source_env.support.arrays import Array, read_only, record
from safe_source_env.support.memory import require_memory
from safe_source_env.team.knowledge import each_array, frozen_copy

_HEADER = record(("step", "i8"), ("row", "i8"), ("col", "i8"))  # a ledger's date, and where its origin stood
_SENSORS = -1  # an extra holder: what each agent's own sensor has summed, before the agent shares it
_BYTES_PER_CELL = 20  # of a ledger's layer, and of a planner's maps for one agent


class _Ledgers(NamedTuple):
    headers: Array  # (holders, origins) _HEADER
    changed: Array  # (holders, origins, H) the step at which each row last changed, which spares the others
    counts: Array  # (holders, origins, layers, H, W)
    sums: Array  # (holders, origins, layers, H, W)


class Beliefs:
    """One belief for each agent, at δ / agents, so that all hold together with probability 1 - δ."""

    def __init__(self, view: View) -> None:
        agents, maps = view.rules.num_agents, (1 + view.rules.has_hazard, *view.rules.shape)
        pairs = (agents + 1, agents)
        require_memory(
            _BYTES_PER_CELL * math.prod(pairs + maps),
            f"{agents:,} agents that each keep every teammate's sums",
        )
        self.rules = dataclasses.replace(view.rules, delta=view.rules.delta / agents)
        blank = Belief(self.rules, view.positions).knowledge
        self._known = each_array(blank, lambda array: np.repeat(array[None], agents, axis=0))
        headers = np.zeros(pairs, _HEADER)
        headers["step"], (headers["row"], headers["col"]) = UNREAD, view.positions.T
        self._ledgers = _Ledgers(
            headers,
            np.full((*pairs, maps[1]), UNREAD),
            np.zeros(pairs + maps, np.int32),
            np.zeros(pairs + maps),
        )

    @property
    def dates(self) -> Array:
        """At [holder, origin], the last step whose readings by the origin the holder has."""
        return self._ledgers.headers["step"][:_SENSORS]

    def sense(self, view: View, heard: Array) -> None:
        """Start a step: each agent sums its own window, and the team relays as `heard` says."""
        _sense(view.knowledge, self._known, self._ledgers, heard)

    def relay(self, heard: Array) -> None:
        """Give each listener the newest ledgers of those that it has `heard`, at [listener, speaker]."""
        _relay(self._known, self._ledgers, heard)

    def live_view(self, agent: int) -> View:
        """An agent's belief, with its teammates where it last heard of them. Valid until the next relay."""
        return View(each_array(self._known, lambda array: read_only(array[agent])), self.rules)

    def view(self, agent: int) -> View:
        """A snapshot of the same."""
        return View(frozen_copy(self.live_view(agent).knowledge), self.rules)


@Entry
def _sense(sensors: Knowledge, beliefs: Knowledge, ledgers: _Ledgers, heard: Array) -> None:
    (height, width), step, middle = grid_of(sensors), sensors.team[0].step, sensors.readings.shape[3] // 2
    for origin, agent in enumerate(sensors.agents):
        header = ledgers.headers[_SENSORS, origin]
        if header.step == step:  # the same view again holds no new reading
            continue
        header.step, header.row, header.col = step, agent.row, agent.col
        for row in span(agent.row, agent.radius, height):
            ledgers.changed[_SENSORS, origin, row] = step
            for layer, window in enumerate(sensors.readings[:, origin]):
                for col in span(agent.col, agent.radius, width):
                    reading = window[row - agent.row + middle, col - agent.col + middle]
                    if not math.isnan(reading):
                        ledgers.counts[_SENSORS, origin, layer, row, col] += 1
                        ledgers.sums[_SENSORS, origin, layer, row, col] += reading
    _pass_on(beliefs, ledgers, heard)
    for holder in range(len(heard)):
        known = knowledge_of(beliefs, holder)
        finish_step(known)
        known.team[0].step = step


@kernel
def _pass_on(beliefs: Knowledge, ledgers: _Ledgers, heard: Array) -> None:
    dates = ledgers.headers["step"][:_SENSORS].copy()
    unproved = np.zeros((len(heard), ledgers.changed.shape[2]), np.bool_)  # by holder, the rows with news
    for origin in range(len(heard)):
        for holder in np.argsort(dates[:, origin]):  # oldest first: a copy is read before it is replaced
            speaker = _SENSORS if heard[holder, origin] else _best_informed(dates, heard, holder, origin)
            _take_ledger(knowledge_of(beliefs, holder), ledgers, holder, speaker, origin, unproved[holder])
    # Readings prompt one another, so no bound may rest on a part of those that arrive together.
    for holder in range(len(heard)):
        for row in np.flatnonzero(unproved[holder]):
            _tighten_row(knowledge_of(beliefs, holder), int(row))


_relay = Entry(_pass_on)


@inline
def _best_informed(dates: Array, heard: Array, holder: int, origin: int) -> int:
    best = holder
    for speaker in range(len(heard)):
        if heard[holder, speaker] and dates[speaker, origin] > dates[best, origin]:
            best = speaker
    return best


@inline
def _take_ledger(
    known: Knowledge, ledgers: _Ledgers, holder: int, speaker: int, origin: int, unproved: Array
) -> None:
    """Replace the holder's ledger of an origin by the speaker's, and learn from the difference."""
    (height, width), agent, header = grid_of(known), known.agents[origin], ledgers.headers[speaker, origin]
    for row in range(height):
        if ledgers.changed[speaker, origin, row] <= ledgers.headers[holder, origin].step:
            continue
        ledgers.changed[holder, origin, row], unproved[row] = ledgers.changed[speaker, origin, row], True
        for layer in range(len(known.cells)):
            new, old = (speaker, origin, layer, row), (holder, origin, layer, row)
            new_counts, new_sums = ledgers.counts[new], ledgers.sums[new]
            counts, sums = ledgers.counts[old], ledgers.sums[old]
            for col in range(width):
                added = new_counts[col] - counts[col]
                if added > 0:
                    mean = (load(new_sums, col, between(0, 1), math.nan) - sums[col]) / float(added)
                    learn(known, layer, row, col, mean, added * agent.weight[layer])
                    counts[col], sums[col] = new_counts[col], new_sums[col]
    ledgers.headers[holder, origin] = header
    agent.row, agent.col = header.row, header.col


@inline
def _tighten_row(known: Knowledge, row: int) -> None:
    width = grid_of(known)[1]
    for layer in range(len(known.cells)):
        for left in range(0, width, LANES):
            start, on_grid = window_row(known, row, left, LANES)
            tighten(known, layer, start, strip(known, layer, WEIGHT, start, on_grid) > 0.0)
