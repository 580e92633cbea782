"""The Gymnasium environment: one controller drives the whole team."""

import operator
import sys
from types import FrameType
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from ..core.scoring import REWARD
from ..simulation.engine import Engine, Outputs
from ..support.arrays import Array
from ..task.catalog import DEFAULT, get_scenario
from ..task.scenario import Scenario
from ..task.seeds import level_seed
from .base import RENDER_FPS, RENDER_MODES, Shell, team_scores, with_team_reward
from .infos import agent_info
from .observations import Observation, observation_space, with_mask
from .settings import Settings, noise_seeds_in


class TeamEnv(Shell, gymnasium.Env[Observation, Array]):
    """The action holds one move an agent. The reward is the team's, and the cost the agents' sum."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self, scenario: str | Scenario = DEFAULT, *, render_mode: str | None = None, **settings: Any
    ) -> None:
        task = with_team_reward(get_scenario(scenario, **settings))
        if (limit := _time_limit_of(sys._getframe(1))) > task.max_cycles:
            if "max_cycles" in settings:
                raise ValueError(f"max_episode_steps={limit} exceeds max_cycles={task.max_cycles}; give one")
            task = task.replace(max_cycles=limit)
        self._attach(Engine(task, 1), render_mode)
        self.observation_space = observation_space(self.engine, team=True)
        self.action_space = self.engine.controls.team_space()
        self._masks = np.zeros(0, np.int8)
        self._shape, self._shows_masks = (-1, *self.engine.observation_shape[1:]), task.mask_in_observation

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        noise_seeds = noise_seeds_in(options, 1)
        super().reset(seed=None if seed is None else level_seed(seed))
        observation, _, info = self._for_team(self.engine.reset([seed], None, noise_seeds))
        return observation, info

    def step(self, action: ArrayLike) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        engine = self.engine
        observation, reward, info = self._for_team(
            engine.advance(engine.check_actions(action, engine.team_shape[1:]))
        )
        return observation, reward, False, bool(engine.ended), info

    def _for_team(self, outputs: Outputs) -> tuple[Observation, float, dict[str, Any]]:
        observations, self._masks, scores = outputs
        totals = team_scores(scores)[:, 0].tolist()
        if self.render_mode:
            self._follow()
        observation: Observation = observations.reshape(self._shape)
        if self._shows_masks:
            observation = with_mask(observation, self._masks.flatten())
        return observation, totals[REWARD], agent_info(self._masks[0].copy(), totals)

    def action_masks(self) -> Array:
        """The agents' masks end to end, as booleans: the form that MaskablePPO asks for."""
        self.engine.require_started("action_masks()")
        return self._masks.reshape(-1).astype(bool)

    def actions_for(self, cells: ArrayLike) -> Array:
        """The action that takes the agents to `cells`, shaped (agents, 2), as a policy returns them."""
        return self._actions_for(cells)


def _time_limit_of(caller: FrameType) -> int:
    """The `max_episode_steps` of a call of `gymnasium.make`, or 0.

    Gymnasium tells only its own wrapper, which cannot lengthen an episode, so this reads the arguments.
    """
    if caller.f_code is not gymnasium.make.__code__:
        return 0
    arguments = caller.f_locals
    return arguments["max_episode_steps"] or getattr(arguments["id"], "max_episode_steps", None) or 0


class CostStep(Settings, gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Makes `step` return observation, reward, cost, terminated, truncated, info, as safe-RL code expects.

    Other wrappers expect five values, so this one goes outermost.
    """

    engine: Any = property(operator.attrgetter("unwrapped.engine"))

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self)  # so that `gymnasium.make(spec)` can rebuild it
        gymnasium.Wrapper.__init__(self, env)

    def step(self, action: Any) -> tuple[Any, Any, float, bool, bool, dict[str, Any]]:  # type: ignore[override]
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, info["cost"], terminated, truncated, info
