"""A batch of teams as a Stable-Baselines3 `VecEnv`."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from safe_source_env import Scenario, batch_env
from safe_source_env.interfaces.infos import infos_of
from safe_source_env.interfaces.settings import Settings, fixed, refuse_settings_in
from safe_source_env.support.arrays import Array
from safe_source_env.support.checks import choice
from safe_source_env.task.seeds import batch_seeds

_METHODS = ("action_masks", "view", "truth", "state", "render")


class AgentVecEnv(Settings, VecEnv):
    """Slot `team * num_agents + agent` is one agent, so one network learns from every agent of every team.

    `num_envs` counts slots, as Stable-Baselines3 expects; `batch` is the `batch_env` behind them.
    `batch_info` holds the latest infos as arrays shaped (teams, agents, …), which is quicker to read.
    """

    threads = fixed("threads")

    def __init__(self, scenario: str | Scenario, num_teams: int, **settings: Any) -> None:
        self.batch = batch_env(scenario, num_teams, **settings)
        self.engine = self.batch.engine
        self.batch_info: dict[str, Array] = {}
        self.render_mode = self.batch.render_mode
        self._levels: list[int] | None = None
        self._actions: Any = None
        self.num_envs = self.batch.num_envs * self.batch.num_agents
        super().__init__(self.num_envs, self.batch.single_observation_space, self.batch.single_action_space)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Make the next `reset` draw the levels of `batch_env.reset(seed)`. Returns each slot's level."""
        if seed is None:
            self._levels = None
            return [None] * self.num_envs
        self._levels = batch_seeds(seed, self.batch.num_envs)
        return [level for level in self._levels for _ in range(self.batch.num_agents)]

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        for each in options if isinstance(options, list) else [options]:
            refuse_settings_in(each)

    def reset(self) -> Array:
        observations, self.batch_info = self.batch.reset(self._levels)
        self._levels, self.reset_infos = None, self._slot_infos()
        return self._by_slot(observations)

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        actions = self.engine.check_actions(self._actions, (self.num_envs,))
        observations, rewards, _, truncated, self.batch_info = self.batch.step(actions)
        infos, dones = self._slot_infos(), truncated.ravel()
        if dones[0]:  # all episodes end together
            assert self.batch.final_observations is not None
            self.reset_infos = [
                dict.fromkeys(info, 0.0) | {"action_mask": info["action_mask"]} for info in infos
            ]
            for info, last in zip(infos, self._by_slot(self.batch.final_observations), strict=True):
                info.update({"terminal_observation": last, "TimeLimit.truncated": True})
        return self._by_slot(observations), rewards.ravel().astype(np.float32), dones, infos

    def action_masks(self) -> Array:
        """(slots, actions) booleans: the moves that end on a certified cell."""
        self.engine.require_started("action_masks()")
        return self._by_slot(self.batch_info["action_mask"]).astype(bool)

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **method_kwargs: Any
    ) -> list[Any]:
        """Each slot's "action_masks", or its team's "view", "truth", "state" or "render"."""
        if method_name == "action_masks":
            masks = self.action_masks()
            return list(masks if indices is None else masks[list(self._get_indices(indices))])
        method = getattr(self.batch, choice("method", method_name, _METHODS))
        teams = [slot // self.batch.num_agents for slot in self._get_indices(indices)]
        results = {team: method(team, *method_args, **method_kwargs) for team in set(teams)}
        return [results[team] for team in teams]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        is_slots = attr_name in ("action_masks", "observation_space", "action_space")
        value = getattr(self if is_slots else self.batch, attr_name)
        return [value for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise ValueError(f"the slots share one batch, so {attr_name} can only be set for all of them")
        setattr(self.batch, attr_name, value)

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Array | None]:
        """One picture a team."""
        return [self.batch.render(team) for team in range(self.batch.num_envs)]

    def close(self) -> None:
        self.batch.close()

    def _by_slot(self, array: Array) -> Array:
        return array.reshape(self.num_envs, *array.shape[2:])

    def _slot_infos(self) -> list[dict[str, Any]]:
        return infos_of(self._by_slot(self.batch_info["action_mask"]), self.batch.scores)
