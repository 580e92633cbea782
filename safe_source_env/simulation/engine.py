"""A batch of environments. Every interface is a shell round one; a single environment is a batch of one."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core import critic
from ..core.jit.compiling import unchecked
from ..core.levels import declarations, drawing
from ..core.levels.walls import show_walls
from ..core.links.radio import links_of
from ..core.state import Knowledge, World
from ..core.step import Outputs
from ..support import checks
from ..support.arrays import Array
from ..support.threads import in_ranges
from ..task.rules import Rules
from ..task.scenario import Scenario
from ..team.actions import fill_actions
from ..team.knowledge import allocate_beliefs, allocate_roster, beliefs_per_team
from ..team.parts import parts_of
from ..team.view import View
from . import worlds
from .linking import SIZED_FROM, Linked, link
from .seeding import LevelSet, change_noise
from .stepping import ResetNeededError, Stepper
from .supply import Supply, with_own_walls
from .views import Views

__all__ = ["Engine", "Outputs", "ResetNeededError"]

_LEVEL_ERRORS = {
    drawing.NO_ROOM: "the peaks find no room on the grid; lower their count or spacing",
    drawing.NO_START: "an agent has no safe, free cell to start from in any level drawn; check b and c",
    drawing.UNSAFE_START: "one of the given starts is unsafe in every level drawn",
    drawing.BREAKS_RULES: declarations.BROKEN,
}


class Engine(Stepper):
    """Owns the arrays, checks what goes into the kernels, and calls them.

    With `observed=False` it makes no observations or masks, for policies that read the view. One that
    `trains` will run for long, and so is worth more compiling.
    """

    _views: Views
    _teams: dict[int, Knowledge]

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
        super().__init__(self.rules, num_envs, observed)
        self._sized = trains and math.prod(self.team_shape) >= SIZED_FROM
        self._level_set = LevelSet(scenario.levels) if scenario.levels else None
        self._allocate(self.rules)
        self._use_threads(threads, self.knowledge.readings.size)

    def _allocate(self, rules: Rules) -> None:
        worlds.check_memory(self.scenario, rules, self.num_envs, self._output_bytes)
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
        return link(
            self.scenario, self.rules, self.beliefs, self.knowledge, self.worlds, self._observed, self._sized
        )

    @functools.cached_property
    def _advance(self) -> Callable[..., int]:  # type: ignore[override]
        advance = self.supply.feeding(self._linked.advance) if self.supply else self._linked.advance
        return functools.partial(advance, self.knowledge, self.worlds)

    @functools.cached_property
    def _find_actions(self) -> Callable[..., int]:
        find = parts_of(self.rules).motion.find_actions
        return unchecked(find, self.knowledge, np.empty((0, 0), np.int64), np.empty(0, np.int64))

    @functools.cached_property
    def _fill_states(self) -> Callable[..., None]:
        return unchecked(critic.fill_states, self.knowledge, self.worlds, np.empty((0, 0), np.float32), 0)

    def set_horizon(self, steps: int) -> None:
        """A longer episode may need more precision, which the next levels get."""
        self.scenario = self.scenario.replace(max_cycles=steps)
        self._next_rules = worlds.widest_rules(self.scenario)
        self.rules = dataclasses.replace(self.rules, horizon=steps)
        self._views.release()
        self._views = Views(self.beliefs, self.rules)
        self.knowledge.batch["team"]["horizon"] = self.beliefs.batch["team"]["horizon"] = steps

    @property
    def next_seeds(self) -> Array:
        return self.worlds.batch["game"]["next_seed"]

    def _draw_levels(self, chosen: Array, seeded: Sequence[int], noise_seeds: Array | None) -> None:
        self._views.end_episodes(chosen.repeat(beliefs_per_team(self.rules)))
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
        if noise_seeds is not None:
            change_noise(games, chosen, noise_seeds[chosen])

    def has_ended(self) -> Array:
        team = self.knowledge.batch["team"]
        ended: Array = team["step"] >= team["horizon"]
        return ended

    def view(self, env: int, agent: int | None = None) -> View:
        if not (self.started and type(env) is int and 0 <= env < self.num_envs):
            env = self._checked(env, "view()")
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
        env = self._checked(env, call)
        return self.knowledge[env], self.worlds[env]

    def locate(self, env: int, call: str) -> tuple["Engine", int]:
        return self, self._checked(env, call)

    def states(self, first: int = 0, count: int | None = None) -> Array:
        """By default of all environments."""
        self.require_started("state()")
        states = np.empty((self.num_envs if count is None else count, self.state_size), np.float32)
        self._fill_states(self.knowledge, self.worlds, states, first)
        return states

    def actions_for(self, env: int, cells: ArrayLike, actions: Array) -> None:
        known = self._teams.get(env) or self._teams.setdefault(env, self.level(env, "actions_for()")[0])
        fill_actions(known, cells, actions, self._find_actions)
