"""The PettingZoo AEC environment: agents choose in turn, and all move once the last has chosen."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike
from pettingzoo import AECEnv

from ..simulation.engine import ResetNeededError
from ..task.catalog import DEFAULT
from ..task.scenario import Scenario
from .base import Shell
from .observations import Observation
from .parallel import SourceSeekingEnv


class TurnTakingEnv(Shell, AECEnv):  # type: ignore[misc]
    """Collects the actions for a parallel environment. A bad action is refused on its own turn.

    PettingZoo's conversion will not do: wrappers end a game by writing to `unwrapped`, which there is the
    parallel environment.
    """

    metadata = SourceSeekingEnv.metadata
    num_agents = SourceSeekingEnv.num_agents
    agent_selection: str

    def __init__(
        self, scenario: str | Scenario = DEFAULT, *, render_mode: str | None = None, **settings: Any
    ) -> None:
        self._parallel = parallel = SourceSeekingEnv(scenario, **settings)
        self._attach(parallel.engine, render_mode)
        self.possible_agents = parallel.possible_agents
        self.agents: list[str] = []
        self.observation_spaces, self.action_spaces = parallel.observation_spaces, parallel.action_spaces

    def observation_space(self, agent: str) -> spaces.Space[Observation]:
        return self._parallel.observation_space(agent)

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self._parallel.action_space(agent)

    @property
    def np_random(self) -> np.random.Generator:
        return self._parallel.np_random

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._observations, self.infos = self._parallel.reset(seed, options)
        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self._begin_cycle()

    def observe(self, agent: str) -> Observation:
        self.engine.require_started("observe()")
        return self._observations[agent]

    def step(self, action: ArrayLike | None) -> None:
        if not self.agents:
            raise ResetNeededError("no episode is running; call reset() before step()")
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        self._actions[agent] = self.engine.controls.check_one(agent, action)
        if len(self._actions) < len(self.agents):
            self.rewards = dict.fromkeys(self.agents, 0.0)
            self.agent_selection = self.agents[len(self._actions)]
        else:
            outputs = self._parallel.step(self._actions)
            self._observations, self.rewards, self.terminations, self.truncations, self.infos = outputs
            self._begin_cycle()

    def _begin_cycle(self) -> None:
        self._actions: dict[str, Any] = {}
        self._cumulative_rewards = self.rewards.copy()
        self.agent_selection = self.agents[0]
        if self.render_mode:
            self._follow()

    def actions_for(self, cells: ArrayLike) -> dict[str, Any]:
        """Each agent's action towards `cells`, shaped (agents, 2), as a policy returns them."""
        return self._parallel.actions_for(cells)


def env(scenario: str | Scenario = DEFAULT, **settings: Any) -> TurnTakingEnv:
    """A PettingZoo AEC environment. It checks its own input, so it needs no wrappers."""
    return TurnTakingEnv(scenario, **settings)


raw_env = env
