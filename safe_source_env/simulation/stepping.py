"""When a batch may be reset and stepped, and the arrays that a step returns."""

import abc
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from ..core import critic
from ..core.scoring import SCORES
from ..core.step import BAD_ACTION, Outputs
from ..support import checks
from ..support.arrays import Array
from ..support.threads import in_ranges, usable_cores
from ..task.rules import Rules
from ..task.scenario import Scenario
from ..task.seeds import level_seed, training_seeds
from ..team.controls import controls_of
from ..team.parts import parts_of
from ..team.view import View

if TYPE_CHECKING:
    from .engine import Engine

_VALUES_PER_THREAD = 400_000  # observed or sensed; with fewer, waking a thread costs more than it saves
_NO_ACTIONS = np.empty((0, 0), np.int64)
_OBSERVED, _MASK = np.dtype(np.float32), np.dtype(np.int8)
_UNCOUNTED = -1


class ResetNeededError(RuntimeError, gymnasium.error.ResetNeeded):
    """No episode is running."""


class Stepper(abc.ABC):
    """What an interface drives: an `Engine`, or a `Mixture` of them."""

    scenario: Scenario
    _advance: Callable[[Array, Outputs, int, int], int]  # a range of environments; see core/step.py
    _views: Any  # those that are `held` must be let go with `release()` before anything changes

    def __init__(self, rules: Rules, num_envs: int, observed: bool) -> None:
        self.num_envs = checks.integer("num_envs", num_envs, 1, checks.MAX_ENVS)
        self.team_shape, parts = (self.num_envs, rules.num_agents), parts_of(rules)
        self.observation_shape = parts.observer.shape(rules.shape)
        self.action_count = parts.motion.action_count(rules.shape)
        self.state_size = critic.PER_AGENT * rules.num_agents + critic.FOR_TEAM
        self.controls = controls_of(rules, self.num_envs)
        self.check_actions, self.refuse_out_of_range = self.controls.check, self.controls.refuse_out_of_range
        sizes = (math.prod(self.observation_shape), self.action_count) if observed else (0, 0)
        self._shapes = (
            (*self.team_shape, sizes[0]),
            (*self.team_shape, sizes[1]),
            (len(SCORES), *self.team_shape),
        )
        self._output_bytes = rules.num_agents * (_OBSERVED.itemsize * sizes[0] + sizes[1])  # of one team
        self.started = self._seeded = False
        self._ended, self._threads = 0, 1

    def _use_threads(self, threads: int | None, sensed: int) -> None:
        """By default as many as pay, where each environment has `sensed` readings a step."""
        work = math.prod(self._shapes[0]) + self.num_envs * sensed
        useful = min(usable_cores(), max(work // _VALUES_PER_THREAD, 1))
        self._threads = min(
            useful if threads is None else checks.integer("threads", threads, 1), self.num_envs
        )

    def follow(self, seeds: Sequence[int]) -> None:
        """Make each environment's unseeded resets go on from a seed."""
        self.next_seeds[:], self._seeded = seeds, True

    def reset(
        self,
        seeds: Sequence[int | None] | None = None,
        chosen: Array | None = None,
        noise_seeds: Array | None = None,
    ) -> Outputs:
        """Start new episodes in the `chosen` environments, by default all, and observe every one.

        Without a seed, an environment goes on to the level that follows from its last.
        """
        chosen = np.ones(self.num_envs, bool) if chosen is None else chosen
        if not self.started and not chosen.all():
            raise ResetNeededError("reset all environments once before resetting some of them")
        if seeds is not None and len(seeds) != self.num_envs:
            raise ValueError(f"got {len(seeds)} seeds for {self.num_envs} environments")
        given = {
            env: level_seed(seed)
            for env, seed in enumerate(() if seeds is None else seeds)
            if seed is not None and chosen[env]
        }
        if not self._seeded:  # only now, so that copies of a new environment go their own ways
            self.follow(training_seeds(None, self.num_envs))
        self.next_seeds[list(given)] = list(given.values())
        self.draw_levels(chosen, list(given), noise_seeds)
        return self.advance(_NO_ACTIONS)

    def draw_levels(
        self, chosen: Array, seeded: Sequence[int] = (), noise_seeds: Array | None = None
    ) -> None:
        """Give the chosen environments new levels. The next `advance` takes their first readings.

        Those that are `seeded` get the level of their next seed, even with a set of levels.
        """
        self.started = False  # and it stays so, if no level can be drawn
        self._draw_levels(chosen, seeded, noise_seeds)
        self._ended, self.started = _UNCOUNTED, True

    @property
    def ended(self) -> int:
        """How many episodes have reached their horizon."""
        if self._ended == _UNCOUNTED:
            self._ended = int(self.has_ended().sum())
        return self._ended

    def advance(self, actions: Array, scores: Array | None = None) -> Outputs:
        """Step every environment. `actions` must be C-ordered int64 of `team_shape`."""
        if (self._ended or not self.started) and actions is not _NO_ACTIONS:
            self.require_running()
        if self._views.held:
            self._views.release()
        observation_shape, mask_shape, score_shape = self._shapes
        outputs = (
            np.empty(observation_shape, _OBSERVED),
            np.empty(mask_shape, _MASK),
            np.empty(score_shape) if scores is None else scores,
        )
        self._ended = _UNCOUNTED  # Ctrl-C may come between the kernel and the count
        try:
            if self._threads == 1:
                ended = self._advance(actions, outputs, 0, self.num_envs)
            else:
                ended = sum(in_ranges(self._advance, (actions, outputs), self.num_envs, self._threads))
        except ValueError:  # a new frame broke the rules, half way through the step
            self.started = False
            raise
        if ended <= BAD_ACTION:
            self.refuse_out_of_range(actions)
        self._ended = ended
        return outputs

    def require_running(self) -> None:
        self.require_started("step()")
        if self.ended:
            raise ResetNeededError("the episode has ended; call reset() before the next step()")

    def require_started(self, call: str) -> None:
        if not self.started:
            raise ResetNeededError(f"call reset() before {call}")

    def _checked(self, env: int, call: str) -> int:
        self.require_started(call)
        return checks.integer("the environment's index", env, 0, self.num_envs - 1)

    @property
    @abc.abstractmethod
    def next_seeds(self) -> Array:
        """(envs,) uint64, which may be written."""

    @abc.abstractmethod
    def _draw_levels(self, chosen: Array, seeded: Sequence[int], noise_seeds: Array | None) -> None: ...

    @abc.abstractmethod
    def has_ended(self) -> Array:
        """(envs,): which episodes have reached their horizon."""

    @abc.abstractmethod
    def set_horizon(self, steps: int) -> None: ...

    @abc.abstractmethod
    def locate(self, env: int, call: str) -> tuple["Engine", int]:
        """The engine that holds an environment, and its index there."""

    @abc.abstractmethod
    def view(self, env: int, agent: int | None = None) -> View:
        """The view of one environment's team or, under radio, of one of its agents."""

    @abc.abstractmethod
    def actions_for(self, env: int, cells: ArrayLike, actions: Array) -> None:
        """Write into `actions`, an int64 array of (agents,), the moves of one team to `cells`."""

    @abc.abstractmethod
    def states(self) -> Array:
        """(envs, state_size): what a centralised critic sees."""
