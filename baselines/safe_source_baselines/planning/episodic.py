"""What a policy remembers during an episode, and the checks that a view belongs to that episode.

Kernels check no bounds and run without the GIL, so a memory that met the wrong view could crash the process.
"""

import abc
import dataclasses
import functools
import threading
import weakref
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Generic, TypeVar

import numpy as np

from safe_source_env import Rules, View
from safe_source_env.kernels import (
    Array,
    Entry,
    Knowledge,
    agents_of,
    grid_of,
    is_certified,
    is_open,
    refuge_of,
)

from .escape import ways_out
from .giving_way import GivingWay

Memory = TypeVar("Memory")

_ADVICE = "call the policy's reset() at the start of each episode"
_RESERVE = 1.0  # drifts of margin that an agent which gives way can still get back to


@Entry
def certified_or_refuge(known: Knowledge, chosen: Array) -> Array:
    """The chosen cells, (agents, 2), with its agent's refuge in place of each that is not certified."""
    cells, cols = chosen.copy(), grid_of(known)[1]
    for index, agent in enumerate(agents_of(known)):
        row, col = cells[index, 0], cells[index, 1]
        if not (is_open(known, row, col) and is_certified(known, agent, row * cols + col)):
            cells[index, 0], cells[index, 1] = divmod(refuge_of(known, agent), cols)
    return cells


class _Episode(Generic[Memory]):
    def __init__(self, view: View, memory: Memory, guarded: bool) -> None:
        self.memory, self.task, self.lock = memory, _task_of(view.rules), threading.Lock()
        self.guarded = guarded
        self.giving_way = GivingWay() if view.rules.collisions == "block" else None
        self._first_step = self._last_step = view.step
        self._first_positions, self._first_readings = view.positions, view.readings

    def advance_to(self, view: View) -> None:
        """Refuse a view that cannot be this episode's next. A step may be skipped, or shown again."""
        step = view.step
        if step < self._last_step:
            raise ValueError(
                f"this view is of step {step}, but the last was of step {self._last_step}; {_ADVICE}"
            )
        if step == self._first_step and not self._began_with(view):
            raise ValueError(f"this view is of another episode than the one that began; {_ADVICE}")
        self._last_step = step

    def _began_with(self, view: View) -> bool:
        read = ~np.isnan(self._first_readings)  # a `Belief` has a view before its first readings, too
        same_readings = np.array_equal(view.readings[read], self._first_readings[read])
        return same_readings and np.array_equal(view.positions, self._first_positions)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, lock=threading.Lock())


class Episodic(abc.ABC, Generic[Memory]):
    """A policy that keeps all that changes during an episode in a memory, which `start` makes.

    A memory is filed under `view.episode`, so one policy can play in several environments or threads at once.
    A copy of a view continues the latest episode, as does a copy of the policy.
    Where collisions are blocked, the chosen moves are mended so that agents give way to each other.
    """

    keeps_certified = False  # if so, where certificates expire, a refuge replaces any uncertified choice
    _by_episode: Mapping[object, _Episode[Memory]] = MappingProxyType({})
    _latest: _Episode[Memory] | None = None

    @abc.abstractmethod
    def start(self, view: View, rng: np.random.Generator) -> Memory:
        """A new episode's memory. It must not hold the view, or it would never be freed."""

    @abc.abstractmethod
    def choose(self, view: View, memory: Memory) -> Array:
        """The cell that each agent moves to, shaped (agents, 2). The view fits the memory."""

    def footing(self, view: View, memory: Memory, agent: int) -> Array:
        """(H, W): the cells that an agent may be sent to, so as to give way."""
        return ways_out(view, agent, _RESERVE)

    def reset(self, view: View, rng: np.random.Generator) -> None:
        guarded = self.keeps_certified and view.rules.certificates_expire
        episode = _Episode(view, self.start(view, rng), guarded)
        vars(self).setdefault("_by_episode", weakref.WeakKeyDictionary())[view.episode] = episode
        self._latest = episode

    def act(self, view: View) -> Array:
        episode = self._latest = self._episode_of(view)
        with episode.lock:
            episode.advance_to(view)
            cells = self.choose(view, episode.memory)
            if episode.guarded:
                cells = certified_or_refuge(view.knowledge, cells)
            if episode.giving_way:
                cells = episode.giving_way.mend(
                    view, cells, functools.partial(self.footing, view, episode.memory)
                )
            return cells

    def memory_of(self, view: View | None = None) -> Memory:
        """That of the view's episode, or of the latest."""
        return self._episode_of(view).memory

    def _episode_of(self, view: View | None) -> _Episode[Memory]:
        if view is not None and (episode := self._by_episode.get(view.episode)):
            return episode
        if (latest := self._latest) is None:
            raise RuntimeError(f"no episode has begun; {_ADVICE}")
        if view is not None and (task := _task_of(view.rules)) != latest.task:
            changed = ", ".join(name for name in task if task[name] != latest.task[name])
            raise ValueError(f"this view is of another task (it differs in {changed}); {_ADVICE}")
        return latest

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self).copy()
        state.pop("_by_episode", None)
        return state


def _task_of(rules: Rules) -> dict[str, object]:
    """The rules as plain values, without those that may change during an episode."""
    values = ((field.name, getattr(rules, field.name)) for field in dataclasses.fields(rules))
    return {
        name: value.tobytes() if isinstance(value, np.ndarray) else value
        for name, value in values
        if name not in ("horizon", "background")
    }
