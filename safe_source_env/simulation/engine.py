"""A batch of environments. Every interface is a shell round one; a single environment is a batch of one."""

import dataclasses
import math
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from ..core import level
from ..core.compiling import in_python
from ..core.moves import find_actions
from ..core.observation import observation_shape
from ..core.state import FIELD, HAZARD, OBSERVATIONS, SCORES, Knowledge, World, world_of
from ..core.step import BAD_ACTION, UNOBSERVED, advance
from ..support import checks
from ..support.arrays import Array, read_only
from ..support.threads import in_ranges, usable_cores
from ..task.rules import Rules
from ..task.scenario import Scenario
from ..task.seeds import level_seed, training_seeds
from ..team.actions import fill_actions
from ..team.knowledge import allocate_knowledge, each_array
from ..team.view import View, action_count
from . import worlds

Outputs = tuple[Array, Array, Array]  # observations, masks (envs, agents, …) and SCORES (6, envs, agents)

_VALUES_PER_THREAD = 200_000  # observed or sensed; with fewer, waking a thread costs more than it saves
_NO_ACTIONS = np.empty((0, 0), np.int64)
_LEVEL_ERRORS = {
    level.NO_ROOM: "the peaks find no room on the grid; lower their count or spacing",
    level.NO_START: "an agent has no safe cell to start from in any level drawn; check b and c",
    level.UNSAFE_START: "one of the given starts is unsafe in every level drawn",
}


class ResetNeededError(RuntimeError, gymnasium.error.ResetNeeded):
    """No episode is running."""


class Engine:
    """Owns the arrays, checks what goes into the kernels, and calls them.

    With `observed=False` it makes no observations or masks, for policies that read the view.
    """

    def __init__(
        self, scenario: Scenario, num_envs: int, threads: int | None = 1, *, observed: bool = True
    ) -> None:
        self.scenario, self.rules = scenario, worlds.widest_rules(scenario)
        self.num_envs = checks.integer("num_envs", num_envs, 1, checks.MAX_ENVS)
        self.observation_shape = observation_shape(self.rules.observation, scenario.shape)
        self.action_count = action_count(self.rules)
        self.team_shape = (self.num_envs, scenario.num_agents)
        sizes = (math.prod(self.observation_shape), self.action_count) if observed else (0, 0)
        worlds.check_memory(
            scenario, self.rules, self.num_envs, scenario.num_agents * (4 * sizes[0] + sizes[1])
        )

        self._kind = OBSERVATIONS.index(self.rules.observation) if observed else UNOBSERVED
        self._shapes = (
            (*self.team_shape, sizes[0]),
            (*self.team_shape, sizes[1]),
            (len(SCORES), *self.team_shape),
        )
        self.knowledge = allocate_knowledge(self.rules, self.num_envs)
        self.worlds = worlds.allocate_worlds(scenario, self.num_envs)
        self.worlds.game["next_seed"][:, 0] = training_seeds(None, self.num_envs)
        work = math.prod(self.team_shape) * sizes[0] + self.knowledge.readings.size
        wanted = (
            min(usable_cores(), work // _VALUES_PER_THREAD)
            if threads is None
            else checks.integer("threads", threads, 1)
        )
        self._threads = min(max(wanted, 1), self.num_envs)
        self.started = False
        self.ended = 0  # how many episodes have reached their horizon
        self._connect()

    def _connect(self) -> None:
        """Set up what cannot be pickled."""
        self._plan = worlds.plan_levels(self.scenario)
        self._advance: Callable[..., int] = self._first_advance
        self._find_actions: Callable[..., int] | None = None
        self._windows: dict[int, tuple[Knowledge, Rules]] = {}
        self._views: dict[int, weakref.ref[View]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {
            k: v
            for k, v in vars(self).items()
            if k not in ("_plan", "_advance", "_find_actions", "_windows", "_views")
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._connect()

    def _first_advance(self, *args: Any) -> int:
        self._advance = advance.unchecked(*args)
        return self._advance(*args)

    def set_horizon(self, steps: int) -> None:
        self.scenario = self.scenario.replace(max_cycles=steps)
        self.rules = dataclasses.replace(self.rules, horizon=steps)
        self._release_views()
        self._windows.clear()
        self.knowledge.team["horizon"] = steps

    def reset(self, seeds: Sequence[int | None] | None = None, chosen: Array | None = None) -> Outputs:
        """Start new episodes in the `chosen` environments, by default all, and observe every one.

        Without a seed, an environment goes on to the level that follows from its last.
        """
        chosen = np.ones(self.num_envs, bool) if chosen is None else chosen
        if not self.started and not chosen.all():
            raise ResetNeededError("reset all environments once before resetting some of them")
        if seeds is not None:
            if len(seeds) != self.num_envs:
                raise ValueError(f"got {len(seeds)} seeds for {self.num_envs} environments")
            given = {
                env: level_seed(seed) for env, seed in enumerate(seeds) if seed is not None and chosen[env]
            }
            self.worlds.game["next_seed"][list(given), 0] = list(given.values())
        self.draw_levels(chosen)
        return self.advance(_NO_ACTIONS)

    def draw_levels(self, chosen: Array) -> None:
        """Give the chosen environments new levels. The next `advance` takes their first readings."""
        self._release_views()
        self._windows.clear()
        self.started = False
        threads = self._threads if self._plan.generated else 1  # a fixed field's labels are shared
        outcome = max(
            in_ranges(
                level.draw_levels, (self.knowledge, self.worlds, self._plan, chosen), self.num_envs, threads
            )
        )
        if outcome != level.DRAWN:
            raise ValueError(_LEVEL_ERRORS[outcome])
        self.started, self.ended = True, int(self.has_ended().sum())

    def has_ended(self) -> Array:
        """(envs,): which episodes have reached their horizon."""
        team = self.knowledge.team[:, 0]
        ended: Array = team["step"] >= team["horizon"]
        return ended

    def check_actions(self, actions: ArrayLike, shape: tuple[int, ...]) -> Array:
        """A user's actions of this `shape`, as `step` takes them. `step` checks their range."""
        array = checks.whole_numbers("actions", actions)
        if array.shape != shape:
            raise ValueError(f"actions must have shape {shape}, not {array.shape}")
        return (array if array.flags.aligned else array.copy()).reshape(self.team_shape)

    def refuse_out_of_range(self, actions: Array) -> None:
        if (bad := (actions < 0) | (actions >= self.action_count)).any():
            env, agent = np.argwhere(bad)[0]
            where = f" in environment {env}" if self.num_envs > 1 else ""
            raise self.out_of_range(actions[env, agent], f"agent_{agent}{where}")

    def out_of_range(self, action: int, agent: str) -> ValueError:
        return ValueError(
            f"action {action} of {agent} is out of range: actions run from 0 to {self.action_count - 1}"
        )

    def advance(self, actions: Array, scores: Array | None = None) -> Outputs:
        """Step every environment. `actions` must be C-ordered int64 of `team_shape`."""
        if (self.ended or not self.started) and actions is not _NO_ACTIONS:
            self.require_running()
        if self._views:
            self._release_views()
        observation_shape, mask_shape, score_shape = self._shapes
        observations, masks = np.empty(observation_shape, np.float32), np.empty(mask_shape, np.int8)
        if scores is None:
            scores = np.empty(score_shape)
        if self._threads == 1:
            ended = self._advance(
                self.knowledge,
                self.worlds,
                actions,
                self._kind,
                observations,
                masks,
                scores,
                0,
                self.num_envs,
            )
        else:
            args = (self.knowledge, self.worlds, actions, self._kind, observations, masks, scores)
            ended = sum(in_ranges(self._advance, args, self.num_envs, self._threads))
        if ended <= BAD_ACTION:
            self.refuse_out_of_range(actions)
        self.ended = ended
        return observations, masks, scores

    def require_running(self) -> None:
        self.require_started("step()")
        if self.ended:
            raise ResetNeededError("the episode has ended; call reset() before the next step()")

    def require_started(self, call: str) -> None:
        if not self.started:
            raise ResetNeededError(f"call reset() before {call}")

    def view(self, env: int) -> View:
        """One environment's view. It copies nothing unless it is still held at the next step."""
        view = self._views[env]() if env in self._views else None
        if view is None:
            view = View(*(self._windows.get(env) or self._open_window(env)))
            self._views[env] = weakref.ref(view)
        return view

    def _open_window(self, env: int) -> tuple[Knowledge, Rules]:
        """Read-only access to one environment's knowledge, and the rules of its level."""
        self.require_started("view()")
        checks.integer("the environment's index", env, 0, self.num_envs - 1)
        known = each_array(self.knowledge, lambda array: read_only(array[env]))
        variances = known.agents["variance"]
        rules = dataclasses.replace(
            self.rules,
            b=known.agents["b"],
            radii=known.agents["radius"],
            variances=variances[:, FIELD],
            hazard_variances=variances[:, HAZARD] if self.rules.has_hazard else None,
        )
        self._windows[env] = known, rules
        return known, rules

    def _release_views(self) -> None:
        for reference in self._views.values():
            if (view := reference()) is not None:
                view.detach()
        self._views.clear()

    def level(self, env: int, call: str) -> tuple[Knowledge, World]:
        """The live arrays of one environment, truth included."""
        self.require_started(call)
        known, _ = self._windows.get(env) or self._open_window(env)
        return known, in_python(world_of)(self.worlds, env)

    def actions_for(self, env: int, cells: ArrayLike, actions: Array) -> None:
        """Write into `actions`, an int64 array of (agents,), the moves of one team to `cells`."""
        known, _ = self._windows.get(env) or self._open_window(env)
        if self._find_actions is None:
            self._find_actions = find_actions.unchecked(known, np.zeros((1, 2), np.int64), actions)
        fill_actions(known, cells, actions, self._find_actions)
