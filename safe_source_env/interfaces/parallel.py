"""The PettingZoo parallel environment."""

import functools
import operator
import struct
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike
from pettingzoo import ParallelEnv

from ..core.scoring import SCORES
from ..simulation.engine import Engine, Outputs
from ..support.arrays import Array
from ..support.checks import unknown
from ..task.catalog import DEFAULT, get_scenario
from ..task.scenario import Scenario
from ..task.seeds import level_seed
from .base import RENDER_FPS, RENDER_MODES, Shell
from .infos import BLANK, KEYS, team_filler
from .observations import Observation, each_with_mask, observation_space
from .settings import fixed, noise_seeds_in

Info = dict[str, Any]
Step = tuple[dict[str, Observation], dict[str, float], dict[str, bool], dict[str, bool], dict[str, Info]]


class SourceSeekingEnv(Shell, ParallelEnv):  # type: ignore[misc]
    """Agents "agent_0", "agent_1", … act at once. Settings override the scenario's."""

    metadata: ClassVar[dict[str, Any]] = {
        "name": "safe_source",
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
        "is_parallelizable": True,
    }
    num_agents: int = fixed("num_agents", lambda env: len(env.agents))  # PettingZoo counts those in play

    def __init__(
        self, scenario: str | Scenario = DEFAULT, *, render_mode: str | None = None, **settings: Any
    ) -> None:
        self._attach(Engine(get_scenario(scenario, **settings), 1), render_mode)
        count = self.scenario.num_agents
        self.possible_agents = [f"agent_{index}" for index in range(count)]
        self.agents: list[str] = []
        self.observation_spaces = dict.fromkeys(self.possible_agents, observation_space(self.engine))
        self.action_spaces = {agent: self.engine.controls.space() for agent in self.possible_agents}
        self._actions: Any = np.zeros((1, count), np.int64)
        self._scores = np.zeros((len(SCORES), 1, count))
        self._shape = (count, *self.engine.observation_shape)
        self._are_rows = len(self._shape) == 2 and not self.scenario.mask_in_observation
        self._names = self.possible_agents.copy()  # which a kernel indexes, so nobody else may change it
        self._in_order = operator.itemgetter(*self.possible_agents)
        self._layout = f"{count}q" if self.scenario.moves != "glide" else f"{count}s"  # which no number fits
        self._all_false = dict.fromkeys(self.possible_agents, False)

    def observation_space(self, agent: str) -> spaces.Space[Observation]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    @functools.cached_property
    def np_random(self) -> np.random.Generator:
        """For wrappers to draw from. It is made at first use, so copies of a new environment each get one."""
        return np.random.default_rng()

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], dict[str, Info]]:
        """Draw the level of `seed`, or without one the level that follows from the last."""
        observations, *_, infos = self._by_agent(self.engine.reset([seed], None, noise_seeds_in(options, 1)))
        if seed is not None:
            self.np_random = np.random.default_rng(level_seed(seed))
        self.agents = self.possible_agents.copy()
        return observations, infos

    def step(self, actions: Mapping[str, Any]) -> Step:
        try:  # plain integers for exactly the team need no more checking here
            struct.pack_into(self._layout, self._actions, 0, *self._in_order(actions))
            plain = len(actions) == len(self.possible_agents)
        except (KeyError, TypeError, IndexError, struct.error):
            plain = False
        if not plain:
            self._read_actions(actions)
        return self._by_agent(self.engine.advance(self._actions, self._scores))

    def _read_actions(self, actions: Mapping[str, Any]) -> None:
        self.engine.require_running()
        if not isinstance(actions, Mapping):
            raise TypeError(f"actions must be a dict from agent to action, not {actions!r:.60}")
        for agent in actions:
            if agent not in self._all_false:
                raise unknown("agent", agent, self.possible_agents)
        if missing := [agent for agent in self.possible_agents if agent not in actions]:
            raise ValueError(f"no action was given for {', '.join(missing)}")
        checked = [self.engine.controls.check_one(agent, actions[agent]) for agent in self.possible_agents]
        self._actions[:] = self.engine.check_actions(np.array(checked), (len(checked),))

    def _by_agent(self, outputs: Outputs) -> Step:
        observations, masks, scores = outputs
        rows = observations[0] if self._are_rows else self._shaped(observations, masks)
        step: Step = {}, {}, self._all_false.copy(), self._all_false.copy(), {}
        team_filler()(step[0], step[1], step[4], self._names, rows, masks[0], scores, KEYS, BLANK)
        if self.render_mode:
            self._follow()
        if self.engine.ended:
            step[3].update(dict.fromkeys(self._names, True))
            self.agents = []
        return step

    def _shaped(self, observations: Array, masks: Array) -> Any:
        shaped = observations.reshape(self._shape)
        return each_with_mask(shaped, masks[0]) if self.scenario.mask_in_observation else shaped

    def actions_for(self, cells: ArrayLike) -> dict[str, Any]:
        """The actions that take the agents to `cells`, shaped (agents, 2), as a policy returns them."""
        actions = self._actions_for(cells)
        return dict(zip(self.possible_agents, actions if actions.ndim > 1 else actions.tolist(), strict=True))


def parallel_env(scenario: str | Scenario = DEFAULT, **settings: Any) -> SourceSeekingEnv:
    """A PettingZoo parallel environment for a scenario, with any settings changed."""
    return SourceSeekingEnv(scenario, **settings)
