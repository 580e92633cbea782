"""A batch of environments. Every interface is a shell round one; a single environment is a batch of one."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from ..core import critic
from ..core.jit.compiling import unchecked
from ..core.levels import declarations, drawing
from ..core.levels.walls import show_walls
from ..core.links.radio import links_of
from ..core.scoring import SCORES
from ..core.state import Knowledge, World
from ..core.step import BAD_ACTION, Outputs
from ..support import checks
from ..support.arrays import Array
from ..support.threads import in_ranges, usable_cores
from ..task.rules import Rules
from ..task.scenario import Scenario
from ..task.seeds import level_seed, training_seeds
from ..team.actions import fill_actions
from ..team.controls import controls_of
from ..team.knowledge import allocate_beliefs, allocate_roster, beliefs_per_team
from ..team.parts import parts_of
from ..team.view import View
from . import worlds
from .linking import SIZED_FROM, Linked, link
from .seeding import LevelSet, change_noise
from .supply import Supply, with_own_walls
from .views import Views

__all__ = ["Engine", "Outputs", "ResetNeededError"]

_VALUES_PER_THREAD = 400_000  # observed or sensed; with fewer, waking a thread costs more than it saves
_NO_ACTIONS = np.empty((0, 0), np.int64)
_OBSERVED, _MASK = np.dtype(np.float32), np.dtype(np.int8)
_UNCOUNTED = -1
_LEVEL_ERRORS = {
    drawing.NO_ROOM: "the peaks find no room on the grid; lower their count or spacing",
    drawing.NO_START: "an agent has no safe, free cell to start from in any level drawn; check b and c",
    drawing.UNSAFE_START: "one of the given starts is unsafe in every level drawn",
    drawing.BREAKS_RULES: declarations.BROKEN,
}


class ResetNeededError(RuntimeError, gymnasium.error.ResetNeeded):
    """No episode is running."""


class Engine:
    """Owns the arrays, checks what goes into the kernels, and calls them.

    With `observed=False` it makes no observations or masks, for policies that read the view. One that
    `trains` will run for long, and so is worth more compiling.
    """

    def __init__(
        self,
        scenario: Scenario,
        num_envs: int,
        threads: int | None = 1,
        *,
        observed: bool = True,
        trains: bool = False,
    ) -> None:
        self.scenario, self.rules, self._observed = scenario, worlds.widest_rules(scenario), observed
        self._trains = trains
        self.num_envs = checks.integer("num_envs", num_envs, 1, checks.MAX_ENVS)
        self.team_shape, parts = (self.num_envs, scenario.num_agents), parts_of(self.rules)
        self.observation_shape = parts.observer.shape(scenario.shape)
        self.action_count = parts.motion.action_count(scenario.shape)
        self.controls = controls_of(self.rules, self.num_envs)
        self.check_actions, self.refuse_out_of_range = self.controls.check, self.controls.refuse_out_of_range
        sizes = (math.prod(self.observation_shape), self.action_count) if observed else (0, 0)
        self._shapes = (
            (*self.team_shape, sizes[0]),
            (*self.team_shape, sizes[1]),
            (len(SCORES), *self.team_shape),
        )
        self.state_size = critic.PER_AGENT * scenario.num_agents + critic.FOR_TEAM
        self._level_set = LevelSet(scenario.levels) if scenario.levels else None
        self._allocate(self.rules)

        work = math.prod(self.team_shape) * sizes[0] + self.knowledge.batch["readings"].size
        useful = min(usable_cores(), max(work // _VALUES_PER_THREAD, 1))
        self._threads = min(
            useful if threads is None else checks.integer("threads", threads, 1), self.num_envs
        )
        self.started = self._seeded = False
        self._ended = 0

    def _allocate(self, rules: Rules) -> None:
        (_, agents, observed), (*_, actions), _ = self._shapes
        worlds.check_memory(self.scenario, rules, self.num_envs, agents * (4 * observed + actions))
        self.rules, self._next_rules = rules, rules
        self.beliefs = allocate_beliefs(rules, self.num_envs)  # one for each team, or under radio each agent
        self.knowledge = allocate_roster(rules, self.num_envs) if rules.has_radio else self.beliefs
        self.worlds = worlds.allocate_worlds(self.scenario, rules, self.num_envs)
        self.supply = Supply(self.scenario, rules, self.num_envs) if self.scenario.is_supplied else None
        if self.supply:
            self.beliefs, self.worlds = with_own_walls(self.beliefs), self.supply.widen(self.worlds)
            self.knowledge = with_own_walls(self.knowledge) if rules.has_radio else self.beliefs
        self.__setstate__(self.__getstate__())

    def __getstate__(self) -> dict[str, Any]:
        """Machine code and its addresses belong to one process."""
        made_again = ("_linked", "_advance", "_find_actions", "_fill_states", "_teams", "_views")
        return {name: value for name, value in vars(self).items() if name not in made_again}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state | {"_teams": {}, "_views": Views(state["beliefs"], state["rules"])}

    @functools.cached_property
    def _linked(self) -> Linked:
        sized = self._trains and math.prod(self.team_shape) >= SIZED_FROM
        return link(
            self.scenario, self.rules, self.beliefs, self.knowledge, self.worlds, self._observed, sized
        )

    @functools.cached_property
    def _advance(self) -> Callable[..., int]:
        return self.supply.feeding(self._linked.advance) if self.supply else self._linked.advance

    @functools.cached_property
    def _find_actions(self) -> Callable[..., int]:
        find = parts_of(self.rules).motion.find_actions
        return unchecked(find, self.knowledge, _NO_ACTIONS, np.empty(0, np.int64))

    @functools.cached_property
    def _fill_states(self) -> Callable[..., None]:
        return unchecked(critic.fill_states, self.knowledge, self.worlds, np.empty((0, 0), _OBSERVED), 0)

    def set_horizon(self, steps: int) -> None:
        """A longer episode may need more precision, which the next levels get."""
        self.scenario = self.scenario.replace(max_cycles=steps)
        self._next_rules = worlds.widest_rules(self.scenario)
        self.rules = dataclasses.replace(self.rules, horizon=steps)
        self._views.release()
        self._views = Views(self.beliefs, self.rules)
        self.knowledge.batch["team"]["horizon"] = self.beliefs.batch["team"]["horizon"] = steps

    def follow(self, seeds: Sequence[int]) -> None:
        """Make each environment's unseeded resets go on from a seed."""
        self.worlds.batch["game"]["next_seed"], self._seeded = seeds, True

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
        self.worlds.batch["game"]["next_seed"][list(given)] = list(given.values())
        self.draw_levels(chosen, list(given))
        if noise_seeds is not None:
            change_noise(self.worlds.batch["game"], chosen, noise_seeds[chosen])
        return self.advance(_NO_ACTIONS)

    def draw_levels(self, chosen: Array, seeded: Sequence[int] = ()) -> None:
        """Give the chosen environments new levels. The next `advance` takes their first readings."""
        self._views.end_episodes(chosen.repeat(beliefs_per_team(self.rules)))
        self.started = False
        if self._next_rules.precision != self.rules.precision and chosen.all():
            games = self.worlds.batch["game"]
            self._allocate(self._next_rules)
            self.worlds.batch["game"][:] = games
        threads = self._threads if len(self.worlds.painters) else 1  # a fixed field's labels are shared
        arguments = (self.knowledge, self.worlds, self._linked.plan, chosen)
        games, levels = self.worlds.batch["game"], self._level_set
        with levels.picking(games, chosen, seeded) if levels else contextlib.nullcontext():
            if self.supply:
                outcome = self.supply.draw_levels(*arguments)
            else:
                outcome = max(in_ranges(drawing.draw_levels, arguments, self.num_envs, threads))
        if outcome != drawing.DRAWN:
            raise ValueError(_LEVEL_ERRORS[outcome])
        if self.rules.has_radio:
            drawing.hand_out(self.beliefs, self.knowledge, self._linked.plan, chosen)
        if self.supply:
            show_walls(self.beliefs, self.knowledge, chosen, beliefs_per_team(self.rules))
        self._ended, self.started = _UNCOUNTED, True

    @property
    def ended(self) -> int:
        """How many episodes have reached their horizon."""
        if self._ended == _UNCOUNTED:
            self._ended = int(self.has_ended().sum())
        return self._ended

    def has_ended(self) -> Array:
        """(envs,): which episodes have reached their horizon."""
        team = self.knowledge.batch["team"]
        ended: Array = team["step"] >= team["horizon"]
        return ended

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
                ended = self._advance(self.knowledge, self.worlds, actions, outputs, 0, self.num_envs)
            else:
                arguments = (self.knowledge, self.worlds, actions, outputs)
                ended = sum(in_ranges(self._advance, arguments, self.num_envs, self._threads))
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

    def view(self, env: int, agent: int | None = None) -> View:
        """The view of one environment's team or, under radio, of one of its agents."""
        if not (self.started and type(env) is int and 0 <= env < self.num_envs):
            env = self.level(env, "view()")[0].index
        if agent is None and self.beliefs is self.knowledge:
            return self._views.of(env)
        if agent is None:
            raise ValueError("under radio each agent has a view of its own; say whose, as in view(agent=0)")
        agent = checks.integer("agent", agent, 0, self.rules.num_agents - 1)
        return self._views.of(env * self.rules.num_agents + agent if self.rules.has_radio else env)

    def links(self, env: int) -> Array:
        """(pairs, 2): the agents that the radio joined directly at the last step. None do without a radio."""
        known, world = self.level(env, "links()")
        return np.argwhere(links_of(known, world)) if self.rules.has_radio else np.empty((0, 2), np.int64)

    def beliefs_of(self, env: int) -> list[Knowledge]:
        """The live beliefs of one team."""
        count = beliefs_per_team(self.rules)
        return [self.beliefs[env * count + index] for index in range(count)]

    def level(self, env: int, call: str) -> tuple[Knowledge, World]:
        """The live arrays of one environment, truth included."""
        self.require_started(call)
        env = checks.integer("the environment's index", env, 0, self.num_envs - 1)
        return self.knowledge[env], self.worlds[env]

    def states(self, first: int, count: int) -> Array:
        """(count, state_size): what a centralised critic sees of the environments from `first` on."""
        self.require_started("state()")
        states = np.empty((count, self.state_size), _OBSERVED)
        self._fill_states(self.knowledge, self.worlds, states, first)
        return states

    def actions_for(self, env: int, cells: ArrayLike, actions: Array) -> None:
        """Write into `actions`, an int64 array of (agents,), the moves of one team to `cells`."""
        known = self._teams.get(env) or self._teams.setdefault(env, self.level(env, "actions_for()")[0])
        fill_actions(known, cells, actions, self._find_actions)
