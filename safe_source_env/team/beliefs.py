"""The radio's beliefs, one for each agent, on any network and without a simulator."""

import dataclasses

import numpy as np

from ..core.belief.spreading import spread_windows
from ..core.belief.summaries import summarise
from ..core.jit.compiling import phase
from ..core.links.hearing import drop_silent, hear
from ..core.links.pooling import catch_up
from ..core.motion.retreat import find_refuges
from ..core.state import NOBODY, UNREAD, Knowledge
from ..support.arrays import Array
from ..support.memory import require_memory
from .knowledge import allocate_beliefs, begin_at, belief_layout, size_of
from .parts import parts_of
from .view import Episode, View

_catch_up, _summarise = phase(catch_up), phase(summarise)


@phase
def _hear_each(belief: Knowledge, known: Knowledge, speakers: Array) -> None:
    for speaker in speakers:
        hear(belief, known, speaker)
    drop_silent(belief)


class Beliefs:
    """They are fed from the views of a team that shares one belief, of which each agent uses its own window.

    `heard` says, at [listener, speaker], whose message arrives. Each agent hears itself.
    """

    def __init__(self, view: View) -> None:
        count = view.rules.num_agents
        self._apart = rules = dataclasses.replace(view.rules, radio_range=0.0)
        self._as_shared = dataclasses.replace(view.rules, delta=rules.delta / count)
        require_memory(2 * count * size_of(belief_layout(rules)), f"a belief for each of {count:,} agents")
        self._batch = allocate_beliefs(rules, 2)  # the second team holds the messages while they are read
        self._beliefs, self._episode = [self._batch[agent] for agent in range(count)], Episode()
        for belief in self._beliefs:
            begin_at(belief, rules, view.positions)
            belief.team["step"] = view.step - 1

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._beliefs = [self._batch[agent] for agent in range(self._apart.num_agents)]

    @property
    def dates(self) -> Array:
        """At [holder, origin], the last step from which word of the origin has reached the holder."""
        return self._batch.batch["agents"]["heard"][: len(self._beliefs)]

    def sense(self, view: View, heard: Array) -> None:
        """Take a step's readings, and all that the speakers knew before. The same step again adds nothing."""
        if view.step <= self._batch.team["step"]:
            return
        self.relay(heard)
        kind = parts_of(self._apart).belief
        for belief, speakers in zip(self._beliefs, heard, strict=True):
            while belief.team["step"] < view.step:
                if is_now := belief.team["step"] == view.step - 1:
                    _hear_each(belief, view.knowledge, np.flatnonzero(speakers))
                    kind.learner.windows(belief)
                belief.team["step"] += 1
                if is_now and self._apart.has_slope:
                    spread_windows(belief)
                if kind.age:
                    kind.age(belief)
            _summarise(belief)
            find_refuges(belief)

    def relay(self, heard: Array) -> None:
        """Give each listener what its speakers know, if they have later word of anyone."""
        count, dates = len(self._beliefs), self.dates.copy()
        if (dates == dates[0]).all():
            return
        for array in self._batch.batch.values():
            if len(array) > 1:
                array[count:] = array[:count]
        for listener, speakers in enumerate(heard):
            if (dates[speakers] > dates[listener]).any():
                messages, step = count + np.flatnonzero(speakers), int(self._batch.team["step"])
                _catch_up(self._batch, messages, np.array([listener]), UNREAD, step)
                find_refuges(self._beliefs[listener])

    def view(self, agent: int) -> View:
        """A snapshot of what one agent knows."""
        return View(self._beliefs[agent].copy().frozen(), self._apart, self._episode)

    def planning_view(self, agent: int) -> View:
        """An agent's live belief, as if the team shared it. Its `lower` and `upper` only guide."""
        own = self._beliefs[agent].alone().batch
        team = own["team"].copy()
        team["owner"] = NOBODY
        return View(Knowledge({**own, "team": team}), self._as_shared, self._episode)
