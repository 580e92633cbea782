"""A batch of several scenarios. Each has an engine, and for one episode a range of the environments."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.randomness import scramble
from ..core.step import BAD_ACTION, Outputs
from ..support import checks
from ..support.arrays import Array, read_only
from ..task.scenario import Scenario
from ..team.view import View
from . import worlds
from .engine import Engine
from .linking import SIZED_FROM
from .stepping import Stepper

_SPARE = 1.25  # an engine's room over its share, so that a slow curriculum seldom needs a new one


class _Part(Engine):
    """An engine that runs only its first environments, into the arrays of a larger batch."""

    def __init__(self, scenario: Scenario, share: float, total: int) -> None:
        super().__init__(scenario, min(math.ceil(_SPARE * share) + 2, checks.MAX_ENVS))
        self._sized = total * scenario.num_agents >= SIZED_FROM
        self._scores = np.empty(self._shapes[2])

    def fits(self, count: int) -> bool:
        return count <= self.num_envs <= 4 * count + 8 and self._next_rules.precision == self.rules.precision

    def draw_for(self, next_seeds: Array, seeded: list[int], noise_seeds: Array | None, threads: int) -> None:
        """A level for each of `next_seeds`, which then go on."""
        count, self._threads = len(next_seeds), min(threads, self.num_envs)
        self.next_seeds[:count] = next_seeds
        noise_seeds = None if noise_seeds is None else np.resize(noise_seeds, self.num_envs)
        try:
            self.draw_levels(np.arange(self.num_envs) < count, seeded, noise_seeds)
        finally:
            next_seeds[:] = self.next_seeds[:count]

    def advance_at(self, start: int, actions: Array, outputs: Outputs, first: int, last: int) -> int:
        """Step a range of the larger batch, in which this engine's environments begin at `start`."""
        observations, masks, scores = outputs
        own = (observations[start:], masks[start:], self._scores)
        ended = self._advance(actions[start:last], own, first - start, last - start)
        scores[:, first:last] = self._scores[:, first - start : last - start]
        return ended


class _Span(NamedTuple):
    part: _Part
    start: int
    stop: int


class _AllViews:
    held = True

    def __init__(self, parts: list[_Part]) -> None:
        self._parts = parts

    def release(self) -> None:
        for part in self._parts:
            if part._views.held:
                part._views.release()


class Mixture(Stepper):
    """All episodes end together. Each reset shares out the environments anew, by `weights`."""

    def __init__(self, scenarios: Sequence[Scenario], num_envs: int, threads: int | None) -> None:
        if not scenarios:
            raise ValueError("a mixture needs at least one scenario")
        super().__init__(worlds.widest_rules(scenarios[0]), num_envs, observed=True)
        self._parts = [_Part(each, self.num_envs / len(scenarios), self.num_envs) for each in scenarios]
        _require_alike(self._parts)
        for part in self._parts:  # any one may come to have them all
            worlds.check_memory(part.scenario, part.rules, self.num_envs, self._output_bytes)
        self._use_threads(threads, max(part.knowledge.readings.size for part in self._parts))
        self.scenario, self._views = scenarios[0], _AllViews(self._parts)
        self._next_seeds = np.zeros(self.num_envs, np.uint64)
        self._spans: list[_Span] = []
        self.indices = self.last_indices = np.empty(0, np.int64)  # each environment's scenario
        self.set_weights([1] * len(scenarios))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for span in self._spans:  # now, or else a step's threads would each link them
            _ = span.part._linked

    @property
    def scenarios(self) -> tuple[Scenario, ...]:
        return tuple(part.scenario for part in self._parts)

    @property
    def next_seeds(self) -> Array:
        return self._next_seeds

    def set_weights(self, weights: Any) -> None:
        if not checks.is_sequence(weights) or len(weights) != len(self._parts):
            raise ValueError(
                f"give a weight for each of the {len(self._parts)} scenarios, not {weights!r:.60}"
            )
        checked = np.array([checks.not_negative("each weight", weight) for weight in weights])
        if not checked.any():
            raise ValueError("at least one weight must be above 0")
        self.weights = read_only(checked / checked.sum())

    def set_horizon(self, steps: int) -> None:
        for part in self._parts:
            part.set_horizon(steps)
        self.scenario = self._parts[0].scenario

    def _draw_levels(self, chosen: Array, seeded: Sequence[int], noise_seeds: Array | None) -> None:
        assert chosen.all()
        edges, self._spans = self._share_out(), []
        for index, (start, stop) in enumerate(itertools.pairwise(edges)):
            if not (part := self._parts[index]).fits(stop - start):
                part = self._parts[index] = _Part(part.scenario, stop - start, self.num_envs)
            if start < stop:
                own = [env - start for env in seeded if start <= env < stop]
                noise = None if noise_seeds is None else noise_seeds[start:stop]
                part.draw_for(self._next_seeds[start:stop], own, noise, self._threads)
                self._spans.append(_Span(part, start, stop))
        indices = np.arange(len(self._parts)).repeat(np.diff(edges))
        self.last_indices, self.indices = self.indices, read_only(indices)

    def _share_out(self) -> list[int]:
        """The edges of the ranges. Each gets its share, rounded up or down at random so as to be fair."""
        chance = int(scramble(~self._next_seeds[:1]).item() >> 40) / 2**24  # type: ignore[arg-type]
        sums = np.cumsum([0.0, *self.weights])
        return [int(edge + chance) for edge in sums / sums[-1] * self.num_envs]

    def _advance(self, actions: Array, outputs: Outputs, first: int, last: int) -> int:
        """The first part checks everyone's actions, also in a range that it has no share of."""
        (part, _, stop), *others = self._spans
        if (ended := part._advance(actions, outputs, first, stop if stop < last else last)) == BAD_ACTION:
            return ended
        for part, start, stop in others:
            if first < stop and start < last:
                own = start if start > first else first, stop if stop < last else last
                ended += part.advance_at(start, actions, outputs, *own)
        return ended

    def has_ended(self) -> Array:
        return np.concatenate([part.has_ended()[: stop - start] for part, start, stop in self._spans])

    def locate(self, env: int, call: str) -> tuple[Engine, int]:
        env = self._checked(env, call)
        return next((part, env - start) for part, start, stop in self._spans if env < stop)

    def view(self, env: int, agent: int | None = None) -> View:
        part, index = self.locate(env, "view()")
        return part.view(index, agent)

    def actions_for(self, env: int, cells: ArrayLike, actions: Array) -> None:
        part, index = self.locate(env, "actions_for()")
        part.actions_for(index, cells, actions)

    def states(self) -> Array:
        self.require_started("state()")
        return np.concatenate([part.states(0, stop - start) for part, start, stop in self._spans])


def _require_alike(parts: list[_Part]) -> None:
    def facts(part: _Part) -> Iterator[tuple[str, Any]]:
        for name in ("num_agents", "max_cycles", "mask_in_observation"):
            yield name, getattr(part.scenario, name)
        yield "action space", part.controls.space()
        yield "observation shape", part.observation_shape

    for index, part in enumerate(parts):
        for (name, first), (_, own) in zip(facts(parts[0]), facts(part), strict=True):
            if own != first:
                raise ValueError(
                    f"the scenarios of a mixture must have one {name}, but the first has {first} and that "
                    f"at index {index} has {own}; a setting that you pass applies to all of them"
                )
