"""A batch of teams as a Stable-Baselines3 `VecEnv`."""

from collections.abc import Iterable, Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from safe_source_env import batch_env
from safe_source_env.interfaces.batch import MixedBatchEnv, Scenarios, Weights
from safe_source_env.interfaces.infos import infos_of
from safe_source_env.interfaces.observations import Observation, each_with_mask
from safe_source_env.interfaces.settings import Settings, fixed, noise_seeds_in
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

    def __init__(self, scenario: Scenarios, num_teams: int, **settings: Any) -> None:
        self.batch = batch_env(scenario, num_teams, **settings)
        self.engine = self.batch.engine
        self.batch_info: dict[str, Array] = {}
        self.render_mode = self.batch.render_mode
        self._next_seed: int | None = None
        self._next_options: dict[str, Any] = {}
        self._actions: Any = None
        self.num_envs = self.batch.num_envs * self.batch.num_agents
        super().__init__(self.num_envs, self.batch.single_observation_space, self.batch.single_action_space)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Make the next `reset` follow `batch.seed(seed)`. Returns each slot's seed.

        That is its level, unless the scenario has a set of `levels`.
        """
        teams = self.batch.num_envs
        seeds, self._next_seed = [None] * teams if seed is None else batch_seeds(seed, teams), seed
        return [each for each in seeds for _ in range(self.batch.num_agents)]

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        """For the next `reset`. Of a list, each team takes the "noise_seed" of its first slot."""
        if isinstance(options, list):
            noise_seeds = [noise_seeds_in(each, 1) for each in options][:: self.batch.num_agents]
            options = {"noise_seed": [seeds[0] for seeds in noise_seeds if seeds is not None] or None}
        self._next_options = {"noise_seed": noise_seeds_in(options, self.batch.num_envs)}

    def reset(self) -> Observation:
        seed, options, self._next_seed, self._next_options = self._next_seed, self._next_options, None, {}
        if seed is not None:
            self.batch.seed(seed)
        observations, self.batch_info = self.batch.reset(options=options)
        self.reset_infos = self._slot_infos()
        return self._by_slot(observations)

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        actions = self.engine.controls.for_user(self.engine.check_actions(self._actions, (self.num_envs,)))
        observations, rewards, _, truncated, self.batch_info = self.batch.step(actions)
        infos, dones = self._slot_infos(), truncated.ravel()
        if dones[0]:  # all episodes end together
            self.reset_infos = [
                dict.fromkeys(info, 0.0) | {"action_mask": info["action_mask"]} for info in infos
            ]
            for info, last in zip(infos, self._each_slot(self.batch.final_observations), strict=True):
                info.update({"terminal_observation": last, "TimeLimit.truncated": True})
        return self._by_slot(observations), rewards.ravel().astype(np.float32), dones, infos

    def action_masks(self) -> Array:
        """(slots, actions) booleans: the moves that end on a certified cell."""
        self.engine.require_started("action_masks()")
        return self.batch_info["action_mask"].reshape(self.num_envs, -1).astype(bool)

    def set_weights(self, weights: Weights) -> None:
        """Of a mixture: each scenario's share of the teams, from the next episodes on."""
        if not isinstance(self.batch, MixedBatchEnv):
            raise TypeError("only a mixture has weights; give make_vec_env a list of scenarios")
        self.batch.set_weights(weights)

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **method_kwargs: Any
    ) -> list[Any]:
        """Each slot's "action_masks"; its team's "view", "truth", "state" or "render"; "set_weights"."""
        if method_name == "set_weights":
            self.set_weights(*method_args, **method_kwargs)
            return [None for _ in self._get_indices(indices)]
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

    def _by_slot(self, arrays: Observation) -> Observation:
        if isinstance(arrays, dict):
            return {name: self._by_slot(array) for name, array in arrays.items()}
        return arrays.reshape(self.num_envs, *arrays.shape[2:])

    def _each_slot(self, observations: Observation) -> Iterable[Observation]:
        slots = self._by_slot(observations)
        return (
            each_with_mask(slots["observation"], slots["action_mask"]) if isinstance(slots, dict) else slots
        )

    def _slot_infos(self) -> list[dict[str, Any]]:
        return infos_of(self._by_slot(self.batch_info["action_mask"]), self.batch.scores)
