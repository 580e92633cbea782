"""The Gymnasium environment: one controller drives the whole team."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from ..core.state import REWARD
from ..simulation.engine import Engine, Outputs
from ..support.arrays import Array
from ..task.catalog import DEFAULT, get_scenario
from ..task.scenario import Scenario
from ..task.seeds import level_seed
from .base import (
    RENDER_FPS,
    RENDER_MODES,
    Shell,
    agent_info,
    observation_space,
    team_action_space,
    team_scores,
    with_team_reward,
)


class TeamEnv(Shell, gymnasium.Env[Array, Array]):
    """The action holds one move an agent. The reward is the team's, and the cost the agents' sum."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self, scenario: str | Scenario = DEFAULT, *, render_mode: str | None = None, **settings: Any
    ) -> None:
        self._attach(Engine(with_team_reward(get_scenario(scenario, **settings)), 1), render_mode)
        self.observation_space = observation_space(self.engine, team=True)
        self.action_space = team_action_space(self.engine)
        self._masks = np.zeros(0, np.int8)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=None if seed is None else level_seed(seed))
        observation, _, info = self._for_team(self.engine.reset([seed]))
        return observation, info

    def step(self, action: ArrayLike) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        engine = self.engine
        observation, reward, info = self._for_team(
            engine.advance(engine.check_actions(action, engine.team_shape[1:]))
        )
        return observation, reward, False, bool(engine.ended), info

    def _for_team(self, outputs: Outputs) -> tuple[Array, float, dict[str, Any]]:
        observations, self._masks, scores = outputs
        totals = team_scores(scores)[:, 0].tolist()
        if self.render_mode:
            self._follow()
        observation = observations.reshape(-1, *self.engine.observation_shape[1:])
        return observation, totals[REWARD], agent_info(self._masks[0].copy(), totals)

    def action_masks(self) -> Array:
        """The agents' masks end to end, as booleans: the form that MaskablePPO asks for."""
        self.engine.require_started("action_masks()")
        return self._masks.reshape(-1).astype(bool)

    def actions_for(self, cells: ArrayLike) -> Array:
        """The action that takes the agents to `cells`, shaped (agents, 2), as a policy returns them."""
        return self._actions_for(cells)

    def render(self) -> Any:
        return self._draw(0)

    def close(self) -> None:
        self._close_windows()


class CostStep(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Makes `step` return observation, reward, cost, terminated, truncated, info, as safe-RL code expects.

    Other wrappers expect five values, so this one goes outermost.
    """

    def step(self, action: Any) -> tuple[Any, Any, float, bool, bool, dict[str, Any]]:  # type: ignore[override]
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, info["cost"], terminated, truncated, info
