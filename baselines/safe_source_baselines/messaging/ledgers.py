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
from safe_source_env.kernels import READING, Array, Entry, inline, kernel, record
from safe_source_env.support.memory import require_memory

_HEADER = record(("step", "i8"), ("position", "i8", (2,)))  # a ledger's date, and where its origin stood
_NEVER = -1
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
        self._beliefs = [Belief(self.rules, view.positions) for _ in range(agents)]
        self._weights = np.array([variances.max() / variances for variances, _ in self.rules.layers])
        self._step = view.step
        headers = np.zeros(pairs, _HEADER)
        headers["step"], headers["position"] = _NEVER, view.positions
        self._ledgers = _Ledgers(
            headers,
            np.full((*pairs, maps[1]), _NEVER),
            np.zeros(pairs + maps, np.int32),
            np.zeros(pairs + maps),
        )

    @property
    def dates(self) -> Array:
        """At [holder, origin], the last step whose readings by the origin the holder has."""
        return self._ledgers.headers["step"][:_SENSORS]

    def sense(self, view: View, heard: Array) -> None:
        """Start a step: each agent sums its own window, and the team relays as `heard` says."""
        windows = [view.readings, view.hazard.readings] if view.hazard else [view.readings]
        _sum_windows(self._ledgers, view.step, view.positions, np.array(windows))
        self._step = view.step
        self.relay(heard)

    def relay(self, heard: Array) -> None:
        """Give each listener the newest ledgers of those that it has `heard`, at [listener, speaker]."""
        news, counts = _pass_on(self._ledgers, self._weights, heard)
        for holder, belief in enumerate(self._beliefs):
            belief.learn(news[holder, : counts[holder]], len(counts))
            belief.stand_at(self._ledgers.headers["position"][holder], self._step)

    def live_view(self, agent: int) -> View:
        """An agent's belief, with its teammates where it last heard of them. Valid until the next relay."""
        return self._beliefs[agent].live_view()

    def view(self, agent: int) -> View:
        """A snapshot of the same."""
        return self._beliefs[agent].view()


@Entry
def _sum_windows(ledgers: _Ledgers, step: int, positions: Array, windows: Array) -> None:
    layers, agents, side, _ = windows.shape
    for origin in range(agents):
        header = ledgers.headers[_SENSORS, origin]
        if header.step == step:  # the same view again holds no new reading
            continue
        header.step, header.position[0], header.position[1] = step, positions[origin, 0], positions[origin, 1]
        for layer, down, across in np.ndindex(layers, side, side):
            reading = windows[layer, origin, down, across]
            row, col = positions[origin, 0] + down - side // 2, positions[origin, 1] + across - side // 2
            if not math.isnan(reading):
                ledgers.changed[_SENSORS, origin, row] = step
                ledgers.counts[_SENSORS, origin, layer, row, col] += 1
                ledgers.sums[_SENSORS, origin, layer, row, col] += reading


@Entry
def _pass_on(ledgers: _Ledgers, weights: Array, heard: Array) -> tuple[Array, Array]:
    """For each holder, the READINGs that are new to it, and how many there are."""
    dates, counts = ledgers.headers["step"][:_SENSORS].copy(), np.zeros(len(heard), np.int64)
    news = np.empty((len(heard), _most_news(ledgers, dates)), READING)
    for origin in range(len(heard)):
        for holder in _oldest_first(dates[:, origin]):  # so a copy is read before it is replaced
            speaker = _SENSORS if heard[holder, origin] else _best_informed(dates, heard, holder, origin)
            counts[holder] += _take_ledger(
                ledgers, holder, speaker, origin, weights, news[holder, counts[holder] :]
            )
    return news, counts


@kernel
def _oldest_first(dates: Array) -> Array:
    order = np.empty(len(dates), np.int64)
    for holder in range(len(dates)):
        place = holder
        while place > 0 and dates[order[place - 1]] > dates[holder]:
            order[place], place = order[place - 1], place - 1
        order[place] = holder
    return order


@inline
def _most_news(ledgers: _Ledgers, dates: Array) -> int:
    """The cells of all rows that have changed since the oldest copy of their ledger."""
    rows = 0
    for origin in range(len(dates)):
        oldest = dates[0, origin]
        for date in dates[:, origin]:
            oldest = min(oldest, date)
        for changed in ledgers.changed[_SENSORS, origin]:
            rows += changed > oldest
    return int(rows * ledgers.counts.shape[2] * ledgers.counts.shape[4])


@inline
def _best_informed(dates: Array, heard: Array, holder: int, origin: int) -> int:
    best = holder
    for speaker in range(len(heard)):
        if heard[holder, speaker] and dates[speaker, origin] > dates[best, origin]:
            best = speaker
    return best


@inline
def _take_ledger(
    ledgers: _Ledgers, holder: int, speaker: int, origin: int, weights: Array, news: Array
) -> int:
    """Replace the holder's ledger of an origin by the speaker's. Lists the difference; returns its size."""
    (layers, height, width), count = ledgers.counts.shape[2:], 0
    for row in range(height):
        if ledgers.changed[speaker, origin, row] <= ledgers.headers[holder, origin].step:
            continue
        ledgers.changed[holder, origin, row] = ledgers.changed[speaker, origin, row]
        for layer in range(layers):
            new, old = (speaker, origin, layer, row), (holder, origin, layer, row)
            new_counts, new_sums = ledgers.counts[new], ledgers.sums[new]
            counts, sums = ledgers.counts[old], ledgers.sums[old]
            for col in range(width):
                added = new_counts[col] - counts[col]
                if added > 0:
                    reading, count = news[count], count + 1
                    reading.layer, reading.agent, reading.row, reading.col = layer, origin, row, col
                    reading.value, reading.weight = (
                        (new_sums[col] - sums[col]) / added,
                        added * weights[layer, origin],
                    )
                    counts[col], sums[col] = new_counts[col], new_sums[col]
    ledgers.headers[holder, origin] = ledgers.headers[speaker, origin]
    return count
